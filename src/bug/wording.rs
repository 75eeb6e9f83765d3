//! Bugs in words, and as names.

use super::{
    Bug, Condition, Effect, ErrorKind, Kind, Model, Recurrence, Subject, Witness, model::Channels, notation,
};
use crate::{
    field::{DEFAULT, Field, Value, Values},
    oracle::Note,
};
use std::fmt;

const LONGEST_NAME: usize = 64;
const LONGEST_MODEL_NAME: usize = 96;
/// How many conditions a sentence has besides the bug's needs.
const MOST_EXCLUSIONS: usize = 3;

/// Only the cases that are meant to be large have a draw with a longer side.
const LARGEST_ORDINARY_SIDE: u32 = 64;

const MOST_ALTERNATIVES: usize = 3;

fn is_of_one_field(a: &Condition, b: &Condition) -> bool {
    (a.subject, a.field) == (b.subject, b.field)
}

fn either(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| word.as_ref().to_owned()).collect();
    match &words[..] {
        [some @ .., last] if !some.is_empty() => format!("{} or {last}", some.join(", ")),
        _ => words.concat(),
    }
}

/// The clause for several ways to a bug, each a list of needs. A way that only adds to another is left out.
fn any_of(mut ways: Vec<Vec<String>>) -> Option<String> {
    ways.sort_by_key(Vec::len);
    let mut kept: Vec<Vec<String>> = Vec::new();
    for way in ways {
        if !kept.iter().any(|shorter| shorter.iter().all(|need| way.contains(need))) {
            kept.push(way);
        }
    }
    let words = Vec::from_iter(kept.iter().map(|needs| needs.join(" and "))).join(", or ");
    (!kept.is_empty()).then(|| if kept.len() > 1 { format!("either {words}") } else { words })
}

/// What a condition calls its field.
pub fn noun(field: Field) -> &'static str {
    match field {
        Field::Samples => "the sample count",
        Field::Targets => "the number of slots",
        Field::Slot => "the target's slot",
        Field::SampleMask => "the sample mask",
        Field::Coverage => "the shader's sample mask",
        Field::Source => "the shader's colour",
        Field::Boundary => "the draw",
        Field::Components => "the output's number of components",
        Field::Depth => "the depth target",
        Field::DepthTest => "the depth test",
        Field::Joins => "the draw call",
        Field::SourceValue => "the source",
        Field::SourceAlpha => "source alpha",
        Field::DestValue => "the destination",
        Field::DestAlpha => "destination alpha",
        Field::ConstantValue => "the blend constant",
        Field::ConstantAlpha => "the blend constant's alpha",
        Field::SecondSourceValue => "the second source",
        Field::SecondSourceAlpha => "the second source's alpha",
        _ => field.name(),
    }
}

/// What a condition calls some values. Two neighbours that are simpler to say together become one.
fn adjectives(field: Field, names: &[String]) -> Vec<String> {
    const PAIRS: [([&str; 2], &str); 4] = [
        (["all", "every_sample"], "set for every sample"),
        (["zero", "no_sample"], "clear for every sample"),
        (["above_one", "huge"], "above 1"),
        (["below_minus_one", "huge_negative"], "below -1"),
    ];
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let pair_of =
        |name| PAIRS.iter().find(|(pair, _)| pair.contains(name) && pair.iter().all(|it| names.contains(it)));
    let words = names.iter().filter_map(|name| match pair_of(name) {
        Some((pair, words)) => (pair[0] == *name).then(|| (*words).into()),
        None => Some(adjective(field, name)),
    });
    words.collect()
}

/// What a condition calls a value.
pub fn adjective(field: Field, name: &str) -> String {
    let words = match (field, name) {
        (Field::SampleMask | Field::Coverage, "all") => "all ones",
        (_, "zero") => "0",
        (_, "one") => "1",
        (_, "some_samples") => "set for only some samples",
        (_, "every_sample") => "set for every sample but not all ones",
        (_, "no_sample") => "clear for every sample but not 0",
        (_, "ordinary") => "between 0 and 1",
        (_, "negative") => "between -1 and 0",
        (_, "above_one") => "above 1",
        (_, "below_minus_one") => "below -1",
        (_, "near_zero") => "within 1/1024 of 0",
        (_, "near_one") => "within 1/1024 below 1",
        (_, "negative_zero") => "-0",
        (_, "huge") => "above 64512",
        (_, "huge_negative") => "below -64512",
        (_, "infinite") => "Inf",
        (_, "negative_infinite") => "-Inf",
        (_, "nan") => "NaN",
        (Field::Source, "buffer") => "read from a buffer",
        (Field::Source, "varying") => "a varying",
        (Field::Source, _) => "hard-coded",
        (Field::Depth, "none") => "absent",
        (Field::Joins, "none") => "of one quad",
        (Field::Joins, "primitive") => "of several overlapping primitives",
        (Field::Joins, _) => "of several overlapping instances",
        (Field::Boundary, "none") => "within a pass",
        (Field::Boundary, "pass") => "the first of a later pass",
        (Field::Boundary, _) => "the first of a later command buffer",
        (Field::Format, _) if field.value_named(name).is_none() => {
            return format!("any {}", name.replace('_', " "));
        }
        _ => name,
    };
    words.into()
}

