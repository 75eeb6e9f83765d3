//! Two Markdown tables over all of some runs' findings: an index by title, and each device's portability.

use super::{DeviceLabel, Finding, Merged, Sighting, escape_markdown as escape, title};
use crate::{
    backend::DeviceIdentity,
    bug::Kind,
    oracle::{Difference, Note},
};
use std::{collections::BTreeMap, path::Path};

/// One sighting, with the finding and the file that hold it.
#[derive(Clone, Copy)]
struct Seen<'a> {
    file: &'a Path,
    finding: &'a Finding,
    sighting: &'a Sighting,
}

fn all_seen(merged: &Merged) -> impl Iterator<Item = Seen<'_>> {
    let findings = merged.runs.iter().flat_map(|run| &run.findings);
    findings.flat_map(|(file, finding)| {
        finding.sightings.iter().map(move |sighting| Seen { file, finding, sighting })
    })
}

/// A link to a file, by the path that it was read from.
fn link(text: &str, file: &Path) -> String {
    let path = file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let address = path.bytes().map(|byte| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    });
    format!("[{}]({})", escape(text), String::from_iter(address))
}

/// A device with its layers and its driver's version.
fn device_name(device: &DeviceIdentity) -> String {
    let path = device.path.as_ref().map(|path| format!(", from {path}")).unwrap_or_default();
    escape(&format!("{}{path}", DeviceLabel::of(device)))
}

/// Every finding by its title, under its device, with a link to its file. Portability notes are left out.
pub fn index(merged: &Merged) -> String {
    let mut by_device = BTreeMap::<_, Vec<_>>::new();
    for Seen { file, finding, sighting } in
        all_seen(merged).filter(|seen| seen.finding.kind != Kind::Portability)
    {
        let blame = sighting.blame.as_ref().map(|blame| escape(&blame.layer.to_string())).unwrap_or_default();
        let (title, kind) = (link(&finding.title_of(sighting), file), finding.kind_in_words(sighting));
        by_device
            .entry(device_name(&sighting.device))
            .or_default()
            .push(format!("| {title} | {kind} | {blame} |\n"));
    }
    let tables = by_device.iter().map(|(device, rows)| {
        format!("## {device}\n\n| Finding | Kind | At fault |\n|---|---|---|\n{}", rows.concat())
    });
    let body =
        if by_device.is_empty() { "There are none.\n".into() } else { Vec::from_iter(tables).join("\n") };
    format!("# Every finding, by device\n\nWritten by `blendfuzz triage --index`.\n\n{body}")
}

/// What Direct3D requires, and what a device that shows the difference does in its place.
fn contrast(difference: Difference) -> [&'static str; 2] {
    match difference {
        Difference::CoverageExport => {
            ["A shader that writes a sample mask turns alpha-to-coverage off", "Applies both"]
        }
        Difference::OversizedInteger => {
            ["An integer too large for its target saturates", "Stores another value"]
        }
        Difference::Nan => [
            "NaN goes through blending as in IEEE 754, and becomes 0 in UNORM and SNORM",
            "Treats NaN otherwise",
        ],
        Difference::Infinity => [
            "Inf goes through blending as in IEEE 754, and is clamped in UNORM and SNORM",
            "Treats Inf otherwise",
        ],
        Difference::SnormFactorClamp => {
            ["SNORM factors are not clamped, so 1 − x reaches 2", "Clamps them to −1..1"]
        }
        Difference::SignedZero => ["Zero has the sign that IEEE 754 gives it", "Stores the other zero"],
        Difference::Denormal => [
            "Float32 denormals are flushed by blending, and otherwise kept",
            "Keeps or flushes them otherwise",
        ],
        Difference::Overflow => [
            "A value too large for a float target becomes its largest finite value, or Inf if it was blended",
            "Stores another value",
        ],
        Difference::Regrouping => ["A factor of 1 keeps its operand exactly", "Loses precision"],
        Difference::Rounding => ["A value becomes a code within 0.6 of it", "May take the farther code"],
        Difference::TexelCopy => ["A copy keeps every bit", "Changes denormals, Inf, NaN or SNORM −1"],
    }
}

fn portability_row(difference: Difference, notes: &[(Note, Seen)]) -> String {
    let (mut names, mut examples) = (Vec::new(), BTreeMap::new());
    for &(note, seen) in notes {
        names.extend(if note.formats.is_some() {
            seen.finding.formats_of(seen.sighting)
        } else {
            vec!["any".into()]
        });
        examples.entry(note.formats).or_insert_with(|| {
            let (case, sighting) = (seen.finding.case_of(seen.sighting), seen.sighting);
            link(
                &title::in_full(seen.finding.kind, case, sighting, &seen.finding.diagnosis.summary),
                seen.file,
            )
        });
    }
    names.sort();
    names.dedup();
    let ([required, done], examples) = (contrast(difference), Vec::from_iter(examples.into_values()));
    format!("| {required} | {done} | {} | {} |\n", names.join(", "), examples.join("<br>"))
}

/// For each device, one table of the ways in which it legally differs from Direct3D.
pub fn portability(merged: &Merged) -> String {
    let mut by_device = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for device in &merged.devices {
        by_device.entry(device_name(&device.identity)).or_default();
    }
    for (note, seen) in all_seen(merged).filter_map(|seen| Some((seen.finding.note()?, seen))) {
        let of_device = by_device.entry(device_name(&seen.sighting.device)).or_default();
        of_device.entry(note.difference).or_default().push((note, seen));
    }
    let mut page = String::from(
        "# Differences from Direct3D\n\nEach is legal in the device's own API, so it is no driver bug, but a \
         translation layer must hide it. Results are stored codes, or numbers for float formats. Formats and \
         differences that the runs did not meet are not listed.\n",
    );
    for (device, differences) in by_device {
        page += &format!("\n## {device}\n\n");
        page += match differences.len() {
            0 => "None was seen.\n",
            _ => "| Direct3D requires | This device | Seen on | Examples |\n|---|---|---|---|\n",
        };
        page.extend(differences.iter().map(|(&difference, notes)| portability_row(difference, notes)));
    }
    page
}
