//! Every fault that is planted, and why the rest are not.

use super::{
    Clamp, Fault, FaultKind, Half, KnownBug, Neighbour, Piece, Slot, SrgbSkip, fixes, known::NOT_MODELLED,
};
use crate::desc::{ALPHA, Enumeration};

/// Every fault that some valid case shows.
pub fn catalogue() -> Vec<Fault> {
    kinds().into_iter().filter(|&kind| why_left_out(kind).is_none()).map(Fault::from).collect()
}

/// The fault of the [`catalogue`] with this name.
pub fn by_name(name: &str) -> Option<Fault> {
    catalogue().into_iter().find(|fault| fault.name == name)
}

/// The name of each fault that no valid case can show, and the reason.
pub fn left_out() -> Vec<(String, &'static str)> {
    let known = NOT_MODELLED.iter().map(|&(name, reason)| (name.into(), reason));
    let mutants = kinds().into_iter().filter_map(|kind| Some((Fault::from(kind).name, why_left_out(kind)?)));
    known.chain(mutants).collect()
}

fn why_left_out(kind: FaultKind) -> Option<&'static str> {
    let FaultKind::Factor { slot, written, read_as } = kind else { return None };
    if slot.half() == Half::Colour {
        None
    } else if !written.is_legal_for_alpha() {
        Some("beyond Direct3D, which refuses a colour factor in an alpha slot")
    } else if written.weight(ALPHA) == read_as.weight(ALPHA) {
        Some("equivalent: in an alpha slot, Direct3D defines both factors as the same value")
    } else {
        None
    }
}

/// Each member with each other one.
fn confusions<E: Enumeration>() -> impl Iterator<Item = (E, E)> {
    E::ALL.iter().flat_map(|&a| E::ALL.iter().map(move |&b| (a, b))).filter(|(a, b)| a != b)
}

fn kinds() -> Vec<FaultKind> {
    let mut kinds: Vec<_> = KnownBug::ALL.iter().copied().map(FaultKind::Known).collect();
    for &slot in Slot::ALL {
        kinds.extend(confusions().map(|(written, read_as)| FaultKind::Factor { slot, written, read_as }));
    }
    for &half in Half::ALL {
        kinds.extend(confusions().map(|(written, read_as)| FaultKind::Op { half, written, read_as }));
    }
    kinds.extend(confusions().map(|(written, read_as)| FaultKind::LogicOp { written, read_as }));
    kinds.extend((0..4).flat_map(|a| (a + 1..4).map(move |b| FaultKind::SwappedChannels(a, b))));
    kinds.extend((0..4).map(FaultKind::MaskBitIgnored));
    kinds.extend(Clamp::ALL.iter().copied().map(FaultKind::ClampDropped));
    kinds.push(FaultKind::SnormFactorsClamped);
    kinds.extend(SrgbSkip::ALL.iter().copied().map(FaultKind::SrgbSkipped));
    kinds.extend(Piece::ALL.iter().copied().map(FaultKind::Stale));
    kinds.extend(Neighbour::ALL.iter().copied().map(FaultKind::Neighbour));
    kinds.extend([FaultKind::Bias(2), FaultKind::Bias(-2)]);
    kinds.extend(fixes::all().map(FaultKind::Fix));
    kinds
}