/// The clause for a field with two values, or for a shader's having a sample mask at all.
fn statement(field: Field, is_set: bool) -> Option<String> {
    let [off, on] = match field {
        Field::Coverage => ["the shader writes no sample mask", "the shader writes a sample mask"],
        Field::Output => {
            ["the shader has an output for the target", "the shader has no output for the target"]
        }
        Field::UnboundSlot => ["every lower slot is bound", "a lower slot is unbound"],
        Field::PerSample => ["the shader runs once a pixel", "the shader runs for each sample"],
        Field::SpareOutput => ["every output is read", "the shader has an output that nothing reads"],
        Field::SecondSource => ["the shader has a second source", "the shader lacks its second source"],
        Field::AlphaToOne => ["alpha-to-one is off", "alpha-to-one is on"],
        Field::ColourWriteEnable => ["colour writes are enabled", "colour writes are disabled"],
        Field::Discard => ["the shader never discards", "the shader may discard"],
        Field::Depth => ["there is no depth target", "there is a depth target"],
        Field::DepthTest => ["the depth test is off", "the depth test is on"],
        Field::DepthWrite => ["depth is not written", "depth is written"],
        Field::DepthExport => ["the shader exports no depth", "the shader exports depth"],
        Field::Aspect => ["the target is one of colour", "the target is the depth target"],
        Field::Joins => ["the draw call has one quad", "the draw call overlaps itself"],
        Field::Scissor => ["the viewport confines the draw", "a scissor confines the draw"],
        Field::Start => ["the target starts with an upload", "the target starts with a clear"],
        _ => {
            let piece = field
                .name()
                .strip_prefix("dynamic.")?
                .replace('_', " ")
                .replace("factor", "constant")
                .replace("samples", "sample count");
            return Some(format!(
                "the {piece} is {}",
                if is_set { "dynamic state" } else { "baked into the pipeline" }
            ));
        }
    };
    Some(if is_set { on } else { off }.into())
}

impl Condition {
    /// The values that it is worded by, and whether they are those that fail or those that are ruled out.
    fn stated(&self) -> (Values, bool) {
        // A value in neither set may fail too, so "is" needs most of the values to have been ruled out.
        let [failing, passing] = [(self.fails, self.ruled_out()), (self.ruled_out(), self.fails)]
            .map(|(values, others)| notation::rounded_up(self.field, values, others));
        let [words, other_words] = [failing, passing].map(|values| notation::words(self.field, values).len());
        // With no other format ruled out, "is not" the default one would say nothing of a bug that few formats can show.
        let is_rare_format = self.field == Field::Format
            && self.ruled_out() == Values::only(DEFAULT)
            && 4 * self.fails.len() < Values::all(self.field).len();
        if words <= other_words || (self.is_needed() && words <= 4) || is_rare_format {
            (failing, true)
        } else {
            (passing, false)
        }
    }

    fn ruled_out(&self) -> Values {
        if self.is_needed() { self.passes | Values::only(DEFAULT) } else { self.passes }
    }

    /// Whether its words are true of a value.
    pub fn admits(&self, value: Value) -> bool {
        let (values, are_failing) = self.stated();
        values.contains(value) == are_failing
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (field, default) = (self.field, Values::only(DEFAULT));
        f.write_str(match self.subject {
            Subject::Failing => "",
            Subject::EarlierDraw if field == Field::Boundary => "",
            Subject::EarlierDraw => "in an earlier draw ",
            Subject::OtherTarget => "for another target ",
        })?;
        let is_all_or_nothing = self.fails == default || self.ruled_out() == default;
        if let Some(statement) = statement(field, self.is_needed()).filter(|_| is_all_or_nothing) {
            return f.write_str(&statement);
        }
        let (values, are_failing) = self.stated();
        let names = notation::words(field, values);
        let verb = if are_failing { "is" } else { "is not" };
        let is_of_earlier_draw = (self.subject, field) == (Subject::EarlierDraw, Field::Boundary);
        let noun = if is_of_earlier_draw { "an earlier draw" } else { noun(field) };
        write!(f, "{noun} {verb} {}", either(adjectives(field, &names)))
    }
}

