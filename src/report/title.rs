//! A finding's symptom in one line, with its values.
//!
//! A title is made from the case and what was seen, so every finding has one, however old its file. No name
//! is made from a title.

use super::Sighting;
use crate::{
    bug::{Bug, Effect, Kind},
    case::{Case, Colour, ColourSource, DEPTH_SLOT, DepthTest, Draw, Join, Spot, Start, Target},
    desc::{ALPHA, Equation, Operand, WRITE_ALL},
    field::{Field, Site},
    format::Scalar,
    oracle::{reads, show_number},
    validate::DrawState,
    worker::{AllowedEntry, DriverFault, WrongChannel},
};

/// The most characters in a title.
const LONGEST: usize = 100;
/// A circumstance adds nothing to a model that speaks of the same one of these.
const TOPICS: [&str; 5] = ["alpha-to-coverage", "sample", "mask", "draw", "slot"];

/// The title of what a sighting saw of `case`, or `fallback` if it holds no evidence of that case.
pub(super) fn title(kind: Kind, case: &Case, sighting: &Sighting, fallback: &str) -> String {
    let wordings = wordings(kind, case, sighting, fallback);
    let fitting = wordings.iter().find(|wording| wording.chars().count() <= LONGEST);
    as_title(fitting.or(wordings.last()).map_or(fallback, String::as_str))
}

/// The same with nothing left out, however long that makes it.
pub(super) fn in_full(kind: Kind, case: &Case, sighting: &Sighting, fallback: &str) -> String {
    wordings(kind, case, sighting, fallback).swap_remove(0)
}

/// One or more ways to say it, the fullest first.
fn wordings(kind: Kind, case: &Case, sighting: &Sighting, fallback: &str) -> Vec<String> {
    let (evidence, bug) = (&sighting.evidence, sighting.effects.first());
    let wrong = evidence.wrong.first().filter(|wrong| wrong.spot.is_in(case));
    match (&evidence.fault, wrong, bug.and_then(|bug| bug.effect.disagreement())) {
        (_, _, Some(disagreement)) => {
            let whole = disagreement.to_string();
            vec![whole.clone(), whole.split(';').take(1).collect()]
        }
        (Some(fault), ..) => of_fault(fault, case),
        (_, Some(wrong), _) => of_wrong_channel(kind, case, wrong, bug),
        _ => vec![fallback.into()],
    }
}

/// Words as they start a sentence. A name such as sRGB stays as it is.
pub(super) fn capitalized(words: &str) -> String {
    let mut words = words.to_owned();
    if !words.chars().nth(1).is_some_and(char::is_uppercase) {
        words.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    }
    words
}

/// Any text as one line that starts with a capital and is no longer than a title.
pub(crate) fn as_title(text: &str) -> String {
    let line = text.replace(char::is_control, " ");
    let mut letters = Vec::from_iter(capitalized(line.trim()).chars());
    if letters.len() > LONGEST {
        letters.truncate(letters[..LONGEST].iter().rposition(|&letter| letter == ' ').unwrap_or(LONGEST - 1));
        letters.push('…');
    }
    String::from_iter(letters)
}

/// What a channel may hold, with "or" between two neighbouring values.
pub(super) fn expected(case: &Case, wrong: &WrongChannel) -> String {
    let (allowed, Spot { slot, channel, .. }) = (AllowedEntry::set(&wrong.allowed), wrong.spot);
    match (allowed.ranges(), case.target(slot).and_then(|target| *target.format.encodings().get(channel)?)) {
        (&[(low, high)], Some(encoding))
            if low.total_cmp(&high).is_ne() && encoding.distance(low, high) <= 1.0 =>
        {
            allowed.to_string().replace(" to ", " or ")
        }
        _ => allowed.to_string(),
    }
}

