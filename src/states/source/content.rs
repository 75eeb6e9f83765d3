//! The state that a struct comes to.

use super::{
    layout::{ENTRY_FIELDS, Role},
    object::{Cell, Object},
};
use crate::{
    case::Api,
    desc::{BlendDesc, Bool, Enumeration, Raw, RenderTargetBlendDesc, TARGET_SLOTS, vulkan},
    format::Format,
    generate::Pipeline,
    states::Content,
};

impl Object {
    fn any(&self, test: fn(&Cell) -> bool) -> bool {
        if let Self::Scalar(cell) = self {
            test(cell)
        } else {
            self.parts().iter().any(|part| part.any(test))
        }
    }

    fn member(&self, field: &str) -> &Self {
        self.index_of(field).map_or(&Self::ZERO, |index| &self.parts()[index])
    }

    /// A scalar's value. One that Direct3D ignores need never have been set.
    fn word(&self, path: &str, if_ignored: Option<u32>) -> Result<u32, String> {
        match self {
            Self::Scalar(Cell::Known(number)) => Ok(*number as u32),
            Self::Scalar(Cell::Foreign(reason) | Cell::Unknown(reason)) => Err(format!("{path}: {reason}")),
            _ => if_ignored.ok_or_else(|| format!("{path} is never set")),
        }
    }

    fn flag(&self, field: &str) -> Result<Bool, String> {
        self.member(field).word(field, None).map(|word| Bool(word.cast_signed()))
    }

    /// An entry from its fields. In `D3D10_BLEND_DESC` some of them are arrays, of which `slot` is taken.
    fn entry(&self, path: &str, slot: usize, is_used: bool) -> Result<RenderTargetBlendDesc, String> {
        let defaults = RenderTargetBlendDesc::default().numbers();
        let word = |index: usize, is_used: bool| {
            let (name, default) = (ENTRY_FIELDS[index], defaults[index] as u32);
            let Some(member) = self.index_of(name).map(|index| &self.parts()[index]) else {
                return Ok(default);
            };
            member
                .parts()
                .get(slot)
                .unwrap_or(member)
                .word(&format!("{path}{name}"), (!is_used).then_some(default))
        };
        let (blends, has_logic_op) = (word(0, is_used)?, word(1, is_used)?);
        let of_equation = |index| word(index, is_used && blends != 0);
        Ok(RenderTargetBlendDesc {
            BlendEnable: Bool(blends.cast_signed()),
            LogicOpEnable: Bool(has_logic_op.cast_signed()),
            SrcBlend: Raw::new(of_equation(2)?),
            DestBlend: Raw::new(of_equation(3)?),
            BlendOp: Raw::new(of_equation(4)?),
            SrcBlendAlpha: Raw::new(of_equation(5)?),
            DestBlendAlpha: Raw::new(of_equation(6)?),
            BlendOpAlpha: Raw::new(of_equation(7)?),
            LogicOp: Raw::new(word(8, is_used && has_logic_op != 0)?),
            RenderTargetWriteMask: word(9, is_used)? as u8,
        })
    }

    fn vulkan_member<E: Enumeration>(
        &self,
        field: &str,
        members: &[E],
        is_used: bool,
    ) -> Result<Raw<E>, String> {
        let number = self.member(field).word(field, (!is_used).then_some(0))?;
        let member = members.get(number as usize).or(members.first().filter(|_| !is_used));
        member
            .map(|&member| member.into())
            .ok_or_else(|| format!("{field}: Vulkan has no such number as {number}"))
    }

