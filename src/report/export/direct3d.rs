//! A C program on Direct3D 11 or 12, with the backend's shaders and commands. For a disagreement with the validator it
//! only creates the state.

use super::{
    ExportError, ExportSubject,
    numbered::Numbered,
    reproducer::{Reproducer, call_name},
    spelling::{Spelling, flag, floats},
    target::TargetView,
    text,
};
use crate::{
    backend::{Backend, cpu::Cpu},
    case::{Api, Case, Colour, ColourSource, DepthState, Join, RuleSet},
    creation,
    desc::{BlendDesc, RenderTargetBlendDesc},
    format::Scalar,
    lower::{
        Program, Shader, Strip,
        direct3d::{self, Command, D3d11State, D3d12State, PipelineKey, StateCommand, TargetLayout, dxbc},
    },
    validate::{self, Verdict},
};
use askama::Template;
use std::convert::Infallible;

const WORDS_PER_LINE: usize = 8;

#[derive(Template)]
#[template(path = "export/d3d/main.c", escape = "none")]
struct Source<'a> {
    subject: &'a ExportSubject<'a>,
    header: String,
    spelling: Spelling,
    layout: TargetLayout,
    tables: Tables,
    job: Job<'a>,
}

enum Job<'a> {
    /// Draws, with these lines of C.
    Draw(&'a Reproducer<'a>, Vec<String>),
    /// Creates pipeline 0 or descriptor 0, which is legal or not.
    Create { is_legal: bool },
}

/// What the program's calls refer to by number.
struct Tables {
    descs: Numbered<BlendDesc, BlendDesc>,
    shaders: Numbered<Vec<u8>, Bytecode>,
    pipelines: Numbered<PipelineKey, Pipeline>,
    /// For each slot with a multisampled target, the shaders that read it back.
    fetches: Vec<(usize, [usize; 2])>,
}

struct Bytecode {
    /// What it does, as HLSL.
    meaning: Vec<String>,
    lines: Vec<String>,
}

struct Pipeline {
    shaders: [usize; 2],
    desc: usize,
    sample_mask: u32,
    depth: Option<DepthState>,
}

fn component_type(scalar: Scalar) -> (&'static str, &'static str) {
    match scalar {
        Scalar::Float => ("float", "asfloat"),
        Scalar::Uint => ("uint", "asuint"),
        Scalar::Sint => ("int", "asint"),
    }
}

/// The initializer of a depth-stencil descriptor.
fn depth_desc(spelling: &Spelling, state: &DepthState) -> String {
    format!(
        "{{ {} }}",
        spelling.depth_fields(*state).map(|(name, value)| format!(".{name} = {value}")).join(", ")
    )
}

fn vertex_meaning(shader: &Shader) -> Vec<String> {
    let varyings = shader.declared_outputs().filter(|_| shader.source == ColourSource::Varying);
    let quad = if shader.join == Join::None { "" } else { " + QUAD" };
    let varyings = varyings.map(|(index, _)| {
        format!("nointerpolation uint4 COLOUR{index} = colours[addresses[{index}].x{quad}];")
    });
    let plain = "SV_Position = float4(SV_VertexID & 1 ? 1 : -1, SV_VertexID & 2 ? 1 : -1, 0, 1);".to_string();
    let [x, y] = Strip::CORNERS.map(|corners| format!("{corners:#x} >> SV_VertexID % 8 & 1 ? 1 : -1"));
    let mut lines = match shader.join {
        Join::None => vec![plain],
        Join::Instance => vec![plain, "nointerpolation uint QUAD = SV_InstanceID;".into()],
        Join::Primitive => {
            vec![
                format!("SV_Position = float4({x}, {y}, 0, 1);"),
                "nointerpolation uint QUAD = SV_VertexID / 8;".into(),
            ]
        }
    };
    lines.extend(varyings);
    lines
}

