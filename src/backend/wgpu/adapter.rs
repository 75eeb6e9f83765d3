//! Finds adapters and says what they are and can do.

use super::conv;
use crate::{
    backend::{DeviceIdentity, StackLayer, registry},
    case::{DynamicState, RuleSet},
    desc::{Enumeration, TARGET_SLOTS},
    format::Format,
    lower::{Capabilities, Feature, FormatSupport, webgpu::EMULATIONS},
};
use wgpu::{Adapter, Backends, DownlevelFlags, Features, InstanceFlags, TextureUsages};

/// The major version that `Cargo.toml` asks for. wgpu does not say its own.
pub const WGPU_VERSION: &str = "wgpu 31";

/// Every adapter. An API's drivers are loaded only once the iterator reaches it.
pub fn all(validation: bool) -> impl Iterator<Item = Adapter> {
    [Backends::VULKAN, Backends::METAL, Backends::DX12, Backends::GL].into_iter().flat_map(move |backends| {
        // The default flags differ between debug and release builds.
        let mut flags = InstanceFlags::ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER;
        flags.set(
            InstanceFlags::DEBUG | InstanceFlags::VALIDATION,
            validation && backends == Backends::VULKAN,
        );
        let defaults = wgpu::InstanceDescriptor::new_without_display_handle();
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { backends, flags, ..defaults });
        let mut adapters = pollster::block_on(instance.enumerate_adapters(backends));
        adapters.sort_by_cached_key(|adapter| {
            let info = adapter.get_info();
            (info.device_type == wgpu::DeviceType::Cpu, info.name, info.device_pci_bus_id, info.driver_info)
        });
        adapters
    })
}

pub fn identity(adapter: &Adapter) -> DeviceIdentity {
    let info = adapter.get_info();
    DeviceIdentity {
        backend: registry::WGPU.name.into(),
        layers: vec![StackLayer {
            name: registry::WGPU.name.into(),
            version: WGPU_VERSION.trim_start_matches("wgpu ").into(),
        }],
        path: None,
        api: info.backend.to_str().into(),
        name: info.name,
        vendor_id: info.vendor,
        device_id: info.device,
        driver_name: info.driver,
        // wgpu passes on no version but the one in this text.
        driver_version: info.driver_info.clone(),
        driver_info: info.driver_info,
        backend_version: WGPU_VERSION.into(),
        software: info.device_type == wgpu::DeviceType::Cpu,
        compiles_each_state: info.device_type == wgpu::DeviceType::Cpu,
        rules: RuleSet::WebGpu,
    }
}

/// The adapter's features that widen what a case may do.
pub fn features(adapter: &Adapter) -> Features {
    let wanted = Features::DUAL_SOURCE_BLENDING
        | Features::FLOAT32_BLENDABLE
        | Features::RG11B10UFLOAT_RENDERABLE
        | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
        | Features::TEXTURE_FORMAT_16BIT_NORM;
    adapter.features() & wanted
}

pub fn capabilities(adapter: &Adapter) -> Capabilities {
    let downlevel = adapter.get_downlevel_capabilities().flags;
    let abilities = [
        (Feature::DualSource, features(adapter).contains(Features::DUAL_SOURCE_BLENDING)),
        (Feature::IndependentBlend, downlevel.contains(DownlevelFlags::INDEPENDENT_BLEND)),
        (Feature::PerSampleShading, downlevel.contains(DownlevelFlags::MULTISAMPLED_SHADING)),
    ];
    let support = |&format| Some((format, format_support(adapter, downlevel, format)?));
    Capabilities {
        formats: Format::ALL.iter().chain(&Format::DEPTH).filter_map(support).collect(),
        features: abilities.into_iter().filter_map(|(feature, present)| present.then_some(feature)).collect(),
        emulations: EMULATIONS.into(),
        dynamic: DynamicState::BLEND_FACTOR,
        max_targets: adapter.limits().max_color_attachments.min(TARGET_SLOTS as u32),
        max_dual_source_targets: 1,
    }
}

fn format_support(adapter: &Adapter, downlevel: DownlevelFlags, format: Format) -> Option<FormatSupport> {
    if format.is_depth() && !downlevel.contains(DownlevelFlags::DEPTH_TEXTURE_AND_BUFFER_COPIES) {
        return None;
    }
    let (format, features) = (conv::texture_format(format)?, features(adapter));
    let support = if features.contains(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES) {
        adapter.get_texture_format_features(format)
    } else {
        format.guaranteed_format_features(features)
    };
    let draws = features.contains(format.required_features())
        && support.allowed_usages.contains(conv::texture_usages(1));
    // wgpu's GL backend cannot make a multisampled texture that a shader can read.
    let reads_samples = adapter.get_info().backend != wgpu::Backend::Gl
        && support.allowed_usages.contains(TextureUsages::TEXTURE_BINDING)
        && downlevel.contains(DownlevelFlags::COMPUTE_SHADERS | DownlevelFlags::VIEW_FORMATS);
    draws.then(|| FormatSupport {
        blend: support.flags.contains(wgpu::TextureFormatFeatureFlags::BLENDABLE),
        sample_counts: if reads_samples { support.flags.supported_sample_counts().iter().sum() } else { 1 },
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_reported_version_is_the_one_depended_on() {
        let major = super::WGPU_VERSION.trim_start_matches("wgpu ");
        assert!(include_str!("../../../Cargo.toml").contains(&format!("wgpu = {{ version = \"{major}.")));
    }
}
