//! Pure conversions to Vulkan's values. Its numbers differ from Direct3D's, so nothing is cast.

use crate::{
    case::{DepthState, DepthTest, DynamicState},
    desc::{BlendOp, Factor, LogicOp},
    format::{Format, FormatClass},
    lower::vulkan::RareState,
    validate::TargetState,
};
use ash::vk;

/// The Vulkan format with the same layout in memory, if there is one.
pub(crate) fn format(format: Format) -> Option<vk::Format> {
    use {Format::*, vk::Format as Vk};
    Some(match format {
        R32G32B32A32Float => Vk::R32G32B32A32_SFLOAT,
        R32G32B32A32Uint => Vk::R32G32B32A32_UINT,
        R32G32B32A32Sint => Vk::R32G32B32A32_SINT,
        R32G32B32Float => Vk::R32G32B32_SFLOAT,
        R32G32B32Uint => Vk::R32G32B32_UINT,
        R32G32B32Sint => Vk::R32G32B32_SINT,
        R16G16B16A16Float => Vk::R16G16B16A16_SFLOAT,
        R16G16B16A16Unorm => Vk::R16G16B16A16_UNORM,
        R16G16B16A16Uint => Vk::R16G16B16A16_UINT,
        R16G16B16A16Snorm => Vk::R16G16B16A16_SNORM,
        R16G16B16A16Sint => Vk::R16G16B16A16_SINT,
        R32G32Float => Vk::R32G32_SFLOAT,
        R32G32Uint => Vk::R32G32_UINT,
        R32G32Sint => Vk::R32G32_SINT,
        R10G10B10A2Unorm => Vk::A2B10G10R10_UNORM_PACK32,
        R10G10B10A2Uint => Vk::A2B10G10R10_UINT_PACK32,
        R11G11B10Float => Vk::B10G11R11_UFLOAT_PACK32,
        R8G8B8A8Unorm => Vk::R8G8B8A8_UNORM,
        R8G8B8A8UnormSrgb => Vk::R8G8B8A8_SRGB,
        R8G8B8A8Uint => Vk::R8G8B8A8_UINT,
        R8G8B8A8Snorm => Vk::R8G8B8A8_SNORM,
        R8G8B8A8Sint => Vk::R8G8B8A8_SINT,
        R16G16Float => Vk::R16G16_SFLOAT,
        R16G16Unorm => Vk::R16G16_UNORM,
        R16G16Uint => Vk::R16G16_UINT,
        R16G16Snorm => Vk::R16G16_SNORM,
        R16G16Sint => Vk::R16G16_SINT,
        R32Float => Vk::R32_SFLOAT,
        R32Uint => Vk::R32_UINT,
        R32Sint => Vk::R32_SINT,
        R8G8Unorm => Vk::R8G8_UNORM,
        R8G8Uint => Vk::R8G8_UINT,
        R8G8Snorm => Vk::R8G8_SNORM,
        R8G8Sint => Vk::R8G8_SINT,
        R16Float => Vk::R16_SFLOAT,
        R16Unorm => Vk::R16_UNORM,
        R16Uint => Vk::R16_UINT,
        R16Snorm => Vk::R16_SNORM,
        R16Sint => Vk::R16_SINT,
        R8Unorm => Vk::R8_UNORM,
        R8Uint => Vk::R8_UINT,
        R8Snorm => Vk::R8_SNORM,
        R8Sint => Vk::R8_SINT,
        A8Unorm => Vk::A8_UNORM_KHR,
        B5G6R5Unorm => Vk::R5G6B5_UNORM_PACK16,
        B5G5R5A1Unorm => Vk::A1R5G5B5_UNORM_PACK16,
        B8G8R8A8Unorm => Vk::B8G8R8A8_UNORM,
        B8G8R8A8UnormSrgb => Vk::B8G8R8A8_SRGB,
        B4G4R4A4Unorm => Vk::A4R4G4B4_UNORM_PACK16,
        D32Float => Vk::D32_SFLOAT,
        D16Unorm => Vk::D16_UNORM,
        B8G8R8X8Unorm | B8G8R8X8UnormSrgb | R9G9B9E5Sharedexp => return None,
    })
}

