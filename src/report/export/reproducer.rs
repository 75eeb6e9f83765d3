//! What every exported program holds, whatever its language.

use super::{
    ExportSubject,
    expected::{self, Stretch},
    target::TargetView,
    text,
};
use crate::{
    backend::{Backend, DeviceIdentity, cpu::Cpu},
    bug::Kind,
    case::{Colour, ColourSource, DynamicState, RuleSet},
    format::{Format, FormatClass, Scalar},
    kernel,
    lower::{self, Capabilities, DrawCall, Emulation, Feature, Program},
    oracle::{self, Layers, Oracle},
    report::{RecordedEmulation, dynamic_names},
    validate::ValidCase,
};
use std::collections::BTreeMap;

/// A flaky case is drawn until passing every time would be one chance in this many.
const ODDS_OF_MISSING: f64 = 1e4;
/// The time that one try gets before it counts as a hang. Software drivers compile for each draw.
pub(super) const HANG_SECONDS: usize = 60;
const DRAWS_PER_FURTHER_SECOND: usize = 10;

/// A lowered case, and how to judge what it draws.
pub(super) struct Reproducer<'a> {
    pub subject: &'a ExportSubject<'a>,
    pub program: Program,
    pub targets: Vec<TargetView>,
    pub expected: Vec<Stretch>,
    /// Whether the rules allow anything wherever something is drawn.
    pub is_inconclusive: bool,
    /// Whether the expected values hold only if Vulkan shaders preserve Inf, NaN and −0.
    pub needs_preserving_shaders: bool,
    /// Paragraphs for the top of the file.
    notes: Vec<String>,
}

/// An entry of the buffer that shaders read.
pub(super) struct BufferedColour {
    pub colour: Colour,
    pub scalar: Scalar,
    /// The first output to read the colours that start here.
    pub reader: Option<String>,
}

impl ExportSubject<'_> {
    /// Whether drawing the case can hang a GPU.
    pub(super) fn is_hazardous(&self) -> bool {
        self.case.draws.iter().any(|draw| draw.lacks_second_source())
    }

    /// Whether the sighting's device used an emulation. What a layer lacks says nothing of the driver beneath it.
    pub(super) fn applied(&self, emulation: Emulation) -> Option<bool> {
        let direct = self.sighting().filter(|sighting| sighting.device.layers.is_empty())?;
        Some(direct.emulation.contains(&RecordedEmulation::Known(emulation)))
    }

    /// Every ability, on the formats that an API has, less what the sighting's device went without.
    pub(super) fn capabilities(
        &self,
        emulations: &[Emulation],
        has: impl Fn(Format) -> bool,
    ) -> Capabilities {
        let mut capabilities = Cpu::new().capabilities().clone();
        capabilities.emulations.extend(emulations);
        // Few devices have A8, so it is used only for one that did.
        let had_a8 = self.applied(Emulation::A8AsR8) == Some(false);
        capabilities.formats.retain(|&format, _| has(format) && (format != Format::A8Unorm || had_a8));
        if self.applied(Emulation::AlphaFactorAsBlendFactor) == Some(true) {
            capabilities.features.remove(&Feature::AlphaFactor);
        }
        if let Some(sighting) = self.sighting() {
            let was_dynamic =
                |&piece: &DynamicState| sighting.dynamic_state.contains(&dynamic_names(piece).concat());
            capabilities.dynamic = DynamicState::all().iter().filter(was_dynamic).collect();
        }
        capabilities
    }
}