fn pixel_meaning(shader: &Shader) -> Vec<String> {
    let output = |(index, scalar): (usize, Scalar)| {
        let quad = if shader.passes_quad() { " + QUAD" } else { "" };
        let ((component, cast), sample) =
            (component_type(scalar), if shader.per_sample { "SV_SampleIndex" } else { "0" });
        let value = match shader.source {
            ColourSource::Constant => {
                format!("{component}4({})", text::values(shader.constants[index], scalar))
            }
            ColourSource::Varying => format!("{cast}(COLOUR{index})"),
            ColourSource::Buffer => {
                format!("{cast}(colours[dot(addresses[{index}], uint4(1, SV_Position.xy, {sample})){quad}])")
            }
        };
        let components = shader.components(index);
        format!(
            "{component}{components} SV_Target{index} = {value}{};",
            ["", ".x", ".xy", ".xyz", ""][components]
        )
    };
    let mut lines = Vec::from_iter(shader.declared_outputs().map(output));
    lines.extend(shader.discards.then(|| "if (asuint(SV_Target0.a) == 0) discard;".into()));
    lines.extend(shader.depth.map(|bits| format!("SV_Depth = {:?};", f32::from_bits(bits))));
    lines.extend(shader.coverage.map(|mask| format!("SV_Coverage = {mask:#x};")));
    lines.extend(shader.per_sample.then(|| "It takes SV_SampleIndex, and so runs for each sample.".into()));
    lines.extend(lines.is_empty().then(|| "A pixel shader with no output.".into()));
    lines
}

impl Tables {
    fn shader(&mut self, code: Vec<u8>, meaning: Vec<String>) -> usize {
        self.shaders.number(code, |code| {
            let words = Vec::from_iter(
                code.as_chunks().0.iter().map(|&word| format!("{:#010x},", u32::from_le_bytes(word))),
            );
            Bytecode { meaning, lines: words.chunks(WORDS_PER_LINE).map(|line| line.join(" ")).collect() }
        })
    }

    fn shaders(&mut self, shader: &Shader) -> [usize; 2] {
        [
            self.shader(dxbc::vertex(shader), vertex_meaning(shader)),
            self.shader(dxbc::pixel(shader), pixel_meaning(shader)),
        ]
    }

    fn desc(&mut self, desc: BlendDesc) -> usize {
        self.descs.number(desc, |&desc| desc)
    }

    fn pipeline(&mut self, key: PipelineKey) -> usize {
        let (shaders, desc) = (self.shaders(&key.shader), self.desc(key.blend));
        self.pipelines.number(key, |_| Pipeline {
            shaders,
            desc,
            sample_mask: key.sample_mask,
            depth: key.depth,
        })
    }

    fn add_fetches(&mut self, program: &Program) {
        for (slot, attachment) in program.bound_attachments().filter(|_| program.samples > 1) {
            let (scalar, plain) = (attachment.format.scalar(), Shader::default());
            let meaning = "SV_Target0 = asuint(target.Load(uint2(x / SAMPLES, y), x % SAMPLES)); // Reads every sample back.";
            let vertex = self.shader(dxbc::vertex(&plain), vertex_meaning(&plain));
            let pixel = self.shader(dxbc::fetch(scalar, program.samples), vec![meaning.into()]);
            self.fetches.push((slot, [vertex, pixel]));
        }
    }

    /// The lines of C for a program's commands. `set` gives those for state.
    fn lines<S: StateCommand>(
        &mut self,
        case: &Case,
        program: &Program,
        set: impl Fn(&mut Self, S) -> String,
    ) -> Vec<String> {
        let mut lines = Vec::new();
        let Ok(()) = direct3d::commands(case, program, |command| {
            lines.push(match command {
                Command::Label(call) => format!("// {}", call_name(call)),
                Command::Begin => "begin();".into(),
                Command::BreakPass => "break_pass();".into(),
                Command::NextCommandList => "next_command_list();".into(),
                Command::Set(state) => set(self, state),
                Command::SetViewport(area) => {
                    format!(
                        "set_viewport({}, {}, {}, {}, {:?}f);",
                        area.x,
                        area.y,
                        area.width,
                        area.height,
                        area.near()
                    )
                }
                Command::SetScissor(rect) => {
                    format!("set_scissor({}, {}, {}, {});", rect.x, rect.y, rect.width, rect.height)
                }
                Command::SetAddresses(all) => {
                    let used = all.iter().rposition(|address| *address != Default::default()).unwrap_or(0);
                    let rows = all[..=used]
                        .iter()
                        .map(|&address| format!("{{ {} }}", text::list::<u32>(bytemuck::cast(address))));
                    format!("set_addresses((const UINT[8][4]){{ {} }});", Vec::from_iter(rows).join(", "))
                }
                Command::Draw(strip) => format!("draw_strip({}, {});", strip.vertices, strip.instances),
            });
            Ok::<_, Infallible>(())
        });
        lines
    }

