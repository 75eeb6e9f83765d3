//! What each API promises, as data.
//!
//! Everything on which the APIs differ is an entry of [`Rules`], so a new API must state them all.
//! `docs/rules.md` gives each entry's source.

use crate::case::RuleSet;

/// One API's answer on each point where APIs differ.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rules {
    /// The API's name in a sentence.
    pub api: &'static str,
    /// How a value becomes a code.
    pub conversion: Conversion,
    /// Whether a finite output too large for a float target may be stored as an infinity.
    pub overflows_to_infinity: bool,
    /// Whether float32 arithmetic must flush denormals. If not, it may.
    pub must_flush_denormals: bool,
    /// Whether Inf and NaN have defined results in blending, clears, conversion to a code and
    /// alpha-to-coverage.
    pub computes_with_inf_and_nan: bool,
    /// Whether arithmetic gives zero the sign that IEEE 754 does.
    pub keeps_sign_of_zero: bool,
    /// Where an unblended output that a float target can hold is read back unchanged, even if it is
    /// Inf, NaN, −0 or a denormal.
    pub intact_outputs: IntactOutputs,
    /// Whether uploads and readbacks keep every bit. If not, they keep only finite, normal values.
    pub exact_copies: bool,
    /// Whether SNORM factors may be clamped to −1 to 1.
    pub may_clamp_snorm_factors: bool,
    /// Whether an integer output too large for its target saturates. If not, it may give anything.
    pub saturates_integers: bool,
    /// Whether a shader that exports coverage turns alpha-to-coverage off. If not, both apply.
    pub coverage_export_overrides_alpha: bool,
    /// Whether alpha-to-coverage is skipped for an integer output 0. If not, no result is given.
    pub skips_integer_alpha_to_coverage: bool,
    /// Whether `MIN` and `MAX` have a result under dual-source blending.
    pub defines_dual_source_min_max: bool,
    /// Whether the API has logic ops.
    pub has_logic_ops: bool,
    /// Whether it has alpha-to-one and colour write enables.
    pub has_alpha_to_one_and_write_enables: bool,
    /// Whether Direct3D's own limits on state hold: those of its versions and feature levels, no colour factor in an
    /// alpha field, and logic ops only on UINT targets that do not blend.
    pub has_direct3d_limits: bool,
    /// Whether every channel is undefined if dual-source blending lacks any component that it reads. If not, only
    /// the channels that read it are.
    pub needs_every_dual_source_input: bool,
    /// Whether a case's feature level, if 9_3 or below, makes sRGB targets blend encoded values.
    pub blends_encoded_srgb_at_level_9: bool,
    /// What a bug report cites.
    pub citations: Citations,
}

/// How a value becomes a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conversion {
    /// Any code within 0.6 of it.
    Nearby,
    /// The code on either side, unless the value is a code.
    EitherNeighbour,
}

/// Where [`Rules::intact_outputs`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IntactOutputs {
    /// On every target.
    Always,
    /// Not on multisampled targets, which only a shader's fetch can read back.
    WithOneSample,
    /// Nowhere.
    Never,
}

impl IntactOutputs {
    /// Whether it holds on targets with this many samples.
    pub fn holds_with(self, samples: u32) -> bool {
        self == Self::Always || (self == Self::WithOneSample && samples == 1)
    }
}

/// A specification, and its sections on each stage.
#[derive(Debug)]
#[non_exhaustive]
pub struct Citations {
    /// The specification's title.
    pub specification: &'static str,
    /// The start of its sections' web addresses.
    pub address: &'static str,
    /// On pixels outside a draw.
    pub bounds: &'static [Section],
    /// On clears.
    pub clear: &'static [Section],
    /// On copies to and from a target.
    pub copy: &'static [Section],
    /// On targets that a shader has no output for.
    pub unwritten: &'static [Section],
    /// On sample masks and alpha-to-coverage.
    pub coverage: &'static [Section],
    /// On shaders that run for each sample.
    pub sample_shading: &'static [Section],
    /// On the depth test, and on discarding.
    pub depth: &'static [Section],
    /// On the order of a draw's primitives and instances.
    pub order: &'static [Section],
    /// On write masks.
    pub write_mask: &'static [Section],
    /// On logic ops.
    pub logic_op: &'static [Section],
    /// On blending and its precision.
    pub blending: &'static [Section],
    /// On converting an output to the target's format.
    pub conversion: &'static [Section],
}