impl Effect {
    fn title(&self) -> String {
        match self {
            Self::Model(model) => model.to_string(),
            Self::Death(death) => match (death.kind, &death.how) {
                (Kind::Timeout, _) => "the driver hung".into(),
                (_, Some(how)) if death.is_refusal() => {
                    // A long message has lost its start, and its cause comes last.
                    let start = how.rmatch_indices(": ").nth(1).map_or(0, |(index, _)| index + 2);
                    format!("valid work was refused ({})", &how[start..])
                }
                (_, Some(how)) => format!("the driver crashed ({how})"),
                (_, None) => "the driver crashed".into(),
            },
            Self::Error { kind, channels } => {
                let what = if *channels == Channels::All { "result".into() } else { channels.to_string() };
                match kind {
                    ErrorKind::Slight => format!("the {what} was a few codes off"),
                    ErrorKind::NotFinite => format!("the {what} was NaN or infinite"),
                    ErrorKind::Stray => "a draw changed pixels outside its rectangle".into(),
                    ErrorKind::Gross | ErrorKind::Any => {
                        format!("the {what} was wrong in a way that no model predicts")
                    }
                }
            }
            Self::Legal(Note { difference, formats: Some(class) })
            | Self::Departure(Note { difference, formats: Some(class) }) => {
                format!("on {} targets, {}", class.label(), difference.describe())
            }
            Self::Legal(note) | Self::Departure(note) => note.difference.describe().into(),
            Self::Creation(disagreement) => disagreement.to_string(),
        }
    }
}

impl Bug {
    /// What it does, in a few words.
    pub fn title(&self) -> String {
        match (self.recurs, &self.effect) {
            (Recurrence::Never, Effect::Death(_)) => {
                format!("{}, on cases that were not narrowed down", self.effect.title())
            }
            (Recurrence::Never, _) => {
                "wrong results that did not come back when their cases were drawn again".into()
            }
            _ => self.effect.title(),
        }
    }

    /// What each witness needs besides what all do, if there are a few such ways to the bug.
    fn alternatives(&self) -> Vec<Vec<Condition>> {
        let is_own = |need: &Condition| !self.condition(need.subject, need.field).is_needed();
        let mut ways: Vec<Vec<_>> =
            self.witnesses.iter().map(|witness| witness.needs().copied().filter(is_own).collect()).collect();
        ways.dedup();
        let is_worth_telling = ways.len() <= MOST_ALTERNATIVES && !ways.iter().any(Vec::is_empty);
        if is_worth_telling { ways } else { Vec::new() }
    }

    /// What is necessary for it to show, as clauses: its needs, and then the strictest of the rest.
    pub fn circumstances(&self) -> Vec<String> {
        let Some(witness) = self.witnesses.first().filter(|_| self.recurs != Recurrence::Never) else {
            return Vec::new();
        };
        let (mut conditions, alternatives) = (self.trigger().conditions, self.alternatives());
        conditions.retain(|own| !alternatives.iter().flatten().any(|other| is_of_one_field(own, other)));
        // That some value in another draw or target hides the bug mostly follows from its having to match this one.
        conditions.retain(|own| {
            own.subject == Subject::Failing || own.is_needed() || own.field.value_names().len() == 2
        });
        // What one witness does without is not necessary. In another, a second bug may have set this one off.
        conditions.retain(|own| self.witnesses.iter().all(|witness| witness.has(own.subject)));
        // Stale state shows only where two draws differ, and a witness has just one such pair of values.
        let stale = self.model().filter(|model| model.is_between_draws()).map(Model::fields);
        let is_stale = |field: Field| {
            stale.is_some_and(|fields| fields.contains(field)) && field.value_names().len() > 2
        };
        conditions.retain(|own| !(is_stale(own.field) && own.passes.is_empty()));
        // The kind of value in one sample is not what a bug needs whose samples must differ.
        let needs_unlike_samples = self.witnesses.iter().all(Witness::has_unlike_samples);
        conditions.retain(|own| !(needs_unlike_samples && own.field.is_input() && own.field.is_of_draw()));
        let share = |own: &Condition| 100 * own.passes.len() / own.field.value_names().len();
        conditions.sort_by_key(|own| {
            (!own.is_needed(), own.subject, if own.is_needed() { 0 } else { 100 - share(own) })
        });
        conditions.truncate(conditions.iter().filter(|own| own.is_needed()).count() + MOST_EXCLUSIONS);
        let mut clauses: Vec<_> = conditions.iter().map(ToString::to_string).collect();
        let ways = alternatives.iter().map(|needs| Vec::from_iter(needs.iter().map(ToString::to_string)));
        clauses.extend(any_of(ways.collect()));
        clauses.extend(needs_unlike_samples.then(|| "a pixel's samples get different colours".into()));
        // The minimizer would have cropped them, could the bug do without their size.
        let smallest = self
            .witnesses
            .iter()
            .filter_map(|witness| witness.case.as_ref())
            .min_by_key(|case| case.pixel_count());
        let large = smallest
            .filter(|case| case.width.max(case.height) > LARGEST_ORDINARY_SIDE && case.draws.len() < 4);
        clauses
            .extend(large.map(|case| format!("the targets are as large as {}×{}", case.width, case.height)));
        let earlier_calls = |witness: &Witness| {
            witness.case.as_ref().map_or(witness.site.draw, |case| case.call_of(witness.site.draw).start)
        };
        let earlier = self.witnesses.iter().map(earlier_calls).min().unwrap_or(0);
        if earlier > 0 && !self.model().is_some_and(|model| model.is_between_draws()) {
            clauses.push(if earlier == 1 {
                "another draw came before".into()
            } else {
                format!("{earlier} draws came before")
            });
        }
        clauses.extend((!witness.history.is_empty()).then(|| "the process drew another case first".into()));
        if let Recurrence::Sometimes(rate) = self.recurs {
            clauses.push(format!("about one try in {}", (rate.tries / rate.failed.max(1)).max(2)));
        }
        clauses
    }

