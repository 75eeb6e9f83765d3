//! The features and extensions that a program cannot run without.

use crate::{
    case::DynamicState,
    format::Format,
    lower::vulkan::{FIRST_TO_SPARE_TARGETS, PipelineKey, RareState},
    report::export::reproducer::Reproducer,
    validate::DrawState,
};

/// An extension and the features of it that are used, by the names in Vulkan's headers.
pub(super) struct Extension {
    pub name: &'static str,
    /// What follows `VkPhysicalDevice`.
    pub structure: &'static str,
    /// What follows `VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_`.
    pub structure_type: &'static str,
    pub features: Vec<&'static str>,
}

pub(super) struct Needs {
    pub features: Vec<&'static str>,
    pub extensions: Vec<Extension>,
    /// Whether `VK_FORMAT_A8_UNORM_KHR` is used, which older headers lack.
    pub has_a8: bool,
    /// Whether pipelines name the second source only where it is ignored, so that a device without
    /// one can be given the first in its place.
    pub ignores_second_source: bool,
    /// The `maxFragmentDualSrcAttachments` that it takes, where that is more than every device has.
    pub dual_source_targets: Option<usize>,
    /// The version that it takes, if it counts on a target with no output being left alone.
    pub version: Option<[u32; 3]>,
    pub rare: RareState,
}

fn chosen<const N: usize>(features: [(&'static str, bool); N]) -> Vec<&'static str> {
    features.into_iter().filter_map(|(name, is_used)| is_used.then_some(name)).collect()
}

impl Needs {
    pub fn of(repro: &Reproducer, keys: &[PipelineKey]) -> Self {
        let (calls, slots) = (&repro.program.calls, repro.program.attachments.len());
        let names_second_source = |state: &DrawState| {
            let mut equations =
                state.targets[..slots].iter().flat_map(|target| [target.colour, target.alpha]);
            equations.any(|equation| equation.is_dual_source())
        };
        let dual_source = calls.iter().any(|call| {
            call.shader.dual_source
                || call.dynamic.contains(DynamicState::EQUATION) && names_second_source(&call.state)
        });
        let is_independent =
            |state: &DrawState| state.targets[..slots].windows(2).any(|pair| pair[0] != pair[1]);
        let has_format = |format| repro.targets.iter().any(|target| target.format == format);
        let dynamic = |piece| keys.iter().any(|key| key.dynamic.contains(piece));
        let rare = RareState::of(&repro.program);
        let is_unmasked = |call: &crate::lower::DrawCall| {
            let mut bound = repro.program.colour_attachments();
            bound.any(|(slot, _)| {
                call.shader.outputs[slot].is_none() && call.state.targets[slot].write_mask != 0
            })
        };
        let dual_outputs = calls
            .iter()
            .filter(|call| call.shader.dual_source)
            .flat_map(|call| call.shader.declared_outputs());
        let mut extensions = vec![
            Extension {
                name: "VK_EXT_color_write_enable",
                structure: "ColorWriteEnableFeaturesEXT",
                structure_type: "COLOR_WRITE_ENABLE_FEATURES_EXT",
                features: chosen([("colorWriteEnable", rare.write_enables)]),
            },
            Extension {
                name: "VK_EXT_extended_dynamic_state2",
                structure: "ExtendedDynamicState2FeaturesEXT",
                structure_type: "EXTENDED_DYNAMIC_STATE_2_FEATURES_EXT",
                features: chosen([("extendedDynamicState2LogicOp", dynamic(DynamicState::LOGIC_OP))]),
            },
            Extension {
                name: "VK_EXT_extended_dynamic_state3",
                structure: "ExtendedDynamicState3FeaturesEXT",
                structure_type: "EXTENDED_DYNAMIC_STATE_3_FEATURES_EXT",
                features: chosen([
                    ("extendedDynamicState3ColorBlendEnable", dynamic(DynamicState::BLEND_ENABLE)),
                    ("extendedDynamicState3ColorBlendEquation", dynamic(DynamicState::EQUATION)),
                    ("extendedDynamicState3ColorWriteMask", dynamic(DynamicState::WRITE_MASK)),
                    ("extendedDynamicState3LogicOpEnable", dynamic(DynamicState::LOGIC_OP_ENABLE)),
                    ("extendedDynamicState3SampleMask", dynamic(DynamicState::SAMPLE_MASK)),
                    ("extendedDynamicState3AlphaToCoverageEnable", dynamic(DynamicState::ALPHA_TO_COVERAGE)),
                    (
                        "extendedDynamicState3AlphaToOneEnable",
                        keys.iter().any(|key| key.also_dynamic.alpha_to_one),
                    ),
                    ("extendedDynamicState3RasterizationSamples", dynamic(DynamicState::SAMPLES)),
                ]),
            },
            Extension {
                name: "VK_EXT_4444_formats",
                structure: "4444FormatsFeaturesEXT",
                structure_type: "4444_FORMATS_FEATURES_EXT",
                features: chosen([("formatA4R4G4B4", has_format(Format::B4G4R4A4Unorm))]),
            },
            Extension {
                name: "VK_KHR_maintenance5",
                structure: "Maintenance5FeaturesKHR",
                structure_type: "MAINTENANCE_5_FEATURES_KHR",
                features: chosen([("maintenance5", has_format(Format::A8Unorm))]),
            },
        ];
        extensions.retain(|extension| !extension.features.is_empty());
        Self {
            features: chosen([
                ("dualSrcBlend", dual_source),
                ("alphaToOne", rare.alpha_to_one),
                ("logicOp", calls.iter().any(|call| call.state.logic_op_enable)),
                ("independentBlend", calls.iter().any(|call| is_independent(&call.state))),
                ("sampleRateShading", calls.iter().any(|call| call.shader.per_sample)),
            ]),
            dual_source_targets: repro
                .program
                .colour_attachments()
                .map(|(slot, _)| slot)
                .chain(dual_outputs.map(|(index, _)| index).filter(|&index| index > 1))
                .max()
                .map(|slot| slot + 1)
                .filter(|&count| count > 1 && calls.iter().any(|call| call.shader.dual_source)),
            version: calls.iter().any(is_unmasked).then_some(FIRST_TO_SPARE_TARGETS),
            rare,
            extensions,
            has_a8: has_format(Format::A8Unorm),
            ignores_second_source: !dual_source && keys.iter().any(|key| names_second_source(&key.baked)),
        }
    }
}
