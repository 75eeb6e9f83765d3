//! Direct3D's blend descriptors, with its field names, numbers, defaults and C layout.
//!
//! A descriptor holds whatever a program could put in it, legal or not; [`crate::validate`] says
//! which.
#![allow(non_snake_case, non_camel_case_types)]

mod enums;
#[doc(hidden)]
pub mod vulkan;

pub(crate) use enums::enumeration;
pub use enums::{ALPHA, BlendOp, Bool, Enumeration, Factor, LogicOp, Operand, Raw, Weight};

/// How many render targets a descriptor describes.
pub const TARGET_SLOTS: usize = 8;

/// `COLOR_WRITE_ENABLE_ALL`. Red is bit 0 and alpha is bit 3.
pub const WRITE_ALL: u8 = 15;

/// One render target's entry in a [`BlendDesc`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct RenderTargetBlendDesc {
    /// Whether the equations apply.
    pub BlendEnable: Bool,
    /// Whether the logic op applies.
    pub LogicOpEnable: Bool,
    /// Weighs the source's red, green and blue.
    pub SrcBlend: Raw<Factor>,
    /// Weighs the destination's red, green and blue.
    pub DestBlend: Raw<Factor>,
    /// Combines the colour terms.
    pub BlendOp: Raw<BlendOp>,
    /// Weighs the source's alpha.
    pub SrcBlendAlpha: Raw<Factor>,
    /// Weighs the destination's alpha.
    pub DestBlendAlpha: Raw<Factor>,
    /// Combines the alpha terms.
    pub BlendOpAlpha: Raw<BlendOp>,
    /// The bitwise operation.
    pub LogicOp: Raw<LogicOp>,
    /// The channels that may be written.
    pub RenderTargetWriteMask: u8,
}

/// A blend descriptor. Direct3D 11.1 and 12 share this layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct BlendDesc {
    /// Whether output 0's alpha becomes a coverage mask.
    pub AlphaToCoverageEnable: Bool,
    /// Whether each target has its own entry. If not, entry 0 governs them all.
    pub IndependentBlendEnable: Bool,
    /// The entries.
    pub RenderTarget: [RenderTargetBlendDesc; TARGET_SLOTS],
}

/// Direct3D 11.1's name for [`BlendDesc`].
pub type D3D11_BLEND_DESC1 = BlendDesc;
/// Direct3D 12's name for [`BlendDesc`].
pub type D3D12_BLEND_DESC = BlendDesc;
/// Direct3D 11.1's name for [`RenderTargetBlendDesc`].
pub type D3D11_RENDER_TARGET_BLEND_DESC1 = RenderTargetBlendDesc;
/// Direct3D 12's name for [`RenderTargetBlendDesc`].
pub type D3D12_RENDER_TARGET_BLEND_DESC = RenderTargetBlendDesc;

/// Two factors and the operation that joins their terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Equation {
    /// Weighs the source.
    pub src: Factor,
    /// Weighs the destination.
    pub dest: Factor,
    /// Combines the terms.
    pub op: BlendOp,
}

impl Equation {
    /// Direct3D's default, which writes the source.
    pub const REPLACE: Self = Self::new(Factor::One, Factor::Zero, BlendOp::Add);

    /// The equation `source × src  op  destination × dest`.
    pub const fn new(src: Factor, dest: Factor, op: BlendOp) -> Self {
        Self { src, dest, op }
    }

    /// Whether a factor names the second source, even under `MIN` or `MAX`.
    pub fn is_dual_source(self) -> bool {
        self.src.is_dual_source() || self.dest.is_dual_source()
    }

    fn from_raw(src: Raw<Factor>, dest: Raw<Factor>, op: Raw<BlendOp>) -> Self {
        Self {
            src: src.member().unwrap_or(Self::REPLACE.src),
            dest: dest.member().unwrap_or(Self::REPLACE.dest),
            op: op.member().unwrap_or(Self::REPLACE.op),
        }
    }
}

impl Default for RenderTargetBlendDesc {
    fn default() -> Self {
        Self { BlendEnable: Bool::FALSE, ..Self::blending(Equation::REPLACE, Equation::REPLACE) }
    }
}

