//! A case in JSON. What goes beyond the one-pixel form is left out while it holds its default.

use super::{
    FormatVersion, Number, ReadError,
    colours::{Colours, OutputJson, Rgba},
    fields::Loose,
    spelling::{DepthFormat, Spelled},
    through_wire_type,
};
use crate::{
    case::{
        Api, Boundary, Case, Colour, ColourSource, DepthState, DepthTest, Draw, DynamicState, FeatureLevel,
        Join, Rect, Start, Target,
    },
    desc::{BlendDesc, Bool, TARGET_SLOTS},
    format::{Format, Scalar, Texel},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A test case: targets with starting contents, then draws.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    format_version: Option<FormatVersion>,
    /// Whose validation applies. By default `d3d12`, or `d3d11.0` below feature level 11_0.
    api: Option<Spelled<Api>>,
    /// By default the highest.
    #[serde(skip_serializing_if = "Option::is_none")]
    feature_level: Option<Spelled<FeatureLevel>>,
    /// Direct3D 12's `NumRenderTargets`. By default the length of `targets`.
    #[serde(skip_serializing_if = "Option::is_none")]
    num_render_targets: Option<Spelled<u32>>,
    /// Samples per pixel. By default 1.
    samples: Option<Spelled<u32>>,
    /// In pixels. By default 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    width: Option<Spelled<u32>>,
    /// In pixels. By default 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    height: Option<Spelled<u32>>,
    /// The render-target slots; `null` is unbound.
    targets: Vec<Option<Loose<TargetJson>>>,
    /// The depth target. By default there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    depth: Option<Loose<DepthJson>>,
    /// The draws, in order.
    draws: Vec<Loose<DrawJson>>,
}

/// A render target and what it holds before the first draw.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Target")]
struct TargetJson {
    /// A DXGI format. `UNKNOWN` leaves the slot unbound.
    format: Spelled<Option<Format>>,
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    start: Spelled<Start>,
    /// Stored codes, or numbers for float formats: one colour, or one for each pixel. By default zeros.
    dest: Option<Spelled<Colours>>,
}

/// A depth target, which is cleared before the first draw.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "DepthTarget")]
struct DepthJson {
    format: Spelled<DepthFormat>,
    /// A number for D32_FLOAT, and a stored code for D16_UNORM. By default the highest.
    dest: Option<Number>,
}

/// One draw of a rectangle.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Draw")]
struct DrawJson {
    /// By default Direct3D's default state.
    blend: Option<BlendDesc>,
    /// The blend constant. By default ones.
    blend_factor: Option<Spelled<Rgba>>,
    /// By default every sample.
    sample_mask: Option<Spelled<u32>>,
    /// `SV_Target0` and up; `null` is an output that the shader does not declare.
    #[serde(default)]
    outputs: Vec<Option<Spelled<OutputJson>>>,
    /// x, y, width and height. By default the whole target.
    #[serde(skip_serializing_if = "Option::is_none")]
    rect: Option<[Spelled<u32>; 4]>,
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    source: Spelled<ColourSource>,
    /// The `SV_Coverage` that the shader exports. By default it exports none.
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<Spelled<u32>>,
    /// Whether the shader runs once for each sample.
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    per_sample: Spelled<Bool>,
    /// Whether a scissor, and not the viewport, confines the draw to its rectangle.
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    scissor: Spelled<Bool>,
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    boundary: Spelled<Boundary>,
    /// The state that is set by commands and not baked into pipelines; `true` is all of it.
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    dynamic: Spelled<DynamicState>,
    /// Whether the call that makes the draw before makes this one too. They must differ only in their colours.
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    joins: Spelled<Join>,
    /// Whether the shader discards where the alpha of output 0 is 0.
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    discard: Spelled<Bool>,
    /// The draw's depth, from 0 to 1. By default 0.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    depth: Option<Number>,
    /// By default `less` if there is a depth target.
    #[serde(skip_serializing_if = "Option::is_none")]
    depth_test: Option<Spelled<DepthTest>>,
    /// By default true if there is a depth target.
    #[serde(skip_serializing_if = "Option::is_none")]
    depth_write: Option<Spelled<Bool>>,
    /// Whether the shader exports the depth.
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    depth_export: Spelled<Bool>,
    /// Vulkan's `alphaToOneEnable`.
    #[serde(default, skip_serializing_if = "Spelled::is_default")]
    alpha_to_one: Spelled<Bool>,
    /// Vulkan's `pColorWriteEnables`, by slot. Slots that are left out are enabled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    color_write_enable: Vec<Spelled<Bool>>,
}

