//! A C program on raw Vulkan, with the Vulkan backend's shaders, pipelines and commands.

mod needs;

use super::{
    ExportError, ExportSubject,
    numbered::Numbered,
    reproducer::{Reproducer, call_name},
    text,
};
use crate::{
    backend::vulkan::{
        conv,
        shader::{self, FETCH_GROUP_SIDE},
    },
    case::{Case, Colour, ColourSource, DynamicState, Join, RuleSet},
    diagnose::StateSetting,
    format::{Format, Scalar},
    lower::{
        self, Address, Capabilities, Shader, Strip,
        vulkan::{self, Command, PipelineKey},
    },
    validate,
};
use ash::vk;
use askama::Template;
use needs::Needs;
use std::{collections::BTreeMap, convert::Infallible};

const WORDS_PER_LINE: usize = 8;

#[derive(Template)]
#[template(path = "export/c/main.c", escape = "none")]
struct Source<'a> {
    repro: &'a Reproducer<'a>,
    needs: Needs,
    pipelines: Numbered<PipelineKey, Pipeline>,
    commands: Vec<Command<'a>>,
    modules: Vec<Module>,
    /// By slot, the module that reads the samples of a multisampled target.
    fetch_modules: BTreeMap<usize, usize>,
}

struct Pipeline {
    key: PipelineKey,
    vertex: usize,
    fragment: usize,
    attachments: Vec<vk::PipelineColorBlendAttachmentState>,
    dynamic_states: Vec<vk::DynamicState>,
}

enum Stage {
    Vertex(Shader),
    Fragment(Shader),
    Fetch(Scalar),
}

struct Module {
    stage: Stage,
    /// The SPIR-V, as lines of C.
    lines: Vec<String>,
}

/// What the sighting's device could do. Only for one that was Vulkan's own is a target with no output left unmasked.
pub(super) fn capabilities(subject: &ExportSubject) -> Capabilities {
    let version = subject.sighting().and_then(|sighting| {
        let parts = sighting.device.backend_version.strip_prefix("Vulkan ")?.split('.');
        parts.map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok()
    });
    let was_masked = subject.applied(lower::Emulation::UndeclaredOutputMasked) != Some(false);
    let emulations =
        Vec::from_iter(vulkan::emulations_at(version.filter(|_| !was_masked).unwrap_or_default()));
    subject.capabilities(&emulations, |format| conv::format(format).is_some())
}

/// A reproducer on raw Vulkan, of a case that is the subject's or derived from it.
pub(super) fn reproducer<'a>(
    subject: &'a ExportSubject,
    case: &Case,
    rules: RuleSet,
) -> Result<Reproducer<'a>, ExportError> {
    let setting = subject.setting_for(super::Language::C)?;
    let case = validate::admit(setting.apply(case), rules)?;
    let mut capabilities = capabilities(subject);
    if setting == StateSetting::Dynamic {
        // Of all that the failing trial set dynamically, this is what wgpu does too.
        capabilities.dynamic = DynamicState::BLEND_FACTOR;
    }
    let program = lower::lower(&case, &capabilities)?;
    Ok(Reproducer::new(subject, &case, &capabilities, program))
}

pub(super) fn export(subject: &ExportSubject) -> Result<String, ExportError> {
    let finite_math =
        subject.sighting().is_some_and(|sighting| sighting.device.rules == RuleSet::VulkanFiniteMath);
    let rules = if finite_math { RuleSet::VulkanFiniteMath } else { RuleSet::Vulkan };
    let repro = &reproducer(subject, subject.case, rules)?;
    let program = &repro.program;
    let mut modules = Numbered::new();
    let mut module = |stage: Stage| {
        let words = match &stage {
            Stage::Vertex(shader) => shader::vertex(shader),
            Stage::Fragment(shader) => shader::fragment(shader, true),
            Stage::Fetch(scalar) => shader::fetch(*scalar),
        };
        modules.number(words, |words| {
            let line = |words: &[u32]| {
                words.iter().map(|word| format!("{word:#010x},")).collect::<Vec<_>>().join(" ")
            };
            Module { stage, lines: words.chunks(WORDS_PER_LINE).map(line).collect() }
        })
    };
    let mut pipelines = Numbered::new();
    let mut commands = Vec::new();
    let Ok(()) = vulkan::commands(program, |command| {
        commands.push(command);
        Ok::<_, Infallible>(())
    });
    let keys = Vec::from_iter(commands.iter().filter_map(|command| match command {
        Command::BindPipeline(key) => Some(*key),
        _ => None,
    }));
    for &key in &keys {
        pipelines.number(key, |&key| Pipeline {
            key,
            vertex: module(Stage::Vertex(key.shader)),
            fragment: module(Stage::Fragment(key.shader)),
            attachments: key.baked.targets[..program.attachments.len()]
                .iter()
                .map(conv::attachment_state)
                .collect(),
            dynamic_states: conv::dynamic_states(key.dynamic, key.also_dynamic).collect(),
        });
    }
    let fetched = repro.targets.iter().filter(|_| repro.is_multisampled());
    let fetch_modules =
        fetched.map(|target| (target.slot, module(Stage::Fetch(target.format.scalar())))).collect();
    let needs = Needs::of(repro, &keys);
    Ok(Source { repro, needs, pipelines, commands, modules: modules.values, fetch_modules }.to_string())
}