pub(crate) fn factor(factor: Factor) -> vk::BlendFactor {
    use vk::BlendFactor as Vk;
    match factor {
        Factor::Zero => Vk::ZERO,
        Factor::One => Vk::ONE,
        Factor::SrcColor => Vk::SRC_COLOR,
        Factor::InvSrcColor => Vk::ONE_MINUS_SRC_COLOR,
        Factor::SrcAlpha => Vk::SRC_ALPHA,
        Factor::InvSrcAlpha => Vk::ONE_MINUS_SRC_ALPHA,
        Factor::DestAlpha => Vk::DST_ALPHA,
        Factor::InvDestAlpha => Vk::ONE_MINUS_DST_ALPHA,
        Factor::DestColor => Vk::DST_COLOR,
        Factor::InvDestColor => Vk::ONE_MINUS_DST_COLOR,
        Factor::SrcAlphaSat => Vk::SRC_ALPHA_SATURATE,
        Factor::BlendFactor => Vk::CONSTANT_COLOR,
        Factor::InvBlendFactor => Vk::ONE_MINUS_CONSTANT_COLOR,
        Factor::Src1Color => Vk::SRC1_COLOR,
        Factor::InvSrc1Color => Vk::ONE_MINUS_SRC1_COLOR,
        Factor::Src1Alpha => Vk::SRC1_ALPHA,
        Factor::InvSrc1Alpha => Vk::ONE_MINUS_SRC1_ALPHA,
        Factor::AlphaFactor => Vk::CONSTANT_ALPHA,
        Factor::InvAlphaFactor => Vk::ONE_MINUS_CONSTANT_ALPHA,
    }
}

pub(crate) fn blend_op(op: BlendOp) -> vk::BlendOp {
    match op {
        BlendOp::Add => vk::BlendOp::ADD,
        BlendOp::Subtract => vk::BlendOp::SUBTRACT,
        BlendOp::RevSubtract => vk::BlendOp::REVERSE_SUBTRACT,
        BlendOp::Min => vk::BlendOp::MIN,
        BlendOp::Max => vk::BlendOp::MAX,
    }
}

pub(crate) fn logic_op(op: LogicOp) -> vk::LogicOp {
    use vk::LogicOp as Vk;
    match op {
        LogicOp::Clear => Vk::CLEAR,
        LogicOp::Set => Vk::SET,
        LogicOp::Copy => Vk::COPY,
        LogicOp::CopyInverted => Vk::COPY_INVERTED,
        LogicOp::Noop => Vk::NO_OP,
        LogicOp::Invert => Vk::INVERT,
        LogicOp::And => Vk::AND,
        LogicOp::Nand => Vk::NAND,
        LogicOp::Or => Vk::OR,
        LogicOp::Nor => Vk::NOR,
        LogicOp::Xor => Vk::XOR,
        LogicOp::Equiv => Vk::EQUIVALENT,
        LogicOp::AndReverse => Vk::AND_REVERSE,
        LogicOp::AndInverted => Vk::AND_INVERTED,
        LogicOp::OrReverse => Vk::OR_REVERSE,
        LogicOp::OrInverted => Vk::OR_INVERTED,
    }
}

/// The two APIs give the channels the same bits.
pub(crate) fn write_mask(target: &TargetState) -> vk::ColorComponentFlags {
    vk::ColorComponentFlags::from_raw(target.write_mask.into())
}

/// A sample count's bit is the count itself.
pub(crate) fn samples(count: u32) -> vk::SampleCountFlags {
    vk::SampleCountFlags::from_raw(count)
}

pub(crate) fn equation(target: &TargetState) -> vk::ColorBlendEquationEXT {
    vk::ColorBlendEquationEXT {
        src_color_blend_factor: factor(target.colour.src),
        dst_color_blend_factor: factor(target.colour.dest),
        color_blend_op: blend_op(target.colour.op),
        src_alpha_blend_factor: factor(target.alpha.src),
        dst_alpha_blend_factor: factor(target.alpha.dest),
        alpha_blend_op: blend_op(target.alpha.op),
    }
}

pub(crate) fn attachment_state(target: &TargetState) -> vk::PipelineColorBlendAttachmentState {
    let equation = equation(target);
    vk::PipelineColorBlendAttachmentState {
        blend_enable: target.blend_enable.into(),
        src_color_blend_factor: equation.src_color_blend_factor,
        dst_color_blend_factor: equation.dst_color_blend_factor,
        color_blend_op: equation.color_blend_op,
        src_alpha_blend_factor: equation.src_alpha_blend_factor,
        dst_alpha_blend_factor: equation.dst_alpha_blend_factor,
        alpha_blend_op: equation.alpha_blend_op,
        color_write_mask: write_mask(target),
    }
}