impl CaseJson {
    pub fn versioned(self) -> Self {
        Self { format_version: Some(FormatVersion), ..self }
    }
}

impl From<&Case> for CaseJson {
    fn from(case: &Case) -> Self {
        let side = |length: u32| (length != 1).then_some(Spelled(length));
        Self {
            format_version: None,
            api: Some(Spelled(case.api)),
            feature_level: case.feature_level.map(Spelled),
            num_render_targets: case.num_render_targets.map(Spelled),
            samples: Some(Spelled(case.samples)),
            width: side(case.width),
            height: side(case.height),
            targets: case.targets.iter().map(|slot| slot.as_ref().map(TargetJson::of).map(Loose)).collect(),
            depth: case.depth.as_ref().map(DepthJson::of).map(Loose),
            draws: case.draws.iter().map(|draw| Loose(DrawJson::of(draw, case))).collect(),
        }
    }
}

impl TryFrom<CaseJson> for Case {
    type Error = ReadError;

    fn try_from(json: CaseJson) -> Result<Self, ReadError> {
        let or_one = |count: Option<Spelled<u32>>| count.map_or(1, |count| count.0);
        let feature_level = json.feature_level.map(|level| level.0);
        let mut case = Case {
            api: json.api.map_or(Api::default_at(feature_level), |api| api.0),
            feature_level,
            num_render_targets: json.num_render_targets.map(|count| count.0),
            samples: or_one(json.samples),
            depth: json.depth.map(|depth| depth.0.target()).transpose()?,
            ..Case::sized(or_one(json.width), or_one(json.height))
        };
        for (slot, target) in json.targets.into_iter().enumerate() {
            case.targets.push(target.map_or(Ok(None), |target| target.0.target(slot))?);
        }
        for (index, Loose(draw)) in json.draws.into_iter().enumerate() {
            case.draws.push(draw.draw(index, &case)?);
        }
        case.check_shape().map_err(|error| ReadError(error.to_string()))?;
        Ok(case)
    }
}

impl TargetJson {
    fn of(target: &Target) -> Self {
        Self {
            format: Spelled(Some(target.format)),
            start: Spelled(target.start),
            dest: Some(Spelled(Colours::of_texels(&target.dest, target.format))),
        }
    }

    fn target(self, slot: usize) -> Result<Option<Target>, ReadError> {
        let Some(format) = self.format.0 else { return Ok(None) };
        let dest = self.dest.map_or(Ok(vec![Texel::default()]), |dest| dest.0.texels(format));
        let dest = dest.map_err(|error| error.at(format_args!("targets[{slot}].dest")))?;
        Ok(Some(Target { format, start: self.start.0, dest }))
    }
}

impl DepthJson {
    fn of(target: &Target) -> Self {
        let stored = target.format.encodings()[0].map(|encoding| encoding.number(target.dest_at(0).0[0]));
        Self { format: Spelled(DepthFormat(target.format)), dest: stored.map(Number) }
    }

    fn target(self) -> Result<Target, ReadError> {
        let DepthFormat(format) = self.format.0;
        let depth = match (format, self.dest) {
            (_, None) => 1.0,
            (Format::D16Unorm, Some(Number(code))) if f64::from(code as u16) == code => {
                code / f64::from(u16::MAX)
            }
            (Format::D16Unorm, Some(Number(code))) => {
                return Err(ReadError::expected("an integer code from 0 to 65535", code).at("depth.dest"));
            }
            (_, Some(Number(depth))) => depth,
        };
        Ok(Target::of_depth(format, depth))
    }
}

