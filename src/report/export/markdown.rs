//! A bug report, ready to paste into a tracker.

use super::{
    ExportError, ExportSubject, Language,
    subject::{driver, route},
};
use crate::{
    bug::Kind,
    case::{RuleSet, json},
    oracle::{Covered, Layers, Oracle, Spot, show_number},
    report::{Diagnosis, Validation, escape_markdown as escape, working, working_of},
    validate::{self, ValidCase},
    worker::AllowedEntry,
};
use askama::Template;

const LONGEST_TITLE: usize = 120;

#[derive(Template)]
#[template(path = "export/report.md", escape = "none")]
struct Report<'a> {
    subject: &'a ExportSubject<'a>,
    /// `None` for a state that was only created, and may be illegal.
    drawn: Option<ValidCase>,
    /// The rules that the result is held to.
    rules: RuleSet,
}

pub(super) fn export(subject: &ExportSubject) -> Result<String, ExportError> {
    let own = subject.sighting().map_or(RuleSet::Direct3d, |sighting| sighting.rules);
    let rules = if subject.kind() == Some(Kind::Portability) { RuleSet::Direct3d } else { own };
    let drawn = subject.answer().is_none().then(|| validate::admit(subject.case.clone(), own)).transpose()?;
    Ok(Report { subject, drawn, rules }.to_string())
}

/// A cause without its conditions, which the report lists by themselves.
fn effect(diagnosis: &Diagnosis) -> String {
    let split = diagnosis.summary.split_once(" when ").filter(|_| !diagnosis.fields_that_matter.is_empty());
    escape(split.map_or(&diagnosis.summary, |(effect, _)| effect.trim_end_matches(',')))
}

/// Text as a code block, in a fence longer than any that it holds.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

impl Report<'_> {
    fn title(&self) -> String {
        let Some((finding, sighting)) = self.subject.seen else { return "A test of blend state".into() };
        let title = format!("{}: {}", sighting.device.name, finding.diagnosis.summary);
        let cut = title.floor_char_boundary(LONGEST_TITLE);
        match title[..cut].rsplit_once(' ').filter(|_| cut < title.len()) {
            Some((start, _)) => escape(&format!("{start} …")),
            None => escape(&title),
        }
    }

    fn case_json(&self) -> String {
        fenced("json", &json::case_file(self.subject.case))
    }

    /// The sum for the first wrong channel, or where none is known for the first target's first pixel.
    fn sums(&self) -> Option<String> {
        let case = self.drawn.as_ref()?;
        let lines = match self.subject.sighting() {
            Some(sighting) => working_of(case, self.rules, &sighting.evidence),
            None => {
                let (slot, target) = case.bound_targets().next()?;
                let spots =
                    target.format.channels().map(|(channel, _)| Spot { slot, channel, ..Spot::default() });
                spots.flat_map(|spot| working(case, spot, None)).collect()
            }
        };
        (!lines.is_empty()).then(|| fenced("text", &lines.join("\n")))
    }

    /// The rule that the first wrong channel breaks, and where the specification states it.
    fn broken_rule(&self) -> Option<String> {
        let (case, spot) = (self.drawn.as_ref()?, self.subject.sighting()?.evidence.wrong.first()?.spot);
        case.target(spot.slot).filter(|_| {
            spot.pixel < case.pixel_count() && spot.sample < case.samples as usize && spot.channel < 4
        })?;
        let layers = Layers::of(case);
        let last = layers
            .at(spot.pixel)
            .last()
            .map(|&draw| Oracle::new(case, &layers).fragment(draw as usize, spot));
        let cited = &self.rules.table().citations;
        let (rule, sections) = match last.filter(|fragment| fragment.source.is_some()) {
            None => ("A pixel that no draw writes keeps its starting contents", cited.unwritten),
            Some(fragment) if fragment.covers(spot.sample, self.rules) != Covered::Yes => (
                "A sample is written only if it is covered, and then in every channel and target alike",
                cited.coverage,
            ),
            Some(fragment) if !fragment.state.writes(spot.channel) => {
                ("A channel that the write mask leaves out does not change", cited.write_mask)
            }
            Some(fragment) if fragment.logic_op.is_some() => {
                ("A logic op combines the bits of source and destination as its table says", cited.logic_op)
            }
            Some(fragment) if fragment.state.blend_enable => (
                "The result is that of the blend equation, at no less than the target's precision, \
                 and factors of 1 and 0 are exact",
                cited.blending,
            ),
            Some(_) => (
                "Without blending, the output is converted to the target's format and stored",
                cited.conversion,
            ),
        };
        Some(format!("{rule} ({}, {sections}).", cited.specification))
    }
}
