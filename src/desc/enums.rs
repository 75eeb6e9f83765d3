//! Direct3D's blend enumerations, and the raw form that can also hold illegal values.

use std::{fmt, marker::PhantomData};

/// An enumeration with Direct3D's numbers and names.
pub trait Enumeration: Copy + Eq + 'static {
    /// Every member, in the order of their numbers.
    const ALL: &'static [Self];
    /// The number in Direct3D's headers.
    fn number(self) -> u32;
    /// The name in Direct3D's headers, without its prefix.
    fn name(self) -> &'static str;
    /// The member with this number.
    fn from_number(number: u32) -> Option<Self>;
    /// The member's position in [`Self::ALL`].
    fn index(self) -> usize {
        Self::ALL.iter().take_while(|&&member| member != self).count()
    }
}

macro_rules! enumeration {
    (
        $(#[$doc:meta])* $type:ident { $($member:ident = $number:literal $name:literal,)* }
        $(unlisted { $($extra:ident = $extra_number:literal $extra_name:literal,)* })?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[repr(u8)]
        pub enum $type {
            $(#[doc = concat!("`", $name, "`")] #[serde(rename = $name)] $member = $number,)*
            $($(#[doc = concat!("`", $extra_name, "`")] #[serde(rename = $extra_name)] $extra = $extra_number,)*)?
        }

        impl $crate::desc::Enumeration for $type {
            const ALL: &'static [Self] = &[$(Self::$member),*];
            fn number(self) -> u32 {
                self as u32
            }
            fn name(self) -> &'static str {
                match self { $(Self::$member => $name,)* $($(Self::$extra => $extra_name,)*)? }
            }
            fn from_number(number: u32) -> Option<Self> {
                match number { $($number => Some(Self::$member),)* _ => None }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::desc::Enumeration::name(*self))
            }
        }
    };
}
pub(crate) use enumeration;

enumeration! {
    /// A blend factor: `D3D11_BLEND` and `D3D12_BLEND`.
    Factor {
        Zero = 1 "ZERO",
        One = 2 "ONE",
        SrcColor = 3 "SRC_COLOR",
        InvSrcColor = 4 "INV_SRC_COLOR",
        SrcAlpha = 5 "SRC_ALPHA",
        InvSrcAlpha = 6 "INV_SRC_ALPHA",
        DestAlpha = 7 "DEST_ALPHA",
        InvDestAlpha = 8 "INV_DEST_ALPHA",
        DestColor = 9 "DEST_COLOR",
        InvDestColor = 10 "INV_DEST_COLOR",
        SrcAlphaSat = 11 "SRC_ALPHA_SAT",
        BlendFactor = 14 "BLEND_FACTOR",
        InvBlendFactor = 15 "INV_BLEND_FACTOR",
        Src1Color = 16 "SRC1_COLOR",
        InvSrc1Color = 17 "INV_SRC1_COLOR",
        Src1Alpha = 18 "SRC1_ALPHA",
        InvSrc1Alpha = 19 "INV_SRC1_ALPHA",
        AlphaFactor = 20 "ALPHA_FACTOR",
        InvAlphaFactor = 21 "INV_ALPHA_FACTOR",
    }
}

enumeration! {
    /// How the two terms combine: `D3D11_BLEND_OP` and `D3D12_BLEND_OP`.
    ///
    /// `SUBTRACT` is source minus destination. Microsoft's reference page words it the other way
    /// round; Windows, and every translation layer, do it this way.
    BlendOp {
        Add = 1 "ADD",
        Subtract = 2 "SUBTRACT",
        RevSubtract = 3 "REV_SUBTRACT",
        Min = 4 "MIN",
        Max = 5 "MAX",
    }
}

enumeration! {
    /// A bitwise operation: `D3D11_LOGIC_OP` and `D3D12_LOGIC_OP`.
    LogicOp {
        Clear = 0 "CLEAR",
        Set = 1 "SET",
        Copy = 2 "COPY",
        CopyInverted = 3 "COPY_INVERTED",
        Noop = 4 "NOOP",
        Invert = 5 "INVERT",
        And = 6 "AND",
        Nand = 7 "NAND",
        Or = 8 "OR",
        Nor = 9 "NOR",
        Xor = 10 "XOR",
        Equiv = 11 "EQUIV",
        AndReverse = 12 "AND_REVERSE",
        AndInverted = 13 "AND_INVERTED",
        OrReverse = 14 "OR_REVERSE",
        OrInverted = 15 "OR_INVERTED",
    }
}

/// One of the four colours that enter the blender.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Operand {
    /// The shader's output for the target.
    Source,
    /// What the target holds.
    Dest,
    /// The blend constant.
    Constant,
    /// The shader's second output, under dual-source blending.
    SecondSource,
}

impl Operand {
    /// Every operand, in the order of `operand as usize`.
    pub const ALL: [Self; 4] = [Self::Source, Self::Dest, Self::Constant, Self::SecondSource];
}

/// What a factor stands for in one channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// 0.
    Zero,
    /// 1.
    One,
    /// One channel of an operand.
    Plain(Operand, usize),
    /// 1 minus one channel of an operand.
    Inverse(Operand, usize),
    /// min(source alpha, 1 − destination alpha).
    Saturate,
}