fn format_at(case: &Case, slot: usize) -> Option<Format> {
    Some(case.targets.get(slot)?.as_ref()?.format)
}

impl DrawJson {
    fn of(draw: &Draw, case: &Case) -> Self {
        let Rect { x, y, width, height } = draw.rect;
        let depth = (case.depth.is_some() || draw.depth != DepthState::OFF).then_some(draw.depth);
        let enables = 0..TARGET_SLOTS as u32 - draw.write_enables.leading_ones();
        let outputs = draw.outputs.iter().enumerate().map(|(slot, output)| {
            output.as_ref().map(|output| Spelled(OutputJson::of(output, format_at(case, slot))))
        });
        Self {
            blend: Some(draw.blend),
            blend_factor: Some(Spelled(Rgba::of(draw.blend_factor, Scalar::Float))),
            sample_mask: Some(Spelled(draw.sample_mask)),
            outputs: outputs.collect(),
            rect: (draw.rect != case.area()).then(|| [x, y, width, height].map(Spelled)),
            source: Spelled(draw.source),
            coverage: draw.coverage.map(Spelled),
            per_sample: Spelled(draw.per_sample.into()),
            scissor: Spelled(draw.scissor.into()),
            boundary: Spelled(draw.boundary),
            dynamic: Spelled(draw.dynamic),
            joins: Spelled(draw.joins),
            discard: Spelled(draw.discard.into()),
            depth: depth.map(|depth| Number(depth.value().into())),
            depth_test: depth.map(|depth| Spelled(depth.test)),
            depth_write: depth.map(|depth| Spelled(depth.write.into())),
            depth_export: Spelled(draw.depth.export.into()),
            alpha_to_one: Spelled(draw.alpha_to_one.into()),
            color_write_enable: enables
                .map(|slot| Spelled((draw.write_enables >> slot & 1 == 1).into()))
                .collect(),
        }
    }

    fn draw(self, index: usize, case: &Case) -> Result<Draw, ReadError> {
        let outputs = self.outputs.iter().enumerate().map(|(slot, output)| {
            let output = output.as_ref().map(|output| output.0.output(format_at(case, slot))).transpose();
            output.map_err(|error| error.at(format_args!("draws[{index}].outputs[{slot}]")))
        });
        let blend_factor = self.blend_factor.map_or(Ok(Colour::ONES), |rgba| rgba.0.colour(Scalar::Float));
        let rect = self.rect.map(|rect| rect.map(|number| number.0));
        let depth = if case.depth.is_some() { DepthState::LESS } else { DepthState::OFF };
        if self.color_write_enable.len() > TARGET_SLOTS {
            let error = ReadError::expected("at most 8 slots", self.color_write_enable.len());
            return Err(error.at(format_args!("draws[{index}].color_write_enable")));
        }
        let enables = self.color_write_enable.iter();
        Ok(Draw {
            blend: self.blend.unwrap_or_default(),
            blend_factor: blend_factor
                .map_err(|error| error.at(format_args!("draws[{index}].blend_factor")))?,
            sample_mask: self.sample_mask.map_or(u32::MAX, |mask| mask.0),
            outputs: outputs.collect::<Result<_, _>>()?,
            source: self.source.0,
            coverage: self.coverage.map(|mask| mask.0),
            per_sample: self.per_sample.0.get(),
            scissor: self.scissor.0.get(),
            rect: rect.map_or(case.area(), |[x, y, width, height]| Rect { x, y, width, height }),
            boundary: self.boundary.0,
            dynamic: self.dynamic.0,
            joins: self.joins.0,
            discard: self.discard.0.get(),
            depth: DepthState {
                test: self.depth_test.map_or(depth.test, |test| test.0),
                write: self.depth_write.map_or(depth.write, |write| write.0.get()),
                bits: self.depth.map_or(depth.bits, |depth| Scalar::Float.word(depth.0)),
                export: self.depth_export.0.get(),
            },
            alpha_to_one: self.alpha_to_one.0.get(),
            write_enables: enables.rfold(u8::MAX, |bits, enable| bits << 1 | u8::from(enable.0.get())),
        })
    }
}

through_wire_type!(Case, CaseJson);