/// A section's title, and the rest of its web address.
#[derive(Debug)]
pub struct Section(pub &'static str, pub &'static str);

const DIRECT3D: Rules = Rules {
    api: "Direct3D",
    conversion: Conversion::Nearby,
    overflows_to_infinity: false,
    must_flush_denormals: true,
    computes_with_inf_and_nan: true,
    keeps_sign_of_zero: true,
    intact_outputs: IntactOutputs::Always,
    exact_copies: true,
    may_clamp_snorm_factors: false,
    saturates_integers: true,
    coverage_export_overrides_alpha: true,
    skips_integer_alpha_to_coverage: false,
    defines_dual_source_min_max: false,
    has_logic_ops: true,
    has_alpha_to_one_and_write_enables: false,
    has_direct3d_limits: true,
    needs_every_dual_source_input: true,
    blends_encoded_srgb_at_level_9: true,
    citations: Citations {
        specification: "Direct3D 11.3 functional specification",
        address: "https://microsoft.github.io/DirectX-Specs/d3d/archive/D3D11_3_FunctionalSpec.htm",
        bounds: &[
            Section("§15.6 Viewport", "#15.6%20Viewport"),
            Section("§15.7 Scissor Test", "#15.7%20Scissor%20Test"),
        ],
        clear: &[Section("§5.2.3 Clearing Views", "#5.2.3%20Clearing%20Views")],
        copy: &[Section("§5.6 Resource Manipulation", "#5.6%20Resource%20Manipulation")],
        unwritten: &[Section("§17.14 Multiple RenderTargets", "#17.14%20Multiple%20RenderTargets")],
        coverage: &[
            Section("§17.17 SampleMask", "#17.17%20SampleMask"),
            Section("§17.18 Alpha-to-Coverage", "#17.18%20Alpha-to-Coverage"),
        ],
        sample_shading: &[Section("§3.5 Multisampling", "#3.5%20Multisampling")],
        depth: &[
            Section("§17.8 Depth/Stencil State", "#17.8%20Depth/Stencil%20State"),
            Section(
                "§16.13 Discarded Pixels",
                "#16.13%20Pixel%20Shader%20Discarded%20Pixels%20and%20Helper%20Pixels",
            ),
        ],
        order: &[Section(
            "§4.2 Fixed Order of Pipeline Results",
            "#4.2%20Fixed%20Order%20of%20Pipeline%20Results",
        )],
        write_mask: &[Section("§17.15 Output Write Masks", "#17.15%20Output%20Write%20Masks")],
        logic_op: &[Section("§17.7 Logic Ops", "#17.7%20Logic%20Ops")],
        blending: &[
            Section("§17.1 Blend State", "#17.1%20Blend%20State"),
            Section("§17.5 Blending Precision", "#17.5%20Blending%20Precision"),
            Section("§19.1.2 Data Invertability", "#19.1.2%20Data%20Invertability"),
        ],
        conversion: &[
            Section("§3.2 Data Conversion", "#3.2%20Data%20Conversion"),
            Section("§19.1.2 Data Invertability", "#19.1.2%20Data%20Invertability"),
        ],
    },
};

