//! What the readers of captures share. A capture can be larger than memory, so it is parsed as it is read, and
//! only its distinct states are kept.

use super::{Content, State};
use rustc_hash::FxHashMap;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use std::{
    cell::Cell,
    collections::hash_map::Entry,
    fmt,
    io::{self, BufReader, Read},
};

/// Counts lines as the parser takes bytes, which it does one at a time.
struct LineCounter<'a, R> {
    bytes: io::Bytes<BufReader<R>>,
    line: &'a Cell<usize>,
}

impl<R: Read> Read for LineCounter<'_, R> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(first) = buffer.first_mut() else { return Ok(0) };
        let Some(byte) = self.bytes.next().transpose()? else { return Ok(0) };
        self.line.set(self.line.get() + usize::from(byte == b'\n'));
        *first = byte;
        Ok(1)
    }
}

/// A reader of a capture's top-level objects.
pub(super) trait Blocks {
    /// Reads one. `line` follows the parser.
    fn block<'de, A: MapAccess<'de>>(&mut self, block: A, line: &Cell<usize>) -> Result<(), A::Error>;
}

/// One top-level object, or a list of them.
struct Top<'a, B>(&'a mut B, &'a Cell<usize>);

impl<'de, B: Blocks> DeserializeSeed<'de> for Top<'_, B> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, B: Blocks> Visitor<'de> for Top<'_, B> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object, or a list of objects")
    }

    fn visit_map<A: MapAccess<'de>>(self, block: A) -> Result<(), A::Error> {
        self.0.block(block, self.1)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Top(&mut *self.0, self.1))?.is_some() {}
        Ok(())
    }
}

/// Parses objects that follow one another or stand in a list, up to the end or the first error.
pub(super) fn stream(file: impl Read, blocks: &mut impl Blocks) -> Result<(), String> {
    let line = Cell::new(1);
    let bytes = BufReader::with_capacity(1 << 16, file).bytes();
    let mut parser = serde_json::Deserializer::from_reader(LineCounter { bytes, line: &line });
    while parser.end().is_err() {
        Top(blocks, &line).deserialize(&mut parser).map_err(|error| match error.is_eof() {
            true => format!("the capture is cut short at line {}", error.line()),
            false => format!("{error}; the capture was not read past that"),
        })?;
    }
    Ok(())
}

/// A capture's distinct states, in the order of their first pipelines.
#[derive(Default)]
pub(super) struct Distinct {
    states: Vec<State>,
    indices: FxHashMap<Content, usize>,
    /// How many pipelines had no blend state of their own.
    colourless: u64,
}

impl Distinct {
    /// Adds `count` pipelines that are alike, and returns their state if it is new.
    pub fn add(
        &mut self,
        name: String,
        line: usize,
        count: u64,
        content: Result<Option<Content>, String>,
    ) -> Option<&mut State> {
        let Some(content) = content.unwrap_or_else(|reason| Some(Content::Unreadable(reason))) else {
            self.colourless += count;
            return None;
        };
        match self.indices.entry(content.clone()) {
            Entry::Occupied(index) => {
                self.states[*index.get()].count += count;
                None
            }
            Entry::Vacant(index) => {
                index.insert(self.states.len());
                self.states.push(State { count, ..State::new(Some(name), Some(line), content) });
                self.states.last_mut()
            }
        }
    }

    /// The states and notes. Those before a break in the file are as good as any, so the break is one more state.
    pub fn finish(mut self, ending: Result<(), String>) -> Result<(Vec<State>, Vec<String>), String> {
        match ending {
            Ok(()) if self.states.is_empty() => {
                return Err("the capture creates no graphics pipeline with a blend state".into());
            }
            Err(reason) if self.states.is_empty() => return Err(reason),
            Err(reason) => self.states.push(State::new(None, None, Content::Unreadable(reason))),
            Ok(()) => {}
        }
        let note = format!(
            "passed over {} of the pipelines: those that write no colour, or take their blend state from a library",
            self.colourless
        );
        Ok((self.states, Vec::from_iter((self.colourless > 0).then_some(note))))
    }
}
