//! What `gfxrecon-convert` writes, as JSON Lines or as one list: a block for each call.

use super::{
    State,
    capture::{self, Blocks, Distinct},
    direct3d,
    vulkan::{self, Dialect, items},
};
use rustc_hash::FxHashMap;
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::Value;
use std::{cell::Cell, fmt, io::Read};

/// A block has one of these.
pub(super) const KEYS: [&str; 7] = ["header", "function", "method", "vkFunc", "meta", "annotation", "frame"];

/// The calls that matter, by what they are given.
#[derive(Clone, Copy)]
enum Kind {
    Direct3dPipeline,
    Direct3dStream,
    RenderPass,
    VulkanPipelines,
}

impl Kind {
    fn of(call: &str) -> Option<Self> {
        Some(match call {
            "CreateGraphicsPipelineState" | "LoadGraphicsPipeline" => Self::Direct3dPipeline,
            "CreatePipelineState" | "LoadPipeline" => Self::Direct3dStream,
            "vkCreateRenderPass" | "vkCreateRenderPass2" | "vkCreateRenderPass2KHR" => Self::RenderPass,
            "vkCreateGraphicsPipelines" => Self::VulkanPipelines,
            _ => return None,
        })
    }
}

/// A call. The arguments of one that does not matter are not kept.
#[derive(Default)]
struct Call {
    name: String,
    returned: Value,
    args: Value,
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum CallKey {
    Name,
    Return,
    Args,
    #[serde(other)]
    Other,
}

impl<'de> Visitor<'de> for Call {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a call")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut call: A) -> Result<Self, A::Error> {
        while let Some(key) = call.next_key()? {
            let may_matter = self.name.is_empty() || Kind::of(&self.name).is_some();
            match key {
                CallKey::Name => self.name = call.next_value()?,
                CallKey::Return if may_matter => self.returned = call.next_value()?,
                CallKey::Args if may_matter => self.args = call.next_value()?,
                _ => _ = call.next_value::<IgnoredAny>()?,
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Call {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

#[derive(Deserialize)]
struct Block {
    index: Option<Value>,
    #[serde(alias = "method", alias = "vkFunc")]
    function: Option<Call>,
}

#[derive(Default)]
struct Reader {
    states: Distinct,
    /// The formats of each subpass, by the render pass's handle.
    passes: FxHashMap<String, Vec<Vec<Value>>>,
}

impl Blocks for Reader {
    fn block<'de, A: MapAccess<'de>>(&mut self, block: A, line: &Cell<usize>) -> Result<(), A::Error> {
        let line = line.get();
        let Block { index, function } = Block::deserialize(MapAccessDeserializer::new(block))?;
        let Some(Call { name, returned, args }) = function else { return Ok(()) };
        let contents = match Kind::of(&name) {
            None => return Ok(()),
            Some(Kind::RenderPass) => {
                self.passes
                    .insert(args["pRenderPass"].to_string(), vulkan::subpass_formats(&args["pCreateInfo"]));
                return Ok(());
            }
            Some(Kind::Direct3dPipeline) => vec![direct3d::pipeline(&args["pDesc"]).map(Some)],
            Some(Kind::Direct3dStream) => vec![direct3d::stream(&args["pDesc"])],
            Some(Kind::VulkanPipelines) => {
                let infos = items(&args["pCreateInfos"]).iter();
                infos.map(|info| vulkan::pipeline(info, &self.passes, Dialect::Gfxreconstruct)).collect()
            }
        };
        let call = index.map_or_else(|| name.clone(), |index| format!("{name} {index}"));
        let failure = returned.as_str().filter(|result| !["S_OK", "S_FALSE", "VK_SUCCESS"].contains(result));
        let is_one_of_several = contents.len() > 1;
        for (number, content) in contents.into_iter().enumerate() {
            let name = if is_one_of_several { format!("{call}, pipeline {number}") } else { call.clone() };
            if let Some(state) = self.states.add(name, line, 1, content) {
                state.remark = failure.map(|result| format!("the call returned {result}"));
            }
        }
        Ok(())
    }
}

pub(super) fn read(file: impl Read) -> Result<(Vec<State>, Vec<String>), String> {
    let mut reader = Reader::default();
    let ending = capture::stream(file, &mut reader);
    reader.states.finish(ending)
}