const VULKAN: Rules = Rules {
    api: "Vulkan",
    conversion: Conversion::EitherNeighbour,
    overflows_to_infinity: true,
    must_flush_denormals: false,
    computes_with_inf_and_nan: false,
    keeps_sign_of_zero: false,
    intact_outputs: IntactOutputs::WithOneSample,
    exact_copies: true,
    may_clamp_snorm_factors: true,
    saturates_integers: false,
    coverage_export_overrides_alpha: false,
    skips_integer_alpha_to_coverage: true,
    defines_dual_source_min_max: true,
    has_logic_ops: true,
    has_alpha_to_one_and_write_enables: true,
    has_direct3d_limits: false,
    needs_every_dual_source_input: false,
    blends_encoded_srgb_at_level_9: false,
    citations: Citations {
        specification: "Vulkan specification",
        address: "https://docs.vulkan.org/spec/latest/chapters/",
        bounds: &[Section("Scissor Test", "fragops.html#fragops-scissor")],
        clear: &[Section("Render Pass Load Operations", "renderpass.html#renderpass-load-operations")],
        copy: &[Section("Copy Commands", "copies.html")],
        unwritten: &[
            Section("Fragment Output Interface", "interfaces.html#interfaces-fragmentoutput"),
            Section("Color Write Mask", "framebuffer.html#framebuffer-color-write-mask"),
        ],
        coverage: &[
            Section("Sample Mask Test", "fragops.html#fragops-samplemask"),
            Section("Multisample Coverage", "fragops.html#fragops-covg"),
        ],
        sample_shading: &[Section("Sample Shading", "primsrast.html#primsrast-sampleshading")],
        depth: &[
            Section("Depth Test", "fragops.html#fragops-depth"),
            Section("Fragment Shading", "fragops.html#fragops-shader"),
        ],
        order: &[Section("Rasterization Order", "primsrast.html#primsrast-order")],
        write_mask: &[Section("Color Write Mask", "framebuffer.html#framebuffer-color-write-mask")],
        logic_op: &[Section("Logical Operations", "framebuffer.html#framebuffer-logicop")],
        blending: &[
            Section("Blending", "framebuffer.html#framebuffer-blending"),
            Section("Floating-Point Computation", "fundamentals.html#fundamentals-floating-point"),
        ],
        conversion: &[
            Section("Fixed-Point Data Conversions", "fundamentals.html#fundamentals-fixedconv"),
            Section("Floating-Point Format Conversions", "fundamentals.html#fundamentals-fp-conversion"),
        ],
    },
};

const VULKAN_FINITE_MATH: Rules = Rules { intact_outputs: IntactOutputs::Never, ..VULKAN };

const WEBGPU: Rules = Rules {
    api: "WebGPU",
    conversion: Conversion::EitherNeighbour,
    overflows_to_infinity: true,
    must_flush_denormals: false,
    computes_with_inf_and_nan: false,
    keeps_sign_of_zero: false,
    intact_outputs: IntactOutputs::Never,
    exact_copies: false,
    may_clamp_snorm_factors: true,
    saturates_integers: false,
    coverage_export_overrides_alpha: true,
    skips_integer_alpha_to_coverage: false,
    defines_dual_source_min_max: true,
    has_logic_ops: false,
    has_alpha_to_one_and_write_enables: false,
    has_direct3d_limits: false,
    needs_every_dual_source_input: false,
    blends_encoded_srgb_at_level_9: false,
    citations: Citations {
        specification: "WebGPU specification",
        address: "https://www.w3.org/TR/webgpu/",
        bounds: &[Section("Rasterization", "#rasterization")],
        clear: &[Section("Color Attachments", "#color-attachments")],
        copy: &[Section("Texel Copies", "#texel-copies")],
        unwritten: &[Section("Output Merging", "#output-merging")],
        coverage: &[Section("Sample Masking", "#sample-masking")],
        sample_shading: &[Section("Per-Sample Shading", "#per-sample-shading")],
        depth: &[Section("Output Merging", "#output-merging")],
        order: &[Section("Output Merging", "#output-merging")],
        write_mask: &[Section("Color Target State", "#color-target-state")],
        logic_op: &[Section("Output Merging", "#output-merging")],
        blending: &[Section("Blend State", "#blend-state")],
        conversion: &[Section("Output Merging", "#output-merging")],
    },
};

impl RuleSet {
    /// The rule set's entries.
    #[inline]
    pub const fn table(self) -> &'static Rules {
        match self {
            Self::Direct3d => &DIRECT3D,
            Self::Vulkan => &VULKAN,
            Self::VulkanFiniteMath => &VULKAN_FINITE_MATH,
            Self::WebGpu => &WEBGPU,
        }
    }
}