pub(crate) fn depth_state(depth: DepthState) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let op = match depth.test {
        DepthTest::Off | DepthTest::Less => vk::CompareOp::LESS,
        DepthTest::LessEqual => vk::CompareOp::LESS_OR_EQUAL,
        DepthTest::Greater => vk::CompareOp::GREATER,
        DepthTest::Always => vk::CompareOp::ALWAYS,
    };
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(depth.test != DepthTest::Off)
        .depth_write_enable(depth.write)
        .depth_compare_op(op)
}

/// Each slot's colour write enable, from its bit.
pub(crate) fn write_enables(bits: u8) -> [vk::Bool32; 8] {
    std::array::from_fn(|slot| (bits >> slot & 1).into())
}

pub(super) fn aspect(format: Format) -> vk::ImageAspectFlags {
    if format.is_depth() { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR }
}

/// A pipeline's dynamic states. The viewport and scissor always are, so any size can share it.
pub(crate) fn dynamic_states(
    dynamic: DynamicState,
    rare: RareState,
) -> impl Iterator<Item = vk::DynamicState> {
    use vk::DynamicState as Vk;
    let pieces = [
        (DynamicState::BLEND_ENABLE, Vk::COLOR_BLEND_ENABLE_EXT),
        (DynamicState::EQUATION, Vk::COLOR_BLEND_EQUATION_EXT),
        (DynamicState::WRITE_MASK, Vk::COLOR_WRITE_MASK_EXT),
        (DynamicState::LOGIC_OP_ENABLE, Vk::LOGIC_OP_ENABLE_EXT),
        (DynamicState::LOGIC_OP, Vk::LOGIC_OP_EXT),
        (DynamicState::BLEND_FACTOR, Vk::BLEND_CONSTANTS),
        (DynamicState::SAMPLE_MASK, Vk::SAMPLE_MASK_EXT),
        (DynamicState::ALPHA_TO_COVERAGE, Vk::ALPHA_TO_COVERAGE_ENABLE_EXT),
        (DynamicState::SAMPLES, Vk::RASTERIZATION_SAMPLES_EXT),
    ];
    let chosen = pieces.into_iter().filter(move |&(piece, _)| dynamic.contains(piece));
    let rare = [
        rare.alpha_to_one.then_some(Vk::ALPHA_TO_ONE_ENABLE_EXT),
        rare.write_enables.then_some(Vk::COLOR_WRITE_ENABLE_EXT),
    ];
    [Vk::VIEWPORT, Vk::SCISSOR]
        .into_iter()
        .chain(chosen.map(|(_, state)| state))
        .chain(rare.into_iter().flatten())
}

/// How a target is used. One sample is copied in and out; several are fetched by a shader, which
/// reads sRGB through a UNORM view.
pub(super) fn image_usage(format: Format, multisampled: bool) -> (vk::ImageUsageFlags, vk::ImageCreateFlags) {
    use vk::{ImageCreateFlags as Flags, ImageUsageFlags as Usage};
    let access = if multisampled { Usage::SAMPLED } else { Usage::TRANSFER_SRC | Usage::TRANSFER_DST };
    let reinterpreted = multisampled && format.class() == FormatClass::Srgb;
    let attachment =
        if format.is_depth() { Usage::DEPTH_STENCIL_ATTACHMENT } else { Usage::COLOR_ATTACHMENT };
    (attachment | access, if reinterpreted { Flags::MUTABLE_FORMAT } else { Flags::empty() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::desc::{Enumeration, vulkan};

    #[test]
    fn the_numbers_that_captures_are_read_with_are_the_headers() {
        assert!(vulkan::FACTORS.iter().zip(0..).all(|(&it, number)| factor(it).as_raw() == number));
        assert!(vulkan::BLEND_OPS.iter().zip(0..).all(|(&it, number)| blend_op(it).as_raw() == number));
        assert!(vulkan::LOGIC_OPS.iter().zip(0..).all(|(&it, number)| logic_op(it).as_raw() == number));
        for (own, theirs) in Format::ALL.iter().filter_map(|&it| Some((it, format(it)?))) {
            assert_eq!(Format::from_vulkan_number(theirs.as_raw().cast_unsigned()), Some(own));
            assert_eq!(Format::from_vulkan_name(&format!("{theirs:?}")), Some(own));
        }
    }
}