/// The index of alpha in every four-channel array. Red, green and blue come before it.
pub const ALPHA: usize = 3;

impl Factor {
    /// What the factor means when it weighs `channel`.
    #[inline]
    pub fn weight(self, channel: usize) -> Weight {
        use {Operand::*, Weight::*};
        match self {
            Self::Zero => Zero,
            Self::One => One,
            Self::SrcColor => Plain(Source, channel),
            Self::InvSrcColor => Inverse(Source, channel),
            Self::SrcAlpha => Plain(Source, ALPHA),
            Self::InvSrcAlpha => Inverse(Source, ALPHA),
            Self::DestAlpha => Plain(Dest, ALPHA),
            Self::InvDestAlpha => Inverse(Dest, ALPHA),
            Self::DestColor => Plain(Dest, channel),
            Self::InvDestColor => Inverse(Dest, channel),
            Self::SrcAlphaSat if channel == ALPHA => One,
            Self::SrcAlphaSat => Saturate,
            Self::BlendFactor => Plain(Constant, channel),
            Self::InvBlendFactor => Inverse(Constant, channel),
            Self::Src1Color => Plain(SecondSource, channel),
            Self::InvSrc1Color => Inverse(SecondSource, channel),
            Self::Src1Alpha => Plain(SecondSource, ALPHA),
            Self::InvSrc1Alpha => Inverse(SecondSource, ALPHA),
            Self::AlphaFactor => Plain(Constant, ALPHA),
            Self::InvAlphaFactor => Inverse(Constant, ALPHA),
        }
    }

    /// Whether the factor reads the shader's second output.
    pub fn is_dual_source(self) -> bool {
        matches!(self, Self::Src1Color | Self::InvSrc1Color | Self::Src1Alpha | Self::InvSrc1Alpha)
    }

    /// Whether Direct3D accepts the factor in `SrcBlendAlpha` and `DestBlendAlpha`.
    pub fn is_legal_for_alpha(self) -> bool {
        use Factor::*;
        !matches!(self, SrcColor | InvSrcColor | DestColor | InvDestColor | Src1Color | InvSrc1Color)
    }

    /// Whether the factor exists in Direct3D 12 alone.
    pub fn is_d3d12_only(self) -> bool {
        matches!(self, Self::AlphaFactor | Self::InvAlphaFactor)
    }
}

impl BlendOp {
    /// Whether the operation multiplies by the factors. `MIN` and `MAX` do not.
    pub fn uses_factors(self) -> bool {
        !matches!(self, Self::Min | Self::Max)
    }
}

impl LogicOp {
    /// The operation on all 32 bits.
    pub fn apply(self, source: u32, dest: u32) -> u32 {
        match self {
            Self::Clear => 0,
            Self::Set => !0,
            Self::Copy => source,
            Self::CopyInverted => !source,
            Self::Noop => dest,
            Self::Invert => !dest,
            Self::And => source & dest,
            Self::Nand => !(source & dest),
            Self::Or => source | dest,
            Self::Nor => !(source | dest),
            Self::Xor => source ^ dest,
            Self::Equiv => !(source ^ dest),
            Self::AndReverse => source & !dest,
            Self::AndInverted => !source & dest,
            Self::OrReverse => source | !dest,
            Self::OrInverted => !source | dest,
        }
    }
}

/// An enumeration as C stores it: four bytes that may or may not name a member.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Raw<E>(u32, PhantomData<E>);

impl<E: Enumeration> Raw<E> {
    /// Wraps any number, legal or not.
    pub const fn new(number: u32) -> Self {
        Self(number, PhantomData)
    }

    /// The stored number.
    pub const fn number(self) -> u32 {
        self.0
    }

    /// The member that the number names, if any.
    pub fn member(self) -> Option<E> {
        E::from_number(self.0)
    }
}

impl<E: Enumeration> From<E> for Raw<E> {
    fn from(member: E) -> Self {
        Self::new(member.number())
    }
}

impl<E: Enumeration> fmt::Display for Raw<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.member() {
            Some(member) => f.pad(member.name()),
            None => self.0.fmt(f),
        }
    }
}

impl<E: Enumeration> fmt::Debug for Raw<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Windows' `BOOL`: four bytes, true when not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Bool(pub i32);

impl Bool {
    /// `FALSE`.
    pub const FALSE: Self = Self(0);
    /// `TRUE`.
    pub const TRUE: Self = Self(1);

    /// Whether Direct3D reads the value as true.
    pub fn get(self) -> bool {
        self.0 != 0
    }
}

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}
