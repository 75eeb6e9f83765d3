//! The members of Vulkan's enumerations, each at the index that is its number.

use super::{BlendOp, Factor, LogicOp};

/// `VkBlendFactor`.
pub const FACTORS: [Factor; 19] = {
    use Factor::*;
    [
        Zero,
        One,
        SrcColor,
        InvSrcColor,
        DestColor,
        InvDestColor,
        SrcAlpha,
        InvSrcAlpha,
        DestAlpha,
        InvDestAlpha,
        BlendFactor,
        InvBlendFactor,
        AlphaFactor,
        InvAlphaFactor,
        SrcAlphaSat,
        Src1Color,
        InvSrc1Color,
        Src1Alpha,
        InvSrc1Alpha,
    ]
};

/// `VkBlendOp`, without the advanced ones.
pub const BLEND_OPS: [BlendOp; 5] =
    [BlendOp::Add, BlendOp::Subtract, BlendOp::RevSubtract, BlendOp::Min, BlendOp::Max];

/// `VkLogicOp`.
pub const LOGIC_OPS: [LogicOp; 16] = {
    use LogicOp::*;
    [
        Clear,
        And,
        AndReverse,
        Copy,
        AndInverted,
        Noop,
        Xor,
        Or,
        Nor,
        Equiv,
        Invert,
        OrReverse,
        CopyInverted,
        OrInverted,
        Nand,
        Set,
    ]
};
