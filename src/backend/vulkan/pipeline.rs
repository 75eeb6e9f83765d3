//! Render passes and pipelines, cached.

use super::{
    Failure,
    cache::Cache,
    conv,
    device::{Device, Owned},
    memory::native,
    shader,
    transfer::{DRAWN, TESTED},
};
use crate::{
    case::{ALL_SLOTS, DEPTH_SLOT},
    desc::TARGET_SLOTS,
    format::Scalar,
    lower::{
        Address, Shader,
        vulkan::{PassLayout, PipelineKey},
    },
};
use arrayvec::ArrayVec;
use ash::vk;
use std::sync::Arc;

const CACHED_PIPELINES: usize = 256;
const CACHED_SHADERS: usize = 512;
const CACHED_PASSES: usize = 256;

pub(super) const DRAW_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::VERTEX.as_raw() | vk::ShaderStageFlags::FRAGMENT.as_raw(),
);

pub(super) type Pipeline = Arc<Owned<vk::Pipeline>>;
pub(super) type RenderPass = Arc<Owned<vk::RenderPass>>;

/// One descriptor set and the push constants.
pub(super) struct Bindings {
    pub pipeline: Owned<vk::PipelineLayout>,
    pub set: Owned<vk::DescriptorSetLayout>,
}

impl Bindings {
    fn new(
        device: &Arc<Device>,
        stages: vk::ShaderStageFlags,
        types: &[vk::DescriptorType],
    ) -> Result<Self, Failure> {
        let binding = vk::DescriptorSetLayoutBinding::default().descriptor_count(1).stage_flags(stages);
        let bindings: Vec<_> =
            (0..).zip(types).map(|(index, &ty)| binding.binding(index).descriptor_type(ty)).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the bindings are distinct, and within every device's limits.
        let set = device.own(unsafe { device.create_descriptor_set_layout(&info, None) })?;
        let size = size_of::<[Address; TARGET_SLOTS]>() as u32;
        let (sets, ranges) = ([set.handle], [vk::PushConstantRange { stage_flags: stages, offset: 0, size }]);
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
        // SAFETY: the set layout is alive, and every device has 128 bytes of push constants.
        Ok(Self { pipeline: device.own(unsafe { device.create_pipeline_layout(&info, None) })?, set })
    }
}

struct Modules {
    vertex: Owned<vk::ShaderModule>,
    fragment: Owned<vk::ShaderModule>,
}

pub(super) struct Pipelines {
    graphics: Cache<PipelineKey, Owned<vk::Pipeline>>,
    fetches: Cache<Scalar, Owned<vk::Pipeline>>,
    modules: Cache<Shader, Modules>,
    passes: Cache<(PassLayout, [vk::AttachmentLoadOp; ALL_SLOTS]), Owned<vk::RenderPass>>,
    pub draw_bindings: Bindings,
    pub fetch_bindings: Bindings,
    preserve_specials: bool,
    pub device: Arc<Device>,
}

impl Pipelines {
    pub fn new(device: Arc<Device>, preserve_specials: bool) -> Result<Self, Failure> {
        let (buffer, image) = (vk::DescriptorType::STORAGE_BUFFER, vk::DescriptorType::SAMPLED_IMAGE);
        Ok(Self {
            graphics: Cache::new(CACHED_PIPELINES),
            fetches: Cache::new(CACHED_PIPELINES),
            modules: Cache::new(CACHED_SHADERS),
            passes: Cache::new(CACHED_PASSES),
            draw_bindings: Bindings::new(&device, DRAW_STAGES, &[buffer])?,
            fetch_bindings: Bindings::new(&device, vk::ShaderStageFlags::COMPUTE, &[buffer, image])?,
            preserve_specials,
            device,
        })
    }

    /// A pass that starts from what the attachments hold.
    pub fn resuming_pass(&self, layout: PassLayout) -> Result<RenderPass, Failure> {
        self.pass(layout, [vk::AttachmentLoadOp::LOAD; ALL_SLOTS])
    }