impl RenderTargetBlendDesc {
    /// An entry that blends with these equations and writes every channel.
    pub fn blending(colour: Equation, alpha: Equation) -> Self {
        Self {
            BlendEnable: Bool::TRUE,
            LogicOpEnable: Bool::FALSE,
            SrcBlend: colour.src.into(),
            DestBlend: colour.dest.into(),
            BlendOp: colour.op.into(),
            SrcBlendAlpha: alpha.src.into(),
            DestBlendAlpha: alpha.dest.into(),
            BlendOpAlpha: alpha.op.into(),
            LogicOp: LogicOp::Noop.into(),
            RenderTargetWriteMask: WRITE_ALL,
        }
    }

    /// An entry that applies a logic op to every channel.
    pub fn logic(op: LogicOp) -> Self {
        Self { LogicOpEnable: Bool::TRUE, LogicOp: op.into(), ..Self::default() }
    }

    /// Sets the six equation fields.
    pub fn set_equations(&mut self, colour: Equation, alpha: Equation) {
        (self.SrcBlend, self.DestBlend, self.BlendOp) =
            (colour.src.into(), colour.dest.into(), colour.op.into());
        (self.SrcBlendAlpha, self.DestBlendAlpha, self.BlendOpAlpha) =
            (alpha.src.into(), alpha.dest.into(), alpha.op.into());
    }

    /// The colour equation, with defaults in place of illegal values.
    pub fn colour(&self) -> Equation {
        Equation::from_raw(self.SrcBlend, self.DestBlend, self.BlendOp)
    }

    /// The alpha equation, with defaults in place of illegal values.
    pub fn alpha(&self) -> Equation {
        Equation::from_raw(self.SrcBlendAlpha, self.DestBlendAlpha, self.BlendOpAlpha)
    }

    /// Whether the entry blends with a factor that names the second source.
    pub fn is_dual_source(&self) -> bool {
        self.BlendEnable.get() && (self.colour().is_dual_source() || self.alpha().is_dual_source())
    }

    /// The fields as numbers, in the order of the C struct.
    #[doc(hidden)]
    pub fn numbers(&self) -> [u64; 10] {
        let flag = |flag: Bool| flag.0.cast_unsigned();
        [
            flag(self.BlendEnable),
            flag(self.LogicOpEnable),
            self.SrcBlend.number(),
            self.DestBlend.number(),
            self.BlendOp.number(),
            self.SrcBlendAlpha.number(),
            self.DestBlendAlpha.number(),
            self.BlendOpAlpha.number(),
            self.LogicOp.number(),
            self.RenderTargetWriteMask.into(),
        ]
        .map(u64::from)
    }

    fn normalized(&self) -> Self {
        let mut entry = if self.BlendEnable.get() { *self } else { Self::default() };
        entry.BlendEnable = self.BlendEnable.get().into();
        entry.LogicOpEnable = self.LogicOpEnable.get().into();
        entry.LogicOp = if self.LogicOpEnable.get() { self.LogicOp } else { LogicOp::Noop.into() };
        entry.RenderTargetWriteMask = self.RenderTargetWriteMask;
        entry
    }
}

impl BlendDesc {
    /// A descriptor in which `entry` governs every target.
    pub fn shared(entry: RenderTargetBlendDesc) -> Self {
        let mut desc = Self::default();
        desc.RenderTarget[0] = entry;
        desc
    }

    /// A descriptor for up to eight targets that have these entries. It is independent only if they differ.
    #[doc(hidden)]
    pub fn of_entries(entries: &[RenderTargetBlendDesc]) -> Self {
        let mut desc = Self::shared(entries.first().copied().unwrap_or_default());
        if entries.iter().any(|entry| *entry != entries[0]) {
            desc.IndependentBlendEnable = Bool::TRUE;
            desc.RenderTarget[..entries.len()].copy_from_slice(entries);
        }
        desc
    }

    /// The index of the entry that governs `slot`. It is 0 for the depth target's, which has none of its own.
    pub fn entry_index(&self, slot: usize) -> usize {
        if self.IndependentBlendEnable.get() && slot < TARGET_SLOTS { slot } else { 0 }
    }

