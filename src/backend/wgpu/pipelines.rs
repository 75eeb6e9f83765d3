//! Shader modules and pipelines, made on first use.

use super::conv;
use crate::{
    format::Scalar,
    lower::{
        Shader,
        webgpu::{self, PipelineKey},
    },
};
use rustc_hash::FxHashMap;
use std::{borrow::Cow, hash::Hash};

/// The most objects of one kind that are kept. A sweep never repeats a state, so more would not help.
const CACHE_CAPACITY: usize = 256;

/// A map that starts afresh when it is full. Recorded commands keep what they use alive.
struct Cache<K, V>(FxHashMap<K, V>);

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    fn new() -> Self {
        Self(FxHashMap::default())
    }

    fn get(&mut self, key: K, create: impl FnOnce(&K) -> V) -> V {
        if self.0.len() == CACHE_CAPACITY && !self.0.contains_key(&key) {
            self.0.clear();
        }
        self.0.entry(key).or_insert_with_key(create).clone()
    }
}

pub struct Pipelines {
    device: wgpu::Device,
    /// The colours and their addresses, as every render pipeline binds them.
    pub bindings: wgpu::BindGroupLayout,
    layout: wgpu::PipelineLayout,
    modules: Cache<Shader, wgpu::ShaderModule>,
    render: Cache<PipelineKey, wgpu::RenderPipeline>,
    fetch: Cache<Scalar, wgpu::ComputePipeline>,
}

impl Pipelines {
    pub fn new(device: &wgpu::Device) -> Self {
        let entries = [wgpu::BindGroupLayoutEntry {
            binding: 0,
            visibility: wgpu::ShaderStages::VERTEX_FRAGMENT,
            ty: wgpu::BindingType::Texture {
                sample_type: wgpu::TextureSampleType::Uint,
                view_dimension: wgpu::TextureViewDimension::D2,
                multisampled: false,
            },
            count: None,
        }];
        let bindings = device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&bindings)],
            ..Default::default()
        });
        let (modules, render, fetch) = (Cache::new(), Cache::new(), Cache::new());
        Self { device: device.clone(), bindings, layout, modules, render, fetch }
    }

    pub fn render(&mut self, key: PipelineKey) -> wgpu::RenderPipeline {
        self.render.get(key, |key| {
            let module = &self.modules.get(key.shader, |shader| compile(&self.device, &webgpu::wgsl(shader)));
            self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: Some(&self.layout),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                primitive: wgpu::PrimitiveState {
                    topology: wgpu::PrimitiveTopology::TriangleStrip,
                    ..Default::default()
                },
                depth_stencil: conv::depth_stencil(key),
                multisample: conv::multisample(key),
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    targets: &conv::targets(key),
                }),
                multiview_mask: None,
                cache: None,
            })
        })
    }

    /// The pipeline that reads every sample of a texture.
    pub fn fetch(&mut self, scalar: Scalar) -> wgpu::ComputePipeline {
        self.fetch.get(scalar, |&scalar| {
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &compile(&self.device, &webgpu::fetch_wgsl(scalar)),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            })
        })
    }

    /// A group with these resources at bindings from 0.
    pub fn bind<const N: usize>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: [wgpu::BindingResource; N],
    ) -> wgpu::BindGroup {
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }
}

fn compile(device: &wgpu::Device, wgsl: &str) -> wgpu::ShaderModule {
    // Given the text, wgpu would embed it under validation, which older layers take for bad SPIR-V.
    let module = wgpu::naga::front::wgsl::parse_str(wgsl).expect("the generated WGSL is well formed");
    let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}