    fn vulkan_entry(&self) -> Result<RenderTargetBlendDesc, String> {
        let blends = self.flag("blendEnable")?;
        let factor = |field| self.vulkan_member(field, &vulkan::FACTORS, blends.get());
        let op = |field| self.vulkan_member(field, &vulkan::BLEND_OPS, blends.get());
        Ok(RenderTargetBlendDesc {
            BlendEnable: blends,
            SrcBlend: factor("srcColorBlendFactor")?,
            DestBlend: factor("dstColorBlendFactor")?,
            BlendOp: op("colorBlendOp")?,
            SrcBlendAlpha: factor("srcAlphaBlendFactor")?,
            DestBlendAlpha: factor("dstAlphaBlendFactor")?,
            BlendOpAlpha: op("alphaBlendOp")?,
            RenderTargetWriteMask: self.member("colorWriteMask").word("colorWriteMask", None)?.min(255) as u8,
            ..RenderTargetBlendDesc::default()
        })
    }

    fn descriptor(&self) -> Result<BlendDesc, String> {
        let mut desc = BlendDesc {
            AlphaToCoverageEnable: self.flag("AlphaToCoverageEnable")?,
            IndependentBlendEnable: self.flag("IndependentBlendEnable")?,
            ..BlendDesc::default()
        };
        for (slot, entry) in self.member("RenderTarget").parts().iter().enumerate() {
            let is_used = desc.entry_index(slot) == slot;
            desc.RenderTarget[slot] = entry.entry(&format!("RenderTarget[{slot}]."), 0, is_used)?;
        }
        Ok(desc)
    }

    /// A pipeline's formats and samples are often chosen at run time. They are then left open, like a bare
    /// descriptor's. Zero samples mean that they are yet to be filled in.
    fn pipeline(&self) -> Result<Pipeline, String> {
        let known = |object: &Self| object.number().map(|number| number as u32);
        let format = |object| {
            known(object).and_then(|it| if it == 0 { Some(None) } else { Format::from_number(it).map(Some) })
        };
        let bare = Pipeline::of(self.member("BlendState").descriptor()?, Some(Api::D3d12));
        let formats: Option<Vec<_>> = self.member("RTVFormats").parts().iter().map(format).collect();
        let Some(mut formats) = formats.filter(|formats| formats.iter().any(Option::is_some)) else {
            return Ok(bare);
        };
        formats.truncate(formats.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        Ok(Pipeline {
            formats: Some(formats),
            num_render_targets: known(self.member("NumRenderTargets")),
            samples: known(self.member("SampleDesc").member("Count")).filter(|&count| count > 0),
            sample_mask: known(self.member("SampleMask")),
            ..bare
        })
    }

    /// The state that a struct holds, if this file has put one there. Zeros alone are one only if `is_certain`.
    pub fn content(&self, is_certain: bool) -> Option<Content> {
        let Self::Struct(layout, _) = self else { return None };
        let blending = if self.is_pipeline() { self.member("BlendState") } else { self };
        let is_written =
            blending.any(|cell| !matches!(cell, Cell::Known(0) | Cell::Unset | Cell::Foreign(_)));
        if !is_written && (!is_certain || blending.any(|cell| !matches!(cell, Cell::Known(_)))) {
            return None;
        }
        let pipeline = match layout.role {
            Role::Entry(api) => {
                self.entry("", 0, true).map(|it| Pipeline::of(BlendDesc::shared(it), Some(api)))
            }
            Role::VulkanEntry => self.vulkan_entry().map(|it| Pipeline::of(BlendDesc::shared(it), None)),
            Role::Descriptor(api) => self.descriptor().map(|desc| Pipeline::of(desc, Some(api))),
            Role::SharedEquation => (0..TARGET_SLOTS)
                .map(|slot| self.entry("", slot, true))
                .collect::<Result<Vec<_>, _>>()
                .and_then(|entries| {
                    let coverage = self.flag("AlphaToCoverageEnable")?;
                    let desc =
                        BlendDesc { AlphaToCoverageEnable: coverage, ..BlendDesc::of_entries(&entries) };
                    Ok(Pipeline::of(desc, Some(Api::D3d11_0)))
                }),
            Role::Pipeline => self.pipeline(),
            Role::Samples => return None,
        };
        Some(pipeline.map_or_else(Content::Unreadable, |pipeline| Content::Pipeline(Box::new(pipeline))))
    }
}