impl Source<'_> {
    fn hang_seconds(&self) -> Option<usize> {
        self.repro.hang_seconds()
    }

    fn command_buffers(&self) -> usize {
        1 + self.commands.iter().filter(|&command| *command == Command::NextCommandBuffer).count()
    }
}

/// The addresses without the zeros at their end, which C fills in. One always stays.
fn significant(addresses: &[Address]) -> &[Address] {
    &addresses[..=addresses.iter().rposition(|&address| address != Address::default()).unwrap_or(0)]
}

pub(super) fn format_name(format: &Format) -> String {
    format!("VK_FORMAT_{:?}", conv::format(*format).unwrap_or_default())
}

pub(super) fn flag(value: &bool) -> &'static str {
    if *value { "VK_TRUE" } else { "VK_FALSE" }
}

pub(super) fn write_mask(mask: &vk::ColorComponentFlags) -> String {
    let letters = "RGBA".chars().enumerate().filter(|(bit, _)| mask.as_raw() >> bit & 1 == 1);
    let names: Vec<_> = letters.map(|(_, letter)| format!("VK_COLOR_COMPONENT_{letter}_BIT")).collect();
    if names.is_empty() { "0".into() } else { names.join(" | ") }
}

/// The initializer of a `VkClearColorValue`.
fn colour(colour: &Colour, scalar: Scalar) -> String {
    let values = text::values(*colour, scalar);
    match (scalar, text::finite_floats(*colour, "f")) {
        (Scalar::Float, Some(floats)) => format!("{{ .float32 = {{ {floats} }} }}"),
        (Scalar::Float, None) => format!("{{ .uint32 = {{ {} }} /* {values} */ }}", text::bits(*colour)),
        (Scalar::Uint, _) => format!("{{ .uint32 = {{ {values} }} }}"),
        (Scalar::Sint, _) => format!("{{ .int32 = {{ {values} }} }}"),
    }
}

fn constant(shader: &Shader, output: usize) -> Colour {
    shader.constants[output]
}

/// The GLSL type of an output, and the swizzle that cuts four components down to it.
fn glsl_output(shader: &Shader, index: usize, scalar: Scalar) -> (String, &'static str) {
    let (components, prefix) = (shader.components(index), glsl_prefix(scalar));
    let name = match (components, scalar) {
        (1, Scalar::Float) => "float".into(),
        (1, Scalar::Uint) => "uint".into(),
        (1, Scalar::Sint) => "int".into(),
        _ => format!("{prefix}vec{components}"),
    };
    (name, ["", ".x", ".xy", ".xyz", ""][components])
}

/// The initializer of so many slots' colour write enables.
fn write_enables(bits: &u8, slots: usize) -> String {
    Vec::from_iter((0..slots).map(|slot| flag(&(bits >> slot & 1 == 1)))).join(", ")
}

/// The letter that starts GLSL's vector and image types.
pub(super) fn glsl_prefix(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Float => "",
        Scalar::Uint => "u",
        Scalar::Sint => "i",
    }
}

/// The GLSL function that reads a `uvec4`'s bits as another type.
fn glsl_from_bits(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Float => "uintBitsToFloat",
        Scalar::Uint => "uvec4",
        Scalar::Sint => "ivec4",
    }
}