    /// A pass with these load ops, by slot. It leaves layout transitions to barriers.
    pub fn pass(
        &self,
        layout: PassLayout,
        loads: [vk::AttachmentLoadOp; ALL_SLOTS],
    ) -> Result<RenderPass, Failure> {
        self.passes.get_or_make(&(layout, loads), || {
            let mut attachments = Vec::new();
            let mut attach = |format: Option<_>, load, optimal| {
                let attachment = format.map_or(vk::ATTACHMENT_UNUSED, |_| attachments.len() as u32);
                attachments.extend(format.map(|format| {
                    vk::AttachmentDescription::default()
                        .format(native(format))
                        .samples(conv::samples(layout.samples))
                        .load_op(load)
                        .store_op(vk::AttachmentStoreOp::STORE)
                        .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
                        .stencil_store_op(vk::AttachmentStoreOp::DONT_CARE)
                        .initial_layout(optimal)
                        .final_layout(optimal)
                }));
                vk::AttachmentReference { attachment, layout: optimal }
            };
            let colours = Vec::from_iter(
                (0..layout.slots).map(|slot| attach(layout.formats[slot], loads[slot], DRAWN.2)),
            );
            let depth = attach(layout.depth, loads[DEPTH_SLOT], TESTED.2);
            let mut subpasses = [vk::SubpassDescription::default().color_attachments(&colours)];
            let (mut stages, mut accesses) = (DRAWN.0, DRAWN.1);
            if layout.depth.is_some() {
                subpasses[0] = subpasses[0].depth_stencil_attachment(&depth);
                (stages, accesses) = (stages | TESTED.0, accesses | TESTED.1);
            }
            let after_earlier_passes = [vk::SubpassDependency::default()
                .src_subpass(vk::SUBPASS_EXTERNAL)
                .src_stage_mask(stages)
                .src_access_mask(accesses)
                .dst_stage_mask(stages)
                .dst_access_mask(accesses)];
            let info = vk::RenderPassCreateInfo::default()
                .attachments(&attachments)
                .subpasses(&subpasses)
                .dependencies(&after_earlier_passes);
            // SAFETY: lowering has checked the formats, the sample count and the number of slots.
            self.device.own(unsafe { self.device.create_render_pass(&info, None) })
        })
    }

    pub fn graphics(&self, key: &PipelineKey) -> Result<Pipeline, Failure> {
        self.graphics.get_or_make(key, || {
            let modules = self.modules.get_or_make(&key.shader, || {
                let vertex = self.module(&shader::vertex(&key.shader))?;
                let fragment = self.module(&shader::fragment(&key.shader, self.preserve_specials))?;
                Ok::<_, Failure>(Modules { vertex, fragment })
            })?;
            let pass = self.resuming_pass(key.layout)?;
            self.create_graphics(key, &modules, &pass)
        })
    }

    fn create_graphics(
        &self,
        PipelineKey { dynamic, also_dynamic, baked, shader, layout }: &PipelineKey,
        modules: &Modules,
        pass: &RenderPass,
    ) -> Result<Owned<vk::Pipeline>, Failure> {
        let stages = [
            stage(vk::ShaderStageFlags::VERTEX, &modules.vertex),
            stage(vk::ShaderStageFlags::FRAGMENT, &modules.fragment),
        ];
        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_STRIP);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let sample_mask = [baked.sample_mask];
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(conv::samples(layout.samples))
            .sample_shading_enable(shader.per_sample)
            .min_sample_shading(shader.per_sample.into())
            .sample_mask(&sample_mask)
            .alpha_to_coverage_enable(baked.alpha_to_coverage)
            .alpha_to_one_enable(baked.alpha_to_one);
        let depth = conv::depth_state(baked.depth);
        let attachments = baked.targets.each_ref().map(conv::attachment_state);
        let mut blend = vk::PipelineColorBlendStateCreateInfo::default()
            .logic_op_enable(baked.logic_op_enable)
            .logic_op(conv::logic_op(baked.logic_op))
            .attachments(&attachments[..layout.slots])
            .blend_constants(baked.blend_factor.floats());
        let enables = conv::write_enables(baked.write_enables);
        let mut enables =
            vk::PipelineColorWriteCreateInfoEXT::default().color_write_enables(&enables[..layout.slots]);
        if baked.write_enables != u8::MAX {
            blend = blend.push_next(&mut enables);
        }
        let states: ArrayVec<_, 16> = conv::dynamic_states(*dynamic, *also_dynamic).collect();
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(self.draw_bindings.pipeline.handle)
            .render_pass(pass.handle);
        // SAFETY: the handles are alive, and lowering has kept the state to the enabled features.
        self.own_only(unsafe {
            self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
        })
    }

    /// The pipeline that reads every sample of an image whose texels have this type.
    pub fn fetch(&self, scalar: Scalar) -> Result<Pipeline, Failure> {
        self.fetches.get_or_make(&scalar, || {
            let module = self.module(&shader::fetch(scalar))?;
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage(vk::ShaderStageFlags::COMPUTE, &module))
                .layout(self.fetch_bindings.pipeline.handle);
            // SAFETY: the handles are alive, and the layout is the one that the shader declares.
            self.own_only(unsafe {
                self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
            })
        })
    }

    fn module(&self, code: &[u32]) -> Result<Owned<vk::ShaderModule>, Failure> {
        let info = vk::ShaderModuleCreateInfo::default().code(code);
        // SAFETY: the code is from `shader`, which declares only capabilities that are enabled.
        self.device.own(unsafe { self.device.create_shader_module(&info, None) })
    }

    fn own_only(
        &self,
        created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> Result<Owned<vk::Pipeline>, Failure> {
        self.device.own(created.map(|pipelines| pipelines[0]).map_err(|(_, error)| error))
    }
}

fn stage(
    stage: vk::ShaderStageFlags,
    module: &Owned<vk::ShaderModule>,
) -> vk::PipelineShaderStageCreateInfo<'_> {
    vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module.handle).name(c"main")
}
