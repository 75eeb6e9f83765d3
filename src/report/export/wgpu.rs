//! A Rust program on wgpu, with the wgpu backend's shaders, pipelines and commands.

use super::{
    ExportError, ExportSubject,
    numbered::Numbered,
    reproducer::{Reproducer, call_name},
    text,
};
use crate::{
    backend::wgpu::{adapter::WGPU_VERSION, conv},
    case::{Boundary, Colour, RuleSet},
    format::{Format, Scalar},
    lower::{
        Address, Capabilities, DrawCall, Feature, Program, Shader,
        webgpu::{self, Command, FETCH_GROUP_SIDE, Limits, PipelineKey},
    },
    validate::{self, ValidCase},
};
use askama::Template;
use wgpu::{BlendComponent, BlendState, ColorTargetState, ColorWrites, MultisampleState};

#[derive(Template)]
#[template(path = "export/wgpu/main.rs.txt", escape = "none")]
struct Source<'a> {
    repro: &'a Reproducer<'a>,
    shaders: Vec<String>,
    pipelines: Numbered<PipelineKey, Pipeline>,
    commands: Vec<Command<'a>>,
    addresses: Vec<Address>,
    /// For each target, the shader that reads its samples if it has several.
    fetch_shaders: Vec<usize>,
}

struct Pipeline {
    shader: usize,
    targets: Vec<Option<ColorTargetState>>,
    depth: Option<wgpu::DepthStencilState>,
    multisample: MultisampleState,
}

/// What tells shader modules apart. The backend compiles each of these alone, even if two have one text.
#[derive(PartialEq, Eq, Hash)]
enum Module {
    Draw(Shader),
    Fetch(Scalar),
}

impl Module {
    fn wgsl(&self) -> String {
        match self {
            Self::Draw(shader) => webgpu::wgsl(shader),
            Self::Fetch(scalar) => webgpu::fetch_wgsl(*scalar),
        }
    }
}

/// The subject's case, and how wgpu draws it.
pub(super) fn lowered(subject: &ExportSubject) -> Result<(ValidCase, Capabilities, Program), ExportError> {
    let case = validate::admit(subject.case.clone(), RuleSet::WebGpu)?;
    let mut capabilities =
        subject.capabilities(&webgpu::EMULATIONS, |format| conv::texture_format(format).is_some());
    capabilities.features.remove(&Feature::AlphaFactor);
    capabilities.features.remove(&Feature::MissingSecondSource);
    capabilities.max_dual_source_targets = 1;
    // The program checks its adapter's own limits.
    let program = webgpu::lower(&case, &capabilities, Limits { bytes_per_sample: u32::MAX, side: u32::MAX })?;
    Ok((case, capabilities, program))
}

pub(super) fn export(subject: &ExportSubject) -> Result<String, ExportError> {
    let (case, capabilities, program) = lowered(subject)?;
    let repro = &Reproducer::new(subject, &case, &capabilities, program);
    let program = &repro.program;
    let (mut shaders, mut pipelines, mut commands) = (Numbered::new(), Numbered::new(), Vec::new());
    webgpu::commands(program, |command| {
        if let Command::SetPipeline(key) = &command {
            pipelines.number(key.clone(), |key| Pipeline {
                shader: shaders.number(Module::Draw(key.shader), Module::wgsl),
                targets: conv::targets(key),
                depth: conv::depth_stencil(key),
                multisample: conv::multisample(key),
            });
        }
        commands.push(command);
    });
    let fetched = repro.targets.iter().filter(|_| repro.is_multisampled());
    let fetch_shaders =
        fetched.map(|target| shaders.number(Module::Fetch(target.format.scalar()), Module::wgsl)).collect();
    let (shaders, addresses) = (shaders.values, webgpu::address_table(program));
    Ok(Source { repro, shaders, pipelines, commands, addresses, fetch_shaders }.to_string())
}

impl Source<'_> {
    fn any_call(&self, test: fn(&DrawCall) -> bool) -> bool {
        self.repro.program.calls.iter().any(test)
    }

    fn is_dual_source(&self) -> bool {
        self.any_call(|call| call.shader.dual_source)
    }

    fn shades_samples(&self) -> bool {
        self.any_call(|call| call.shader.per_sample)
    }

    fn is_independent(&self) -> bool {
        self.pipelines.values.iter().any(|pipeline| {
            let states: Vec<_> = pipeline.targets.iter().flatten().map(|t| (t.blend, t.write_mask)).collect();
            states.windows(2).any(|pair| pair[0] != pair[1])
        })
    }

    fn is_first_pass_empty(&self) -> bool {
        self.repro.program.calls.first().is_none_or(|call| call.boundary != Boundary::None)
    }

    fn has_command_buffers(&self) -> bool {
        self.any_call(|call| call.boundary == Boundary::CommandBuffer)
    }
}

pub(super) fn format_name(format: &Format) -> String {
    conv::texture_format(*format).map(|format| format!("TextureFormat::{format:?}")).unwrap_or_default()
}

pub(super) fn components(blend: &BlendState) -> [(&'static str, BlendComponent); 2] {
    [("color", blend.color), ("alpha", blend.alpha)]
}

pub(super) fn write_mask(mask: &ColorWrites) -> String {
    let names: Vec<_> = mask.iter_names().map(|(name, _)| format!("ColorWrites::{name}")).collect();
    if names.is_empty() { "ColorWrites::empty()".into() } else { names.join(" | ") }
}

/// An expression for a colour's four words.
fn words(colour: &Colour, scalar: Scalar) -> String {
    let values = text::values(*colour, scalar);
    match (scalar, text::finite_floats(*colour, "")) {
        (Scalar::Float, Some(floats)) => format!("[{floats}].map(f32::to_bits)"),
        (Scalar::Float, None) => format!("[{}] /* {values} */", text::bits(*colour)),
        (Scalar::Uint, _) => format!("[{values}]"),
        (Scalar::Sint, _) => format!("[{values}].map(i32::cast_unsigned)"),
    }
}

/// An expression for a `wgpu::Color`.
fn color(colour: &Colour, scalar: Scalar) -> String {
    let wgpu::Color { r, g, b, a } = conv::colour(*colour, scalar);
    let [r, g, b, a] = [r, g, b, a].map(|value| match value {
        _ if value.is_nan() => "f64::NAN".into(),
        f64::INFINITY => "f64::INFINITY".into(),
        f64::NEG_INFINITY => "f64::NEG_INFINITY".into(),
        _ => format!("{value:?}"),
    });
    format!("Color {{ r: {r}, g: {g}, b: {b}, a: {a} }}")
}
