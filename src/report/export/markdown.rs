//! A bug report, ready to paste into a tracker. All of it is addressed to whoever receives it.

use super::{
    ExportError, ExportSubject, Language,
    state::StateListing,
    subject::{driver, route},
};
use crate::{
    bug::Kind,
    case::{RuleSet, json},
    oracle::{Spot, show_number},
    report::{Validation, citation, escape_markdown as escape, title, working, working_of},
    validate::{self, ValidCase},
    worker::WrongChannel,
};
use askama::Template;

/// The longest program that a report holds. GitHub takes 65,536 characters in all.
const LONGEST_PROGRAM: usize = 52_000;

#[derive(Template)]
#[template(path = "export/report.md", escape = "none")]
struct Report<'a> {
    subject: &'a ExportSubject<'a>,
    /// `None` for a state that was only created, and may be illegal.
    drawn: Option<ValidCase>,
    /// The rules that the result is held to.
    rules: RuleSet,
    state: StateListing,
    program: Option<Program>,
}

/// A reproducer, and how to run it.
struct Program {
    language: Language,
    file: &'static str,
    needs: &'static str,
    commands: &'static str,
    /// `None` if it is too long to include.
    source: Option<String>,
}

impl Program {
    fn of(subject: &ExportSubject) -> Option<Self> {
        let language = subject.program_language()?;
        let (file, needs, commands) = match language {
            Language::Wgpu => {
                ("src/main.rs", "wgpu, and its `Cargo.toml` is in its first comment", "cargo run")
            }
            Language::D3d11 => (
                "repro.c",
                "Direct3D 11",
                "x86_64-w64-mingw32-gcc repro.c -ld3d11 -ldxgi && wine a.exe         # Windows or Wine\n\
                 cc repro.c $(pkg-config --cflags --libs dxvk-d3d11) && ./a.out      # native DXVK",
            ),
            Language::D3d12 => (
                "repro.c",
                "Direct3D 12",
                "x86_64-w64-mingw32-gcc repro.c -ld3d12 -ldxgi && wine a.exe            # Windows or Wine\n\
                 cc repro.c $(pkg-config --cflags --libs libvkd3d-utils) && ./a.out     # native vkd3d",
            ),
            _ => ("repro.c", "Vulkan", "cc repro.c -lvulkan && ./a.out"),
        };
        let source = subject.export(language).ok()?;
        let syntax = if language == Language::Wgpu { "rust" } else { "c" };
        let source = (source.len() <= LONGEST_PROGRAM).then(|| fenced(syntax, &source));
        Some(Self { language, file, needs, commands, source })
    }
}

pub(super) fn export(subject: &ExportSubject) -> Result<String, ExportError> {
    let own = subject.sighting().map_or(RuleSet::Direct3d, |sighting| sighting.rules);
    let rules = if subject.kind() == Some(Kind::Portability) { RuleSet::Direct3d } else { own };
    let drawn = subject.answer().is_none().then(|| validate::admit(subject.case.clone(), own)).transpose()?;
    let (state, program) = (StateListing::of(subject), Program::of(subject));
    Ok(Report { subject, drawn, rules, state, program }.to_string())
}

/// Text as a code block, in a fence longer than any that it holds.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

impl Report<'_> {
    fn heading(&self) -> String {
        let Some((finding, sighting)) = self.subject.seen else { return "A test of blend state".into() };
        escape(&format!("{}: {}", sighting.device.stack_name(), finding.title_of(sighting)))
    }

    /// What the device does in general, if more is known of that than the values in the heading.
    fn cause(&self) -> Option<String> {
        let bug = self.subject.sighting()?.effects.first().filter(|bug| !bug.effect.is_weak())?;
        let is_known = !matches!(bug.kind(), Kind::Crash | Kind::Timeout);
        is_known.then(|| escape(&title::capitalized(&bug.title())))
    }

    fn conditions(&self) -> Vec<String> {
        let bug = self.subject.sighting().and_then(|sighting| sighting.effects.first());
        bug.map(|bug| bug.circumstances()).unwrap_or_default()
    }

    fn expected(&self, wrong: &WrongChannel) -> String {
        title::expected(self.subject.case, wrong)
    }

    fn case_json(&self) -> String {
        fenced("json", &json::case_file(self.subject.case))
    }

    /// The sum for the first wrong channel, or where none is known for the first target's first pixel.
    fn sums(&self) -> Option<String> {
        let case = self.drawn.as_ref()?;
        let lines = match self.subject.sighting() {
            Some(sighting) => working_of(case, sighting.rules, &sighting.evidence),
            None => {
                let (slot, target) = case.bound_targets().next()?;
                let spots =
                    target.format.channels().map(|(channel, _)| Spot { slot, channel, ..Spot::default() });
                spots.flat_map(|spot| working(case, spot, None)).collect()
            }
        };
        (!lines.is_empty()).then(|| fenced("text", &lines.join("\n")))
    }

    fn broken_rule(&self) -> Option<String> {
        let wrong = self.subject.sighting()?.evidence.wrong.first()?;
        citation::rule_at(self.drawn.as_ref()?, self.rules, wrong.spot)
    }
}
