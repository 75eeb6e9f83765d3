//! Cases for a user's own states. Whatever a state leaves open is supplied, differently in each round.

use super::{
    Aim, CaseFeature, Flavour,
    cases::{FAMILIES, fill_uploads, paint},
};
use crate::{
    case::{Api, Case, Colour, Draw, DynamicState, Output, Target},
    desc::{BlendDesc, RenderTargetBlendDesc},
    format::{Format, Scalar, Texel},
};
use fastrand::Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A blend state, and as much of the pipeline around it as a file says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Pipeline {
    /// The Direct3D that it is written for, if that shows.
    pub api: Option<Api>,
    /// The descriptor.
    pub blend: BlendDesc,
    /// Each slot's format; `null` is unbound.
    pub formats: Option<Vec<Option<Format>>>,
    /// Direct3D 12's `NumRenderTargets`.
    pub num_render_targets: Option<u32>,
    /// Samples per pixel.
    pub samples: Option<u32>,
    /// The samples that may be written.
    pub sample_mask: Option<u32>,
    /// The bits of the blend constant.
    pub blend_factor: Option<[u32; 4]>,
    /// Whether the shader runs once for each sample.
    pub per_sample: bool,
    /// Vulkan's `alphaToOneEnable`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub alpha_to_one: bool,
    /// The state that is set by commands.
    #[schemars(with = "String")]
    pub dynamic: DynamicState,
}

impl Pipeline {
    /// A descriptor by itself.
    pub fn of(blend: BlendDesc, api: Option<Api>) -> Self {
        Self { api, blend, ..Self::default() }
    }

    /// One pixel of zeros, drawn to these formats by a shader that writes every target.
    pub fn blank_case(&self, formats: &[Option<Format>]) -> Case {
        let mut case = Case {
            api: self.api.unwrap_or_default(),
            num_render_targets: self.num_render_targets,
            samples: self.samples.unwrap_or(1),
            targets: formats.iter().map(|&format| Some(Target::filled(format?, Texel::default()))).collect(),
            ..Case::sized(1, 1)
        };
        let mut draw = Draw {
            sample_mask: self.sample_mask.unwrap_or(u32::MAX),
            per_sample: self.per_sample,
            alpha_to_one: self.alpha_to_one,
            dynamic: self.dynamic,
            ..Draw::new(self.blend, Vec::new(), case.area())
        };
        let blank = |scalar| Some(Output::uniform(scalar, Colour::default()));
        let is_dual_source = self.blend.RenderTarget[0].is_dual_source();
        if is_dual_source || self.blend.AlphaToCoverageEnable.get() {
            draw.set_output(0, blank(Scalar::Float));
        }
        for (slot, target) in case.bound_targets().filter(|&(slot, _)| slot == 0 || !is_dual_source) {
            draw.set_output(slot, blank(target.format.scalar()));
        }
        draw.supply_second_source();
        case.draws.push(draw);
        case
    }

    /// Formats that suit the entries, taking turns from round to round.
    fn supply_formats(&self, aim: &Aim, round: u64) -> Vec<Option<Format>> {
        let is_set = |entry: &RenderTargetBlendDesc| {
            entry.RenderTargetWriteMask != 0 && *entry != RenderTargetBlendDesc::default()
        };
        let in_use = self.blend.entries_in_use().iter().rposition(is_set).unwrap_or(0) + 1;
        let count = match aim.has(CaseFeature::SeveralTargets) {
            _ if self.blend.RenderTarget[0].is_dual_source() => 1,
            is_asked => in_use.max(1 + usize::from(is_asked)),
        };
        let format = |slot: usize| {
            let entry = self.blend.entry(slot);
            let family = match () {
                () if entry.LogicOpEnable.get() && !entry.BlendEnable.get() => &FAMILIES[1],
                () if entry.BlendEnable.get() || self.blend.AlphaToCoverageEnable.get() => &FAMILIES[0],
                () => &FAMILIES[2],
            };
            let named =
                Vec::from_iter(aim.formats().iter().copied().filter(|format| family.contains(format)));
            let formats = if named.is_empty() { family } else { &named };
            // A short run gets to the usual formats first.
            let usual = formats.iter().position(|format| *format >= Format::R8G8B8A8Unorm).unwrap_or(0);
            Some(formats[((round + (usual + slot) as u64) % formats.len() as u64) as usize])
        };
        (0..count).map(format).collect()
    }

    fn case(&self, aim: &Aim, round: u64, rng: &mut Rng) -> Case {
        let formats = self.formats.clone().unwrap_or_else(|| self.supply_formats(aim, round));
        let mut case = Case { width: 8, height: 4, ..self.blank_case(&formats) };
        // Alpha-to-coverage is meant for several samples. A prime keeps the turn apart from the formats'.
        let is_multisampled =
            aim.has(CaseFeature::Multisample) || self.blend.AlphaToCoverageEnable.get() != (round % 11 == 10);
        case.samples = self.samples.unwrap_or(if is_multisampled { 4 } else { 1 });
        let mut draw = Draw { rect: case.area(), ..case.draws.remove(0) };
        let format = formats.iter().flatten().find(|format| format.is_blendable());
        let supplied = Flavour::pick(rng).colour(rng, *format.unwrap_or(&Format::R8G8B8A8Unorm));
        draw.blend_factor = self.blend_factor.map_or(supplied, Colour);
        if aim.has(CaseFeature::DynamicState) && self.formats.is_none() {
            draw.dynamic = DynamicState::all();
        }
        paint(&case, &mut draw, rng);
        case.draws.push(draw);
        fill_uploads(&mut case, rng);
        case
    }
}

/// What a file gives to draw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// A whole case, which is drawn once, as it is.
    Case(Case),
    /// A state, which is drawn with new pixels each time.
    Pipeline(Box<Pipeline>),
}

impl Subject {
    /// Its case in a round. All that follow from one round share their targets.
    pub fn case(&self, aim: &Aim, round: u64, seed: u64) -> Case {
        match self {
            Self::Case(case) => case.clone(),
            Self::Pipeline(pipeline) => pipeline.case(aim, round, &mut Rng::with_seed(seed)),
        }
    }
}

/// One of a user's own states.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OwnState {
    /// Its name and its place in its file, which no other state has.
    pub name: String,
    /// The state.
    #[serde(flatten)]
    pub subject: Subject,
}
