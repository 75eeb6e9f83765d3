//! Direct3D's values as wgpu's.

use crate::{
    case::{Colour, DepthTest},
    desc::{BlendOp, Equation, Factor},
    format::{Format, Scalar},
    lower::webgpu::{ColourTarget, PipelineKey},
};
use wgpu::{BlendFactor, BlendOperation, TextureFormat, TextureUsages};

pub fn texture_format(format: Format) -> Option<TextureFormat> {
    use {Format as F, TextureFormat as T};
    Some(match format {
        F::R32G32B32A32Float => T::Rgba32Float,
        F::R32G32B32A32Uint => T::Rgba32Uint,
        F::R32G32B32A32Sint => T::Rgba32Sint,
        F::R16G16B16A16Float => T::Rgba16Float,
        F::R16G16B16A16Unorm => T::Rgba16Unorm,
        F::R16G16B16A16Uint => T::Rgba16Uint,
        F::R16G16B16A16Snorm => T::Rgba16Snorm,
        F::R16G16B16A16Sint => T::Rgba16Sint,
        F::R32G32Float => T::Rg32Float,
        F::R32G32Uint => T::Rg32Uint,
        F::R32G32Sint => T::Rg32Sint,
        F::R10G10B10A2Unorm => T::Rgb10a2Unorm,
        F::R10G10B10A2Uint => T::Rgb10a2Uint,
        F::R11G11B10Float => T::Rg11b10Ufloat,
        F::R8G8B8A8Unorm => T::Rgba8Unorm,
        F::R8G8B8A8UnormSrgb => T::Rgba8UnormSrgb,
        F::R8G8B8A8Uint => T::Rgba8Uint,
        F::R8G8B8A8Snorm => T::Rgba8Snorm,
        F::R8G8B8A8Sint => T::Rgba8Sint,
        F::R16G16Float => T::Rg16Float,
        F::R16G16Unorm => T::Rg16Unorm,
        F::R16G16Uint => T::Rg16Uint,
        F::R16G16Snorm => T::Rg16Snorm,
        F::R16G16Sint => T::Rg16Sint,
        F::R32Float => T::R32Float,
        F::R32Uint => T::R32Uint,
        F::R32Sint => T::R32Sint,
        F::R8G8Unorm => T::Rg8Unorm,
        F::R8G8Uint => T::Rg8Uint,
        F::R8G8Snorm => T::Rg8Snorm,
        F::R8G8Sint => T::Rg8Sint,
        F::R16Float => T::R16Float,
        F::R16Unorm => T::R16Unorm,
        F::R16Uint => T::R16Uint,
        F::R16Snorm => T::R16Snorm,
        F::R16Sint => T::R16Sint,
        F::R8Unorm => T::R8Unorm,
        F::R8Uint => T::R8Uint,
        F::R8Snorm => T::R8Snorm,
        F::R8Sint => T::R8Sint,
        F::B8G8R8A8Unorm => T::Bgra8Unorm,
        F::B8G8R8A8UnormSrgb => T::Bgra8UnormSrgb,
        F::D32Float => T::Depth32Float,
        F::D16Unorm => T::Depth16Unorm,
        F::R32G32B32Float
        | F::R32G32B32Uint
        | F::R32G32B32Sint
        | F::A8Unorm
        | F::R9G9B9E5Sharedexp
        | F::B5G6R5Unorm
        | F::B5G5R5A1Unorm
        | F::B8G8R8X8Unorm
        | F::B8G8R8X8UnormSrgb
        | F::B4G4R4A4Unorm => return None,
    })
}

pub fn attachment_format(format: Format) -> TextureFormat {
    texture_format(format).expect("an attachment's format is one that the device listed")
}

/// What a target is used for. Multisampled textures cannot be copied, so a shader reads them.
pub fn texture_usages(samples: u32) -> TextureUsages {
    let copies = TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
    TextureUsages::RENDER_ATTACHMENT | if samples == 1 { copies } else { TextureUsages::TEXTURE_BINDING }
}

pub fn colour(colour: Colour, scalar: Scalar) -> wgpu::Color {
    let [r, g, b, a] = colour.0.map(|word| match scalar {
        Scalar::Float => f32::from_bits(word).into(),
        Scalar::Uint => word.into(),
        Scalar::Sint => word.cast_signed().into(),
    });
    wgpu::Color { r, g, b, a }
}

