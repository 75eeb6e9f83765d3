//! Bugs that public drivers and translation layers have had, and where each was fixed or reported.

use super::Group;
use crate::{
    case::{Case, Image, Start},
    format::FormatClass,
};

macro_rules! known_bugs {
    ($($(#[$doc:meta])* $member:ident = $name:literal, $group:ident, $source:literal;)*) => {
        /// A public bug. Where its record leaves a detail open, the description says what was chosen.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum KnownBug {
            $($(#[$doc])* $member,)*
        }

        impl KnownBug {
            /// Every bug.
            pub const ALL: &[Self] = &[$(Self::$member),*];

            /// Where the bug was fixed or reported.
            pub fn source(self) -> &'static str {
                match self { $(Self::$member => $source,)* }
            }

            pub(super) fn name(self) -> &'static str {
                match self { $(Self::$member => $name,)* }
            }

            pub(super) fn group(self) -> Group {
                match self { $(Self::$member => Group::$group,)* }
            }
        }
    };
}

known_bugs! {
    /// lavapipe: after a draw with a logic op, draws without one get it too, until the command
    /// buffer ends.
    LogicOpLatched = "logic-op-latched", KnownExact,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/2b14a7658a4";
    /// llvmpipe: where the format has no alpha, `SRC_ALPHA_SAT` is 0 even for a negative source alpha.
    SaturateZeroWithoutAlpha = "saturate-zero-without-alpha", KnownExact,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/e57b98bad33";
    /// llvmpipe: a NaN from the shader enters an sRGB target's blender as 1.
    SrgbNanAsOne = "srgb-nan-as-one", KnownExact,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/754319490f6";
    /// SwiftShader: alpha's `REV_SUBTRACT` gives 0, unless its source factor is `ZERO` or `ONE` or
    /// its destination factor is `ZERO`.
    AlphaRevSubtractZero = "alpha-rev-subtract-zero", KnownExact,
        "https://github.com/google/swiftshader/commit/0e14a2e3d";
    /// SwiftShader: with several slots, each gets no blending and a full mask.
    DefaultsWithSeveralTargets = "defaults-with-several-targets", KnownExact,
        "https://github.com/google/swiftshader/commit/558df923f";
    /// Mesa's shader blending: the constant reaches a normalized target's blender unclamped.
    RawConstant = "raw-constant", KnownExact,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/f9839e7e1b4";
    /// turnip: every logic op acts as `COPY`.
    LogicOpAsCopy = "logic-op-as-copy", KnownExact,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/596e82510da";
    /// dzn: slot 0's state governs all slots, unless two adjacent ones happen to agree.
    IndependenceInverted = "independence-inverted", KnownExact,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/3f0bbb19de6";
    /// DXVK: A8 is blended as the red of a format without alpha, by the colour equation.
    A8ByColourEquation = "a8-by-colour-equation", KnownExact,
        "https://github.com/doitsujin/dxvk/commit/8d1b9eca5";
    /// DXVK: exported coverage does not turn alpha-to-coverage off.
    AlphaToCoverageDespiteExport = "alpha-to-coverage-despite-export", KnownExact,
        "https://github.com/doitsujin/dxvk/commit/d66f8385c";
    /// DXVK: the default constant is all zeros. A case has no unset constant, so all ones stands for it.
    DefaultConstantZero = "default-constant-zero", KnownExact,
        "https://github.com/doitsujin/dxvk/commit/586d0de7b";
    /// wgpu on GL: alpha-to-coverage left on by one command buffer stays on in the next, until a
    /// draw there asks for it.
    AlphaToCoverageLeaks = "alpha-to-coverage-leaks", KnownExact,
        "https://github.com/gfx-rs/wgpu/pull/3589";
    /// Mesa's shader blending: a missing destination alpha is read from padding, here 0.
    PaddingAsDestAlpha = "padding-as-dest-alpha", KnownPartial,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/fca457790e1";
    /// radv: `BLEND_FACTOR` in any slot is encoded as another factor, here `SRC1_COLOR`.
    ConstantFactorMisencoded = "constant-factor-misencoded", KnownPartial,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/00c649339bd";
    /// radv: blending to R11G11B10 takes source values near 0 or 1, here within 2⁻¹¹, as exact.
    SmallFloatSourceSnapped = "small-float-source-snapped", KnownPartial,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/524848707b4";
    /// radv: when only a dynamic write mask changes, colour or alpha that the draw before masked
    /// off wholly is still not written.
    MaskedGroupsStayOff = "masked-groups-stay-off", KnownPartial,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/25a5d7ac0d5";
    /// iris: a cleared sRGB target's colour is encoded twice in each block, here 8 × 4, that a draw
    /// touches.
    SrgbClearEncodedTwice = "srgb-clear-encoded-twice", KnownPartial,
        "https://gitlab.freedesktop.org/mesa/mesa/-/commit/f8961ea0865";
    /// DXVK: the state cache compares only the outer flags, so a state whose hash collides, here
    /// one in 16, gets the earlier one's entries.
    StateCacheCollides = "state-cache-collides", KnownPartial,
        "https://github.com/doitsujin/dxvk/commit/1a8567a36";
    /// Intel's Direct3D 12 driver: `DEST_ALPHA` as both source factors goes wrong, here by writing
    /// nothing. `SUBTRACT` with `ZERO` destination factors is known to work.
    DestAlphaSourcesSkipDraw = "dest-alpha-sources-skip-draw", KnownInsufficient,
        "https://github.com/google/dawn/commit/dd0332ec91";
    /// Adreno's GL driver: disabling blending after a dual-source draw goes wrong while the factors
    /// still name the second source, here by leaving blending on.
    DualSourceOutlivesDisable = "dual-source-outlives-disable", KnownInsufficient,
        "https://github.com/google/skia, mustResetBlendFuncBetweenDualSourceAndDisable in GrGLCaps.h";
}

/// Public bugs that are not planted, and why.
pub(super) const NOT_MODELLED: [(&str, &str); 2] = [
    (
        "srgb-encode-by-larger-segment",
        "legal: the larger of the capped line and the power is within 0.01 code of the sRGB curve, and the \
         error lay in an approximate power (https://github.com/google/swiftshader/commit/55560f9df)",
    ),
    (
        "dual-source-outputs-compacted",
        "beyond any valid case: Direct3D leaves dual-source blending undefined when a source is unwritten \
         (https://gitlab.freedesktop.org/mesa/mesa/-/commit/ea0ae17fc45)",
    ),
];

/// [`KnownBug::SrgbClearEncodedTwice`]. No draw reads a block before touching it, so all can change
/// at the start.
pub(super) fn encode_clears_twice(case: &Case, image: &mut Image) {
    const BLOCK_WIDTH: u32 = 8;
    const BLOCK_HEIGHT: u32 = 4;
    let samples = case.samples as usize;
    for (slot, target) in case.bound_targets() {
        if target.start != Start::Clear || target.format.class() != FormatClass::Srgb {
            continue;
        }
        let twice = target.format.nearest(target.format.without_curve().decode(target.dest_at(0)));
        for draw in case.draws.iter().filter(|draw| draw.output(slot).is_some()) {
            let mut blocks = draw.rect;
            let right = (blocks.x + blocks.width).next_multiple_of(BLOCK_WIDTH).min(case.width);
            let bottom = (blocks.y + blocks.height).next_multiple_of(BLOCK_HEIGHT).min(case.height);
            blocks.x -= blocks.x % BLOCK_WIDTH;
            blocks.y -= blocks.y % BLOCK_HEIGHT;
            (blocks.width, blocks.height) = (right - blocks.x, bottom - blocks.y);
            for pixel in blocks.pixels(case.width) {
                image.targets[slot][pixel * samples..][..samples].fill(twice);
            }
        }
    }
}
