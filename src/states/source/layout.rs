//! The structs that hold blend states, with their fields in the order of the headers.

use crate::case::Api;

/// The fields of an entry, in the order of [`crate::desc::RenderTargetBlendDesc::numbers`].
pub(super) const ENTRY_FIELDS: [&str; 10] = [
    "BlendEnable",
    "LogicOpEnable",
    "SrcBlend",
    "DestBlend",
    "BlendOp",
    "SrcBlendAlpha",
    "DestBlendAlpha",
    "BlendOpAlpha",
    "LogicOp",
    "RenderTargetWriteMask",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Scalar,
    /// An array with an item for each slot.
    PerTarget(&'static Type),
    Struct(&'static Layout),
    /// Something that has no bearing on blending.
    Other,
}

/// What a struct is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Entry(Api),
    VulkanEntry,
    Descriptor(Api),
    /// `D3D10_BLEND_DESC`, with one equation for all targets.
    SharedEquation,
    Pipeline,
    Samples,
}

#[derive(Debug, PartialEq)]
pub(super) struct Layout {
    pub role: Role,
    pub fields: &'static [(&'static str, Type)],
}

macro_rules! layout {
    ($role:expr; $($field:ident $(: $type:expr)?),*) => {
        Type::Struct(&Layout { role: $role, fields: &[$((stringify!($field), layout!(@type $($type)?))),*] })
    };
    (@type) => { Type::Scalar };
    (@type $type:expr) => { $type };
}

macro_rules! entry_with_logic_op {
    ($api:expr) => {
        layout!(Role::Entry($api); BlendEnable, LogicOpEnable, SrcBlend, DestBlend, BlendOp, SrcBlendAlpha,
            DestBlendAlpha, BlendOpAlpha, LogicOp, RenderTargetWriteMask)
    };
}

macro_rules! descriptor {
    ($api:expr, $entry:expr) => {
        layout!(Role::Descriptor($api); AlphaToCoverageEnable, IndependentBlendEnable,
            RenderTarget: Type::PerTarget(&$entry))
    };
}

const SCALARS: Type = Type::PerTarget(&Type::Scalar);
const ENTRY_11_0: Type = layout!(Role::Entry(Api::D3d11_0); BlendEnable, SrcBlend, DestBlend, BlendOp, SrcBlendAlpha,
    DestBlendAlpha, BlendOpAlpha, RenderTargetWriteMask);
const ENTRY_11_1: Type = entry_with_logic_op!(Api::D3d11_1);
const ENTRY_12: Type = entry_with_logic_op!(Api::D3d12);
const DESC_10: Type = layout!(Role::SharedEquation; AlphaToCoverageEnable, BlendEnable: SCALARS, SrcBlend, DestBlend,
    BlendOp, SrcBlendAlpha, DestBlendAlpha, BlendOpAlpha, RenderTargetWriteMask: SCALARS);
const DESC_11_0: Type = descriptor!(Api::D3d11_0, ENTRY_11_0);
const DESC_11_1: Type = descriptor!(Api::D3d11_1, ENTRY_11_1);
const DESC_12: Type = descriptor!(Api::D3d12, ENTRY_12);
const VULKAN_ENTRY: Type = layout!(Role::VulkanEntry; blendEnable, srcColorBlendFactor, dstColorBlendFactor,
    colorBlendOp, srcAlphaBlendFactor, dstAlphaBlendFactor, alphaBlendOp, colorWriteMask);
const SAMPLES: Type = layout!(Role::Samples; Count, Quality);
const PIPELINE: Type = {
    use Type::Other;
    layout!(Role::Pipeline; pRootSignature: Other, VS: Other, PS: Other, DS: Other, HS: Other, GS: Other,
        StreamOutput: Other, BlendState: DESC_12, SampleMask, RasterizerState: Other, DepthStencilState: Other,
        InputLayout: Other, IBStripCutValue: Other, PrimitiveTopologyType: Other, NumRenderTargets,
        RTVFormats: SCALARS, DSVFormat: Other, SampleDesc: SAMPLES, NodeMask: Other, CachedPSO: Other, Flags: Other)
};

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "D3D10_BLEND_DESC" => DESC_10,
            "D3D10_RENDER_TARGET_BLEND_DESC1" | "D3D11_RENDER_TARGET_BLEND_DESC" => ENTRY_11_0,
            "D3D10_BLEND_DESC1" | "D3D11_BLEND_DESC" | "CD3D11_BLEND_DESC" => DESC_11_0,
            "D3D11_RENDER_TARGET_BLEND_DESC1" => ENTRY_11_1,
            "D3D11_BLEND_DESC1" | "CD3D11_BLEND_DESC1" => DESC_11_1,
            "D3D12_RENDER_TARGET_BLEND_DESC" => ENTRY_12,
            "D3D12_BLEND_DESC" | "CD3DX12_BLEND_DESC" => DESC_12,
            "D3D12_GRAPHICS_PIPELINE_STATE_DESC" => PIPELINE,
            "VkPipelineColorBlendAttachmentState" => VULKAN_ENTRY,
            _ => return None,
        })
    }

    /// The struct in which a factor of this spelling is set: directly, or through `RenderTarget`.
    pub fn holding(factor: &str, is_through_entry: bool) -> Option<Self> {
        let prefix = ["D3D10_BLEND", "D3D11_BLEND", "D3D12_BLEND", "VK_BLEND"]
            .into_iter()
            .find(|it| factor.contains(it));
        Some(match (prefix?, is_through_entry) {
            ("D3D10_BLEND", false) => DESC_10,
            ("D3D10_BLEND", true) => DESC_11_0,
            ("D3D11_BLEND", false) => ENTRY_11_1,
            ("D3D11_BLEND", true) => DESC_11_1,
            ("D3D12_BLEND", false) => ENTRY_12,
            ("D3D12_BLEND", true) => DESC_12,
            _ => VULKAN_ENTRY,
        })
    }
}