pub fn targets(key: &PipelineKey) -> Vec<Option<wgpu::ColorTargetState>> {
    let state = |ColourTarget { format, blend, write_mask }| wgpu::ColorTargetState {
        format: attachment_format(format),
        blend: blend
            .map(|(colour, alpha)| wgpu::BlendState { color: component(colour), alpha: component(alpha) }),
        write_mask: wgpu::ColorWrites::from_bits_truncate(write_mask.into()),
    };
    key.targets.iter().map(|target| target.map(state)).collect()
}

/// WebGPU cannot disable the test, but one that always passes and writes nothing does the same.
pub fn depth_stencil(key: &PipelineKey) -> Option<wgpu::DepthStencilState> {
    let (format, state) = key.depth?;
    let compare = match state.test {
        DepthTest::Less => wgpu::CompareFunction::Less,
        DepthTest::LessEqual => wgpu::CompareFunction::LessEqual,
        DepthTest::Greater => wgpu::CompareFunction::Greater,
        DepthTest::Off | DepthTest::Always => wgpu::CompareFunction::Always,
    };
    Some(wgpu::DepthStencilState {
        format: attachment_format(format),
        depth_write_enabled: Some(state.writes()),
        depth_compare: Some(compare),
        stencil: Default::default(),
        bias: Default::default(),
    })
}

pub fn multisample(key: &PipelineKey) -> wgpu::MultisampleState {
    wgpu::MultisampleState {
        count: key.samples,
        mask: key.sample_mask.into(),
        alpha_to_coverage_enabled: key.alpha_to_coverage,
    }
}

fn component(equation: Equation) -> wgpu::BlendComponent {
    let operation = match equation.op {
        BlendOp::Add => BlendOperation::Add,
        BlendOp::Subtract => BlendOperation::Subtract,
        BlendOp::RevSubtract => BlendOperation::ReverseSubtract,
        BlendOp::Min => BlendOperation::Min,
        BlendOp::Max => BlendOperation::Max,
    };
    wgpu::BlendComponent { src_factor: factor(equation.src), dst_factor: factor(equation.dest), operation }
}

fn factor(factor: Factor) -> BlendFactor {
    match factor {
        Factor::Zero => BlendFactor::Zero,
        Factor::One => BlendFactor::One,
        Factor::SrcColor => BlendFactor::Src,
        Factor::InvSrcColor => BlendFactor::OneMinusSrc,
        Factor::SrcAlpha => BlendFactor::SrcAlpha,
        Factor::InvSrcAlpha => BlendFactor::OneMinusSrcAlpha,
        Factor::DestAlpha => BlendFactor::DstAlpha,
        Factor::InvDestAlpha => BlendFactor::OneMinusDstAlpha,
        Factor::DestColor => BlendFactor::Dst,
        Factor::InvDestColor => BlendFactor::OneMinusDst,
        Factor::SrcAlphaSat => BlendFactor::SrcAlphaSaturated,
        Factor::BlendFactor => BlendFactor::Constant,
        Factor::InvBlendFactor => BlendFactor::OneMinusConstant,
        Factor::Src1Color => BlendFactor::Src1,
        Factor::InvSrc1Color => BlendFactor::OneMinusSrc1,
        Factor::Src1Alpha => BlendFactor::Src1Alpha,
        Factor::InvSrc1Alpha => BlendFactor::OneMinusSrc1Alpha,
        Factor::AlphaFactor | Factor::InvAlphaFactor => unreachable!("lowering replaces {factor}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{desc::Enumeration, lower::webgpu::byte_cost_and_alignment};

    #[test]
    fn formats_have_the_sizes_and_costs_that_wgpu_gives_them() {
        for &format in Format::ALL {
            let Some(theirs) = texture_format(format) else { continue };
            assert_eq!(theirs.block_copy_size(None), Some(format.bytes() as u32), "{format}");
            assert_eq!(usize::from(theirs.components()), format.channels().count(), "{format}");
            let cost = theirs.target_pixel_byte_cost().zip(theirs.target_component_alignment());
            assert_eq!(cost, Some(byte_cost_and_alignment(format)), "{format}");
        }
    }
}
