//! A bug report, ready to paste into a tracker. All of it is addressed to whoever receives it.

use super::{
    ExportError, ExportSubject, Language,
    state::StateListing,
    subject::{driver, route},
};
use crate::{
    backend::DeviceIdentity,
    bug::Kind,
    case::{RuleSet, json},
    oracle::{Spot, show_number},
    report::{
        DeviceLabel, Validation, citation::Citation, escape_markdown as escape, title, words::field_in_words,
        working, working_of,
    },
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
    commands: String,
    /// `None` if it is too long to include.
    source: Option<String>,
}

/// How to build a Direct3D program and run it on the runtime that showed the bug.
fn direct3d_commands(library: &str, device: Option<&DeviceIdentity>) -> String {
    let build = format!("x86_64-w64-mingw32-gcc repro.c -l{library} -ldxgi");
    let native = |package| format!("cc repro.c $(pkg-config --cflags --libs {package}) && ./a.out");
    let overridden = |libraries| format!("{build} && WINEDLLOVERRIDES={libraries}=n wine a.exe");
    let layer = device.and_then(|device| Some((device.layers.first()?.name.as_str(), &device.api)));
    match layer {
        Some(("dxvk", _)) => format!(
            "# Natively:\n{}\n# Or under Wine, with DXVK's DLLs beside the program:\n{}",
            native("dxvk-d3d11"),
            overridden("d3d11,dxgi")
        ),
        Some(("vkd3d", _)) => {
            format!(
                "# Natively:\n{}\n# Or on Wine's own vkd3d:\n{build} && wine a.exe",
                native("libvkd3d-utils")
            )
        }
        Some(("vkd3d-proton", _)) => format!(
            "# With vkd3d-proton's DLLs and DXVK's dxgi.dll beside the program:\n{}",
            overridden("d3d12,d3d12core,dxgi")
        ),
        Some(("wined3d", api)) => {
            let renderer = if api == "gl" { "gl" } else { "vulkan" };
            format!("{build} && WINE_D3D_CONFIG=renderer={renderer} wine a.exe")
        }
        _ => format!("{build} && ./a.exe"),
    }
}

impl Program {
    fn of(subject: &ExportSubject) -> Option<Self> {
        let (language, device) = (subject.program_language()?, subject.sighting().map(|seen| &seen.device));
        let (file, needs, commands) = match language {
            Language::Wgpu => {
                ("src/main.rs", "wgpu, and its `Cargo.toml` is in its first comment", "cargo run".into())
            }
            Language::D3d11 => ("repro.c", "Direct3D 11", direct3d_commands("d3d11", device)),
            Language::D3d12 => ("repro.c", "Direct3D 12", direct3d_commands("d3d12", device)),
            _ => ("repro.c", "Vulkan", format!("{} && ./a.out", subject.c_compilation())),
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
        let DeviceLabel { name, route, .. } = DeviceLabel::of(&sighting.device);
        let place = if sighting.device.layers.is_empty() { name } else { format!("{route} ({name})") };
        escape(&format!("{place}: {}", finding.title_of(sighting)))
    }

    /// What the device does in general, if more is known of that than the values in the heading.
    fn cause(&self) -> Option<String> {
        let bug = self.subject.sighting()?.effects.first().filter(|bug| !bug.effect.is_weak())?;
        let is_known = !matches!(bug.kind(), Kind::Crash | Kind::Timeout) && self.drawn.is_some();
        is_known.then(|| escape(&title::capitalized(&bug.title())))
    }

    fn conditions(&self) -> Vec<String> {
        let bug = self.subject.sighting().and_then(|sighting| sighting.effects.first());
        bug.map(|bug| bug.circumstances()).unwrap_or_default()
    }

    /// The fields that were varied to no effect. The pieces of dynamic state are one item.
    fn irrelevant(&self) -> Vec<String> {
        let Some((finding, sighting)) = self.subject.seen else { return Vec::new() };
        let fields = sighting.effects.first().map(|bug| bug.irrelevant_fields());
        let fields = fields.unwrap_or_else(|| finding.diagnosis.fields_that_do_not.clone());
        let (dynamic, rest): (Vec<_>, Vec<_>) =
            fields.into_iter().partition(|field| field.name().starts_with("dynamic."));
        let which = if sighting.dynamic_state.is_empty() { "which state" } else { "which other state" };
        let can_be_dynamic = !dynamic.is_empty() && sighting.device.layers.is_empty();
        let dynamic = can_be_dynamic.then(|| format!("{which} is dynamic"));
        rest.into_iter().map(field_in_words).chain(dynamic).collect()
    }

    /// All the values that a runtime answers wrongly for, where there are several.
    fn values(&self) -> Option<String> {
        let values = self.subject.sighting()?.effects.first()?.effect.disagreement()?.values_in_order();
        (values.len() > 1).then(|| escape(&values.join(", ")))
    }

    /// The `--device` that reaches the same API in the same way, on any machine.
    fn device_option(&self) -> Option<String> {
        let device =
            self.subject.sighting().map(|seen| &seen.device).filter(|it| it.registration().is_some())?;
        let model = device.model().to_string();
        let route = 1 + device.installed_layers().count() + usize::from(device.api != device.backend);
        Some(Vec::from_iter(model.split(':').take(route)).join(":"))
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
                let (slot, target) = case.attachments().next()?;
                let spots =
                    target.format.channels().map(|(channel, _)| Spot { slot, channel, ..Spot::default() });
                spots.flat_map(|spot| working(case, spot, None)).collect()
            }
        };
        (!lines.is_empty()).then(|| fenced("text", &lines.join("\n")))
    }

    fn broken_rule(&self) -> Option<String> {
        let (finding, sighting) = self.subject.seen?;
        let Citation { rule, source, links } = Citation::of(finding, sighting)?;
        let links = Vec::from_iter(links.iter().map(|(title, address)| format!("[{title}]({address})")));
        Some(format!("{} ({source}: {}).", escape(rule), links.join(", ")))
    }
}