    /// The entry that governs `slot`.
    pub fn entry(&self, slot: usize) -> &RenderTargetBlendDesc {
        &self.RenderTarget[self.entry_index(slot)]
    }

    /// The entry that governs `slot`, for editing.
    pub fn entry_mut(&mut self, slot: usize) -> &mut RenderTargetBlendDesc {
        &mut self.RenderTarget[self.entry_index(slot)]
    }

    /// The entries that Direct3D looks at.
    pub fn entries_in_use(&self) -> &[RenderTargetBlendDesc] {
        &self.RenderTarget[..=self.entry_index(TARGET_SLOTS - 1)]
    }

    /// The descriptor as Direct3D 11's `GetDesc` returns it: ignored fields are reset, and entry 0
    /// is repeated unless blending is independent.
    pub fn normalized(&self) -> Self {
        Self {
            AlphaToCoverageEnable: self.AlphaToCoverageEnable.get().into(),
            IndependentBlendEnable: self.IndependentBlendEnable.get().into(),
            RenderTarget: std::array::from_fn(|slot| self.entry(slot).normalized()),
        }
    }

    /// The size of the C struct.
    pub const BYTES: usize = size_of::<Self>();

    /// Reads the C struct from little-endian memory.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let (words, _) = bytes.as_chunks::<4>();
        let word = |index: usize| u32::from_le_bytes(words[index]);
        let flag = |index: usize| Bool(word(index).cast_signed());
        Self {
            AlphaToCoverageEnable: flag(0),
            IndependentBlendEnable: flag(1),
            RenderTarget: std::array::from_fn(|slot| {
                let first = 2 + slot * size_of::<RenderTargetBlendDesc>() / 4;
                RenderTargetBlendDesc {
                    BlendEnable: flag(first),
                    LogicOpEnable: flag(first + 1),
                    SrcBlend: Raw::new(word(first + 2)),
                    DestBlend: Raw::new(word(first + 3)),
                    BlendOp: Raw::new(word(first + 4)),
                    SrcBlendAlpha: Raw::new(word(first + 5)),
                    DestBlendAlpha: Raw::new(word(first + 6)),
                    BlendOpAlpha: Raw::new(word(first + 7)),
                    LogicOp: Raw::new(word(first + 8)),
                    RenderTargetWriteMask: words[first + 9][0],
                }
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::mem::offset_of;

    #[test]
    fn layout_is_that_of_the_c_headers() {
        assert_eq!(size_of::<RenderTargetBlendDesc>(), 40);
        assert_eq!(size_of::<BlendDesc>(), 328);
        assert_eq!(offset_of!(BlendDesc, RenderTarget), 8);
        assert_eq!(offset_of!(RenderTargetBlendDesc, SrcBlend), 8);
        assert_eq!(offset_of!(RenderTargetBlendDesc, LogicOp), 32);
        assert_eq!(offset_of!(RenderTargetBlendDesc, RenderTargetWriteMask), 36);
    }

    #[test]
    fn bytes_land_in_their_fields() {
        let mut bytes = [0; BlendDesc::BYTES];
        bytes[4] = 1;
        bytes[8 + 7 * 40 + 12] = 6;
        bytes[8 + 7 * 40 + 36..].copy_from_slice(&[5, 0xff, 0xff, 0xff]);
        let desc = BlendDesc::from_bytes(&bytes);
        assert_eq!(desc.entry(7).DestBlend.member(), Some(Factor::InvSrcAlpha));
        assert_eq!(desc.entry(7).RenderTargetWriteMask, 5);
        assert_eq!(desc.entry(7).SrcBlend.member(), None);
    }

    #[test]
    fn normalizing_resets_ignored_fields_and_repeats_entry_zero() {
        let mut desc = BlendDesc::from_bytes(&[0; BlendDesc::BYTES]);
        desc.RenderTarget[0].RenderTargetWriteMask = WRITE_ALL;
        assert_eq!(desc.normalized(), BlendDesc::default());
    }
}