    /// A name for it that is safe in file names and test names. It holds no pixel values.
    pub fn signature(&self) -> String {
        let what = match &self.effect {
            _ if self.recurs == Recurrence::Never => return format!("unrepeatable-{}", self.kind()),
            Effect::Legal(Note { difference, formats }) | Effect::Departure(Note { difference, formats }) => {
                return slug(&format!(
                    "{} {difference} {}",
                    self.kind(),
                    formats.map(|class| class.label()).unwrap_or_default()
                ));
            }
            Effect::Creation(own) => {
                let prefix = if own.confirmed { "" } else { Kind::Unconfirmed.name() };
                return slug(&format!("{prefix} {} {}", own.conduct, own.about));
            }
            // Such a bug has many minimal cases, and which one a search meets must not rename it.
            Effect::Model(Model::Table { fields, .. }) => {
                return slug(&format!(
                    "wrong table of {}",
                    Vec::from_iter(fields.iter().map(Field::name)).join(" ")
                ));
            }
            Effect::Model(model) if !model.is_bare() => {
                let name = String::from_iter(slug(&model.to_string()).chars().take(LONGEST_MODEL_NAME));
                return name.trim_end_matches('-').into();
            }
            Effect::Model(model) => model.to_string(),
            _ => self.kind().to_string(),
        };
        let needs: Vec<_> = self.witnesses.iter().take(1).flat_map(|witness| witness.needs()).collect();
        let simplest = |need: &Condition| need.fails.names(need.field).first().copied().unwrap_or_default();
        let words = needs.iter().filter(|need| need.field != Field::BlendEnable || needs.len() == 1).map(
            |need| match (need.field, simplest(need)) {
                (field, "true") => field.to_string(),
                (Field::Format, value) => value.into(),
                (field, value) => format!("{field} {value}"),
            },
        );
        let words = Vec::from_iter([what].into_iter().chain(words)).join(" ");
        let mut name = slug(&words);
        name.truncate(LONGEST_NAME);
        let how = if let Effect::Death(death) = &self.effect { death.how.as_deref() } else { None };
        // FNV-1a, since the name must not change with the platform or a library's version.
        let identity = words.bytes().chain(how.unwrap_or_default().bytes());
        let hash =
            identity.fold(0x811c_9dc5u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        format!("{}-{:06x}", name.trim_end_matches('-'), hash >> 8)
    }
}

fn slug(words: &str) -> String {
    let words = words.replace("'s", "").replace(" -", " minus ").to_ascii_lowercase();
    let parts = words.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    parts.filter(|part| !part.is_empty() && *part != "the").collect::<Vec<_>>().join("-")
}

impl fmt::Display for Bug {
    /// The bug in one sentence.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.circumstances()[..] {
            [] => f.write_str(&self.title()),
            clauses => write!(f, "{}, when {}", self.title(), clauses.join("; ")),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_way_that_only_adds_to_another_is_left_out() {
        let any_of = |ways: &[&[&str]]| {
            super::any_of(ways.iter().map(|way| way.iter().map(ToString::to_string).collect()).collect())
        };
        assert_eq!(any_of(&[&["a", "b"], &["a"], &["c"], &["a"]]).unwrap(), "either a, or c");
        assert_eq!(any_of(&[&["a"], &["a", "b"]]).unwrap(), "a");
        assert_eq!(any_of(&[]), None);
    }
}