/// What is out of the ordinary in a case, the most telling first. A minimized case has only what its bug needs.
fn circumstances(case: &Case, draw: Option<&Draw>, slot: usize) -> Vec<String> {
    let mut found = Vec::new();
    let mut note = |holds: bool, words: &str| found.extend(holds.then(|| words.to_owned()));
    let follows_gap = slot != DEPTH_SLOT && case.targets.iter().take(slot).any(Option::is_none);
    note(follows_gap, "a lower slot unbound");
    if let Some(draw) = draw {
        let state = DrawState::of(draw);
        note(state.alpha_to_coverage, "alpha-to-coverage");
        note(draw.coverage.is_some(), &format!("shader sample mask {:#x}", draw.coverage.unwrap_or(0)));
        note(draw.sample_mask != u32::MAX, &format!("sample mask {:#x}", draw.sample_mask));
        note(draw.joins != Join::None, &format!("overlapping {}s", draw.joins));
        note(draw.discard, "discard");
        note(draw.depth.export, "exported depth");
        note(draw.depth.test != DepthTest::Off && slot != DEPTH_SLOT, "a depth test");
        note(draw.alpha_to_one, "alpha-to-one");
        note(draw.write_enables != u8::MAX, "colour writes disabled");
        note(draw.lacks_second_source(), "no second source");
        let site =
            Site { draw: case.draws.iter().rposition(|other| other == draw).unwrap_or(0), ..Site::default() };
        note(Field::SpareOutput.get(case, site) == Some(1), "a spare output");
        let components = draw.output(slot).map_or(4, |output| output.components);
        note(components < 4, &format!("a {components}-component output"));
        note(draw.per_sample, "per-sample shading");
        if let Some(target) = state.targets.get(slot) {
            note(target.write_mask != WRITE_ALL, &format!("write mask {:#x}", target.write_mask));
            let has_factors = [target.colour, target.alpha] != [Equation::REPLACE; 2];
            let Equation { src, dest, .. } = target.colour;
            note(!target.blend_enable && has_factors, &format!("unused factors {src}, {dest}"));
        }
        note(!draw.dynamic.is_empty(), "dynamic state");
        note(draw.source == ColourSource::Constant, "a hard-coded colour");
    }
    note(case.calls().count() > 1, &format!("{} draws", case.calls().count()));
    note(slot == DEPTH_SLOT && case.bound_targets().next().is_none(), "no colour target");
    note(case.is_large(), &format!("{}×{} pixels", case.width, case.height));
    note(case.samples > 1, &format!("{} samples", case.samples));
    note((1..DEPTH_SLOT).contains(&slot) && !follows_gap, &format!("the target in slot {slot}"));
    found
}

/// A sentence with all the circumstances in its middle, then with one fewer, and so on to none.
fn with_fewer_and_fewer(start: &str, circumstances: &[String], end: &str) -> Vec<String> {
    let said = start.to_lowercase();
    let circumstances = Vec::from_iter(circumstances.iter().filter(|&words| !said.contains(words)).cloned());
    let wording = |count| match &circumstances[..count] {
        [] => format!("{start}{end}"),
        [only] => format!("{start} with {only}{end}"),
        [some @ .., last] => format!("{start} with {} and {last}{end}", some.join(", ")),
    };
    (0..=circumstances.len()).rev().map(wording).collect()
}

/// The first wording of each list, then the second of each, and so on.
fn interleaved(lists: Vec<Vec<String>>) -> Vec<String> {
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    (0..longest).flat_map(|index| lists.iter().filter_map(move |list| list.get(index).cloned())).collect()
}

fn of_fault(fault: &DriverFault, case: &Case) -> Vec<String> {
    let (draw, target) = (case.draws.last(), case.attachments().next());
    let slot = target.map_or(0, |(slot, _)| slot);
    let mut circumstances = circumstances(case, draw, slot);
    match draw.map(|draw| (draw, DrawState::of(draw))) {
        Some((draw, _)) if draw.output(slot).is_none() => circumstances.insert(0, "no colour output".into()),
        Some((_, state)) if state.logic_op_enable => {
            circumstances.insert(0, format!("logic op {}", state.logic_op));
        }
        Some((_, state)) => {
            let blending = state.targets.get(slot).filter(|target| target.blend_enable);
            circumstances.splice(..0, blending.map(|target| format!("blend {}", equation(target.colour))));
        }
        None => {}
    }
    let format = target.map(|(_, target)| format!(" to {}", target.format)).unwrap_or_default();
    let death = fault.death();
    let how = death.how.as_deref().unwrap_or_default();
    if death.is_refusal() {
        // The cause comes last in a message, after where it was met.
        let reason = how.rsplit(": ").next().unwrap_or_default();
        circumstances.truncate(1);
        let mut wordings = with_fewer_and_fewer("A draw", &circumstances, &format!(" is refused: {reason}"));
        wordings.truncate(1);
        wordings.extend(circumstances.iter().map(|only| format!("{only} is refused: {reason}")));
        return wordings;
    }
    if let Some(report) = death.sanitizer_report() {
        let innermost = report.split(", called from").next().unwrap_or_default();
        let mut wordings =
            with_fewer_and_fewer(&format!("Drawing{format}"), &circumstances, &format!(": {innermost}"));
        wordings.push(innermost.into());
        return wordings;
    }
    let outcome = match how.split(':').next().unwrap_or_default() {
        _ if fault.kind == Kind::Timeout => " hangs".into(),
        _ if death.is_device_loss() => " loses the device".into(),
        signal if signal.starts_with("SIG") => format!(" crashes ({signal})"),
        _ => " crashes".into(),
    };
    with_fewer_and_fewer(&format!("Drawing{format}"), &circumstances, &outcome)
}

fn equation(Equation { src, dest, op }: Equation) -> String {
    if op.uses_factors() { format!("{op}({src}, {dest})") } else { op.to_string() }
}

