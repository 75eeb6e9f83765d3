//! Fossilize's JSON: a whole recording, or any number of a database's entries one after another.

use super::{
    State,
    capture::{self, Blocks, Distinct},
    vulkan::{self, Dialect},
};
use rustc_hash::FxHashMap;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use std::{cell::Cell, fmt, io::Read};

/// A document has some of these.
pub(super) const KEYS: [&str; 10] = [
    "applicationInfo",
    "samplers",
    "setLayouts",
    "pipelineLayouts",
    "shaderModules",
    "renderPasses",
    "renderPasses2",
    "computePipelines",
    "graphicsPipelines",
    "raytracingPipelines",
];

/// What bears on a pipeline's blending.
const KEPT: [&str; 6] =
    ["colorBlendState", "multisampleState", "dynamicState", "renderPass", "subpass", "pNext"];

/// Hands over the members of an object one at a time, each with its key and its line.
struct ByHash<'a, F>(&'a Cell<usize>, F);

impl<'de, F: FnMut(String, usize, Value)> DeserializeSeed<'de> for ByHash<'_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, F: FnMut(String, usize, Value)> Visitor<'de> for ByHash<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with a member for each hash")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some(hash) = members.next_key()? {
            (self.1)(hash, self.0.get(), members.next_value()?);
        }
        Ok(())
    }
}

/// The first of some pipelines that agree in all that is kept.
struct Alike {
    order: usize,
    hash: String,
    line: usize,
    count: u64,
}

/// A pipeline may come before its render pass, so pipelines wait for the end, as text.
#[derive(Default)]
struct Reader {
    pipelines: FxHashMap<String, Alike>,
    passes: FxHashMap<String, Vec<Vec<Value>>>,
}

impl Reader {
    fn add_pipeline(&mut self, hash: String, line: usize, mut pipeline: Value) {
        if let Some(members) = pipeline.as_object_mut() {
            members.retain(|key, _| KEPT.contains(&key.as_str()));
        }
        // The rest of the chain names libraries and the like, which differ for every pipeline.
        if let Some(chain) = pipeline.get_mut("pNext").and_then(Value::as_array_mut) {
            chain.retain(|link| link.get("colorAttachmentFormats").is_some());
        }
        let order = self.pipelines.len();
        self.pipelines.entry(pipeline.to_string()).or_insert(Alike { order, hash, line, count: 0 }).count +=
            1;
    }
}

impl Blocks for Reader {
    fn block<'de, A: MapAccess<'de>>(&mut self, mut block: A, line: &Cell<usize>) -> Result<(), A::Error> {
        while let Some(key) = block.next_key::<String>()? {
            match key.as_str() {
                "graphicsPipelines" => block.next_value_seed(ByHash(line, |hash, line, pipeline| {
                    self.add_pipeline(hash, line, pipeline)
                }))?,
                "renderPasses" | "renderPasses2" => {
                    block.next_value_seed(ByHash(line, |hash, _, pass| {
                        self.passes.insert(Value::String(hash).to_string(), vulkan::subpass_formats(&pass));
                    }))?
                }
                _ => _ = block.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

pub(super) fn read(file: impl Read) -> Result<(Vec<State>, Vec<String>), String> {
    let (mut reader, mut states) = (Reader::default(), Distinct::default());
    let ending = capture::stream(file, &mut reader);
    let mut pipelines = Vec::from_iter(reader.pipelines);
    pipelines.sort_by_key(|(_, alike)| alike.order);
    for (text, Alike { hash, line, count, .. }) in pipelines {
        let pipeline = serde_json::from_str(&text).expect("it was written from a value");
        let content = vulkan::pipeline(&pipeline, &reader.passes, Dialect::Fossilize);
        states.add(format!("pipeline {hash}"), line, count, content);
    }
    states.finish(ending)
}