    fn set_in_11(&mut self, state: D3d11State) -> String {
        match state {
            D3d11State::Shaders(shader) => {
                let [vertex, pixel] = self.shaders(&shader);
                format!("set_shaders({vertex}, {pixel});")
            }
            D3d11State::Depth(state) => {
                let spelling = Spelling { api: Api::D3d11_1, is_cpp: false };
                format!("set_depth_state(&(D3D11_DEPTH_STENCIL_DESC){});", depth_desc(&spelling, &state))
            }
            D3d11State::Blend(desc, constant, mask) => {
                format!(
                    "set_blend_state(&descs[{}], (const FLOAT[]){{ {} }}, {mask:#x});",
                    self.desc(desc),
                    floats(&constant)
                )
            }
        }
    }

    fn set_in_12(&mut self, state: D3d12State) -> String {
        match state {
            D3d12State::Pipeline(key) => format!("set_pipeline({});", self.pipeline(key)),
            D3d12State::BlendFactor(constant) => {
                format!("set_blend_factor((const FLOAT[]){{ {} }});", floats(&constant))
            }
        }
    }
}

pub(super) fn export(subject: &ExportSubject, api: Api) -> Result<String, ExportError> {
    let mut tables = Tables {
        descs: Numbered::new(),
        shaders: Numbered::new(),
        pipelines: Numbered::new(),
        fetches: Vec::new(),
    };
    let (spelling, layout) = (Spelling { api, is_cpp: false }, TargetLayout::of(subject.case));
    if let Some((expected, observed)) = subject.answer() {
        let violations = creation::violations(subject.case);
        let draw = subject.case.draws.first().filter(|_| subject.case.check_shape().is_ok());
        tables.pipeline(PipelineKey::for_creation(draw.ok_or_else(|| violations.clone())?));
        let is_legal = violations.verdict() != Verdict::Invalid;
        if is_legal && api != Api::D3d12 {
            tables.descs.values.push(subject.case.draws[0].blend.normalized());
        }
        let mut notes = subject.introduction();
        notes.push(format!(
            "Expected: {expected}. Observed: {observed}. The state is only created, and never drawn with."
        ));
        let (header, job) = (text::comment("//", &notes), Job::Create { is_legal });
        return Ok(Source { subject, header, spelling, layout, tables, job }.to_string());
    }
    let case = validate::admit(subject.case.clone(), RuleSet::Direct3d)?;
    let mut capabilities = Cpu::new().capabilities().clone();
    capabilities.emulations.extend(direct3d::EMULATIONS);
    let repro = &Reproducer::new(subject, &case, &capabilities, direct3d::lower(&case, api, &capabilities)?);
    let lines = match api {
        Api::D3d12 => tables.lines(&case, &repro.program, Tables::set_in_12),
        _ => tables.lines(&case, &repro.program, Tables::set_in_11),
    };
    tables.add_fetches(&repro.program);
    Ok(Source { subject, header: repro.header("//"), spelling, layout, tables, job: Job::Draw(repro, lines) }
        .to_string())
}

impl Source<'_> {
    fn is_12(&self) -> bool {
        self.spelling.api == Api::D3d12
    }

    fn catches_crashes(&self) -> bool {
        if let Job::Draw(repro, _) = &self.job { repro.catches_crashes() } else { true }
    }

    fn hang_seconds(&self) -> Option<usize> {
        if let Job::Draw(repro, _) = &self.job {
            repro.hang_seconds()
        } else {
            Some(super::reproducer::HANG_SECONDS)
        }
    }

    fn any_entry(&self, test: fn(&RenderTargetBlendDesc) -> bool) -> bool {
        self.tables.descs.values.iter().flat_map(BlendDesc::entries_in_use).any(test)
    }

    fn needs_logic_ops(&self) -> bool {
        self.any_entry(|entry| entry.LogicOpEnable.get())
    }

    fn needs_alpha_factor(&self) -> bool {
        self.any_entry(|entry| {
            let factors = [entry.colour(), entry.alpha()].map(|equation| [equation.src, equation.dest]);
            entry.BlendEnable.get() && factors.as_flattened().iter().any(|factor| factor.is_d3d12_only())
        })
    }
}

fn is_default(entry: &RenderTargetBlendDesc) -> bool {
    *entry == RenderTargetBlendDesc::default()
}

fn clear_colour(target: &TargetView, colour: &Colour) -> String {
    floats(&Colour::from_floats(direct3d::clear_floats(target.format, *colour)))
}