impl<'a> Reproducer<'a> {
    pub fn new(
        subject: &'a ExportSubject<'a>,
        case: &ValidCase,
        capabilities: &Capabilities,
        program: Program,
    ) -> Self {
        let layers = Layers::of(case);
        let own = Oracle::new(case, &layers);
        let direct3d = own.by_direct3d().filter(|_| subject.kind() == Some(Kind::Portability));
        let api = case.rules().table().api;
        let mut notes = subject.introduction();
        notes.push(match direct3d {
            Some(_) => {
                format!("This is no driver bug: {api} allows the result. It is judged by Direct3D's rules.")
            }
            None => format!("The expected values hold every result that {api}'s rules allow."),
        });
        notes.extend(
            lower::emulations(case, capabilities).iter().map(|emulation| emulation.describe().into()),
        );
        notes.extend(subject.is_hazardous().then(|| {
            "A draw blends with a second source that its shader lacks, which can hang a GPU. So this needs \
             ILLEGAL_ON_HARDWARE=1 in the environment, except on a software Vulkan driver."
                .into()
        }));
        let seeks_fault = matches!(subject.kind(), Some(Kind::Crash | Kind::Timeout));
        let expected = expected::table(case, direct3d.unwrap_or(own), &program);
        Self {
            subject,
            targets: TargetView::all(&program),
            needs_preserving_shaders: direct3d.is_none()
                && case.rules() == RuleSet::Vulkan
                && expected != expected::table(case, own.by(RuleSet::VulkanFiniteMath), &program),
            expected,
            is_inconclusive: direct3d.is_none()
                && !seeks_fault
                && oracle::judge(case, &layers, &kernel::run(case)).is_inconclusive(),
            program,
            notes,
        }
    }

    /// The top of the file, as lines that start with `marker`.
    pub fn header(&self, marker: &str) -> String {
        text::comment(marker, &self.notes)
    }

    pub fn device(&self) -> Option<&DeviceIdentity> {
        Some(&self.subject.sighting()?.device)
    }

    /// How many times to draw before concluding that the bug does not show.
    pub fn tries(&self) -> u32 {
        self.subject.sighting().map_or(1, |sighting| sighting.reproduced.tries_for(ODDS_OF_MISSING))
    }

    /// Whether a driver that dies or refuses the work counts as showing the bug.
    pub fn catches_crashes(&self) -> bool {
        !matches!(self.subject.kind(), Some(Kind::Mismatch | Kind::Portability))
    }

    /// After how long the program reports a hang, if that is what it looks for.
    pub fn hang_seconds(&self) -> Option<usize> {
        let each = HANG_SECONDS + self.program.calls.len() / DRAWS_PER_FURTHER_SECOND;
        (self.subject.kind() == Some(Kind::Timeout)).then(|| each + self.tries() as usize)
    }

    pub fn is_multisampled(&self) -> bool {
        self.program.samples > 1
    }

    pub fn has_small_floats(&self) -> bool {
        self.targets.iter().any(|target| target.format.class() == FormatClass::SmallFloat)
    }

    /// The program's colours, each with the type that its reader gives it.
    pub fn colours(&self) -> Vec<BufferedColour> {
        let mut starts = BTreeMap::new();
        for call in &self.program.calls {
            let outputs =
                call.shader.declared_outputs().filter(|_| call.shader.source != ColourSource::Constant);
            for (output, scalar) in outputs {
                let first = call.addresses[output].index_at(call.rect.x, call.rect.y);
                starts
                    .entry(first)
                    .or_insert_with(|| (scalar, format!("{}, output {output}", call_name(call))));
            }
        }
        let mut scalar = Scalar::Float;
        let entry = |(index, &colour)| {
            let start = starts.remove(&index);
            scalar = start.as_ref().map_or(scalar, |start| start.0);
            BufferedColour { colour, scalar, reader: start.map(|start| start.1) }
        };
        (0..).zip(&self.program.colours).map(entry).collect()
    }
}

/// What comments call a draw.
pub(super) fn call_name(call: &DrawCall) -> String {
    match (call.draw, call.strip.instances.max(call.strip.vertices / 8) as usize) {
        (None, _) => "The starting contents".into(),
        (Some(draw), 1) => format!("Draw {draw}"),
        (Some(draw), quads) => format!("Draws {draw} to {}", draw + quads - 1),
    }
}
