//! The commands that draw a program on Direct3D 11 and 12, which differ only in how they set state.

use crate::{
    case::{Boundary, Case, Colour, ColourSource, DepthState, DepthTest, Draw, Rect, Start},
    desc::{BlendDesc, TARGET_SLOTS},
    lower::{Address, DrawCall, Program, Shader, Strip, Viewport},
};

/// One thing to record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command<'a, S> {
    /// Records nothing, but says that this call's commands follow.
    Label(&'a DrawCall),
    /// Binds the targets, and sets what no draw changes.
    Begin,
    /// Makes the runtime end its render pass, and binds the targets again. State outlasts it.
    BreakPass,
    /// Submits what has been recorded, and starts a command list that has no state.
    NextCommandList,
    /// Sets some of a draw's shaders and blend state.
    Set(S),
    /// Sets the viewport.
    SetViewport(Viewport),
    /// Sets the scissor.
    SetScissor(Rect),
    /// Puts the outputs' addresses in the shaders' constants.
    SetAddresses(&'a [Address; TARGET_SLOTS]),
    /// Draws.
    Draw(Strip),
}

/// What a Direct3D 12 pipeline holds besides its targets' formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PipelineKey {
    /// The shaders.
    pub shader: Shader,
    /// The descriptor, as the case has it.
    pub blend: BlendDesc,
    /// The sample mask.
    pub sample_mask: u32,
    /// The depth state, if there is a depth target.
    pub depth: Option<DepthState>,
}

/// A test as a `D3D11_COMPARISON_FUNC` or a `D3D12_COMPARISON_FUNC`.
pub fn comparison(test: DepthTest) -> i32 {
    match test {
        DepthTest::Off | DepthTest::Less => 2,
        DepthTest::LessEqual => 4,
        DepthTest::Greater => 5,
        DepthTest::Always => 8,
    }
}

impl PipelineKey {
    /// The pipeline of a draw that need not be valid. Its shader outputs zeros.
    pub fn for_creation(draw: &Draw) -> Self {
        let shader = Shader {
            outputs: std::array::from_fn(|index| Some(draw.output(index)?.scalar)),
            missing: std::array::from_fn(|index| {
                draw.output(index).map_or(0, |output| 4 - output.components)
            }),
            source: ColourSource::Constant,
            ..Shader::default()
        };
        Self { shader, blend: draw.blend, sample_mask: draw.sample_mask, depth: None }
    }

    fn of(case: &Case, call: &DrawCall) -> Self {
        let blend = call.draw.map_or_else(|| filling_desc(case), |draw| case.draws[draw].blend);
        let depth = case.depth.is_some().then(|| call.state.depth.of_pipeline());
        Self { shader: call.shader, blend, sample_mask: call.state.sample_mask, depth }
    }
}

/// The descriptor of the draw that fills multisampled targets, and leaves cleared ones alone.
fn filling_desc(case: &Case) -> BlendDesc {
    let mut desc = BlendDesc::default();
    for (slot, _) in case.bound_targets().filter(|(_, target)| target.start == Start::Clear) {
        (desc.IndependentBlendEnable, desc.RenderTarget[slot].RenderTargetWriteMask) = (true.into(), 0);
    }
    desc
}

/// How one version of Direct3D sets shaders and blend state.
pub trait StateCommand: Copy + PartialEq {
    /// After how many changes of state the work must be submitted.
    const MOST_CHANGES: usize;

    /// The commands that set all of a draw's state.
    fn setting(key: PipelineKey, blend_factor: Colour) -> [Option<Self>; 3];
}

/// Direct3D 11's commands for state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum D3d11State {
    /// `VSSetShader` and `PSSetShader`.
    Shaders(Shader),
    /// `CreateBlendState1` and `OMSetBlendState`, with the blend constant and the sample mask. The state is then
    /// released.
    Blend(BlendDesc, Colour, u32),
    /// `CreateDepthStencilState` and `OMSetDepthStencilState`.
    Depth(DepthState),
}

impl StateCommand for D3d11State {
    /// A device holds at most 4096 blend states, and a released one lives until its work is submitted.
    const MOST_CHANGES: usize = 2048;

    fn setting(key: PipelineKey, blend_factor: Colour) -> [Option<Self>; 3] {
        [
            Some(Self::Shaders(key.shader)),
            Some(Self::Blend(key.blend, blend_factor, key.sample_mask)),
            key.depth.map(Self::Depth),
        ]
    }
}

/// Direct3D 12's commands for state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "boxing the key would allocate for each draw")]
pub enum D3d12State {
    /// `SetPipelineState`.
    Pipeline(PipelineKey),
    /// `OMSetBlendFactor`.
    BlendFactor(Colour),
}

impl StateCommand for D3d12State {
    const MOST_CHANGES: usize = usize::MAX;

    fn setting(key: PipelineKey, blend_factor: Colour) -> [Option<Self>; 3] {
        [Some(Self::Pipeline(key)), Some(Self::BlendFactor(blend_factor)), None]
    }
}

/// Hands `record` each command that draws a case's program, until it fails.
///
/// They lie between the uploads and clears, and the readback. State is set only when it changes, since that is
/// when a runtime can leave it stale.
pub fn commands<'a, S: StateCommand, E>(
    case: &Case,
    program: &'a Program,
    mut record: impl FnMut(Command<'a, S>) -> Result<(), E>,
) -> Result<(), E> {
    let (mut held, mut changes) = ([None; 6], 0);
    record(Command::Begin)?;
    for call in &program.calls {
        record(Command::Label(call))?;
        if call.boundary == Boundary::CommandBuffer || changes >= S::MOST_CHANGES {
            (held, changes) = ([None; 6], 0);
            record(Command::NextCommandList)?;
            record(Command::Begin)?;
        } else if call.boundary == Boundary::Pass {
            record(Command::BreakPass)?;
        }
        let blend_factor = call.draw.map_or(Colour::ONES, |draw| case.draws[draw].blend_factor);
        let [first, second, third] =
            S::setting(PipelineKey::of(case, call), blend_factor).map(|it| it.map(Command::Set));
        let wanted = [
            first,
            second,
            third,
            Some(Command::SetViewport(call.viewport)),
            Some(Command::SetScissor(call.scissor)),
            (call.shader.source != ColourSource::Constant).then_some(Command::SetAddresses(&call.addresses)),
        ];
        for (held, wanted) in held.iter_mut().zip(wanted) {
            if let Some(command) = wanted.filter(|_| *held != wanted) {
                changes += usize::from(matches!(command, Command::Set(_)));
                *held = wanted;
                record(command)?;
            }
        }
        record(Command::Draw(call.strip))?;
    }
    Ok(())
}