fn component(colour: Colour, scalar: Scalar, channel: usize) -> String {
    match scalar {
        Scalar::Float => show_number(colour.floats()[channel].into()).to_string(),
        Scalar::Uint => colour.0[channel].to_string(),
        Scalar::Sint => colour.0[channel].cast_signed().to_string(),
    }
}

/// What the last draw that reaches a spot does there.
fn action(case: &Case, draw: &Draw, offset: usize, target: &Target, spot: Spot) -> Vec<String> {
    let (format, state) = (target.format, DrawState::of(draw));
    if spot.slot == DEPTH_SLOT {
        return vec![format!(
            "A draw at depth {} under the test {} on {format}",
            draw.depth.value(),
            draw.depth.test
        )];
    }
    let (Some(output), Some(own)) = (draw.output(spot.slot), state.targets.get(spot.slot)) else {
        return vec![format!("A draw that has no output for its {format} target")];
    };
    let colour = output.colour_at(draw.rect, offset, spot.sample);
    let source = component(colour, output.scalar, spot.channel);
    if state.logic_op_enable {
        vec![format!("Logic op {} of {source} on {format}", state.logic_op)]
    } else if own.blend_enable {
        let equation = equation(own.equation(spot.channel));
        // After another draw, the starting contents are no longer the destination.
        let dest = show_number(format.decode(target.dest_at(spot.pixel))[spot.channel]);
        let onto = if case.draws.len() == 1 { format!("onto {dest} in") } else { "into".into() };
        let inputs = reads(own.equation(spot.channel), spot.channel).into_iter();
        let constant = inputs.filter(|read| read.0 == Operand::Constant).take(1).map(|(_, channel)| {
            let value = component(draw.blend_factor, Scalar::Float, channel);
            format!("Blending {source} into {format} by a blend constant of {value}")
        });
        let plainer = [
            format!("Blending {source} {onto} {format} by {equation}"),
            format!("Blending {source} {onto} {format}"),
        ];
        constant.chain(plainer).collect()
    } else if state.alpha_to_coverage && spot.channel != ALPHA {
        let alpha = component(colour, output.scalar, ALPHA);
        vec![format!("Writing {source} (alpha {alpha}) to {format}"), format!("Writing {source} to {format}")]
    } else {
        vec![format!("Writing {source} to {format}")]
    }
}

fn of_wrong_channel(kind: Kind, case: &Case, wrong: &WrongChannel, bug: Option<&Bug>) -> Vec<String> {
    let spot = wrong.spot;
    let target = case.target(spot.slot).expect("the case has the spot");
    let (format, observed) = (target.format, show_number(wrong.observed.0));
    let allowed = AllowedEntry::set(&wrong.allowed);
    let expected = expected(case, wrong);
    let values = match kind {
        _ if allowed.contains(wrong.observed.0) => {
            format!("{observed}, but other channels disagree on coverage")
        }
        Kind::Portability => format!("{observed}; Direct3D requires {expected}"),
        _ => format!("{observed}; expected {expected}"),
    };
    let (x, y) = case.position(spot.pixel);
    let reaching = case.draws.iter().rev().find_map(|draw| Some((draw, draw.rect.offset_of(x, y)?)));
    let (starts, verb) = match (reaching, case.draws.last()) {
        (Some((draw, offset)), _) => (action(case, draw, offset, target, spot), "stores"),
        (None, Some(draw)) => {
            let bound = if draw.scissor { "scissor" } else { "viewport" };
            (vec![format!("A pixel outside the {bound} of a draw")], "becomes")
        }
        (None, None) => {
            let start = if target.start == Start::Clear { "A clear of" } else { "An upload to" };
            let size = format!("{}×{} ", case.width, case.height);
            (
                vec![format!("{start} {}{format}", if case.pixel_count() > 1 { &size } else { "" })],
                "reads back as",
            )
        }
    };
    let circumstances = circumstances(case, reaching.map(|(draw, _)| draw).or(case.draws.last()), spot.slot);
    let mut wordings = Vec::new();
    if let Some(Effect::Model(model)) = bug.map(|bug| &bug.effect)
        && !model.is_bare()
    {
        let model = model.to_string();
        let is_news = |words: &&String| !TOPICS.iter().any(|it| words.contains(it) && model.contains(it));
        let news = Vec::from_iter(circumstances.iter().filter(is_news).cloned());
        // A circumstance says more of a bug than the format does.
        let ends = [
            format!(": {format} stores {values}"),
            format!(": stores {values}"),
            format!(": {observed}, not {expected}"),
        ];
        wordings = interleaved(ends.map(|end| with_fewer_and_fewer(&model, &news, &end)).into());
    }
    let end = format!(" {verb} {values}");
    // A circumstance says more of a bug than a detail of the action does.
    let ladders = starts.iter().map(|start| with_fewer_and_fewer(start, &circumstances, &end));
    wordings.extend(interleaved(ladders.collect()));
    wordings.push(format!("{format} stores {values}"));
    wordings
}
