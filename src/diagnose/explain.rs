//! Chooses the explanation that fits what a device drew, if one does.

use crate::{
    case::Case,
    cause::{Channels, CoverageSource, Drawn, Explanation, Neighbour, Piece, Site, Term},
    desc::{ALPHA, BlendOp, Enumeration, Factor, LogicOp, Operand, WRITE_ALL},
    oracle::{Fragment, Spot},
};

/// Other bugs lie near this one on a real driver, so an explanation may miss one failing probe in
/// this many, if each miss can then be put down to one.
const TOLERATED_MISSES: usize = 12;
/// An explanation that fits this many of a probe's wrong channels is taken to fit the rest.
const SPOTS_CHECKED: usize = 32;

/// What a device drew for one probe.
pub(super) struct Sighted<'a> {
    pub drawn: &'a Drawn,
    pub site: Site,
    /// The wrong channels of the site's target that no known cause accounts for.
    pub wrong: &'a [Spot],
}

impl Sighted<'_> {
    /// Whether the explanation accounts for the wrong channels.
    pub fn is_explained_by(&self, explanation: Explanation) -> bool {
        let own = [(self.site.draw, explanation)];
        let all: Vec<_> = (0..self.drawn.case.draws.len()).map(|draw| (draw, explanation)).collect();
        let mut spots = self.wrong.iter().step_by(self.wrong.len().div_ceil(SPOTS_CHECKED).max(1) | 1);
        spots.all(|&spot| self.drawn.fits(spot, &own) || (all.len() > 1 && self.drawn.fits(spot, &all)))
    }

    /// Whether the explanation fits only because it would leave the result undefined.
    fn is_left_open_by(&self, explanation: Explanation) -> bool {
        let hypothesis =
            |draw, slot, fragment: &mut Fragment| explanation.apply(&self.drawn.case, draw, slot, fragment);
        self.wrong.iter().all(|&spot| self.drawn.oracle().supposing(&hypothesis).allowed(spot).is_any())
    }

    /// Whether some channel is right that the explanation says should be wrong.
    pub fn refutes(&self, explanation: Explanation) -> bool {
        let (case, slot) = (&self.drawn.case, self.site.spot.slot);
        let Some(target) = case.target(slot) else { return false };
        let samples = (0..case.pixel_count())
            .flat_map(|pixel| (0..case.samples as usize).map(move |sample| (pixel, sample)));
        let mut spots = samples.flat_map(|(pixel, sample)| {
            target.format.channels().map(move |(channel, _)| Spot { slot, pixel, sample, channel })
        });
        spots.any(|spot| {
            !self.drawn.fits(spot, &[(self.site.draw, explanation)])
                && !self.drawn.judgement.wrong.contains(&spot)
        })
    }
}

/// Every explanation that could apply at a site. Of two that fit equally, the earlier is chosen.
fn candidates(case: &Case, site: Site) -> Vec<Explanation> {
    use Explanation::*;
    let Some(draw) = case.draws.get(site.draw) else { return Vec::new() };
    let entry = draw.blend.entry(site.spot.slot);
    let (channels, equation) = if site.spot.channel == ALPHA {
        (Channels::Alpha, entry.alpha())
    } else {
        (Channels::Colour, entry.colour())
    };
    let mut all = Vec::new();
    if site.draw > 0 {
        all.extend(Piece::ALL.iter().map(|&piece| Stale { piece }));
        all.extend(
            [Piece::LogicOp, Piece::BlendEnable, Piece::AlphaToCoverage].map(|piece| StaysOn { piece }),
        );
    }
    all.extend(
        [Operand::Source, Operand::Constant, Operand::SecondSource].map(|operand| NotClamped { operand }),
    );
    all.extend([ResultWraps, FactorsClamped, NanActsAsOne, CoveragesCombined, IntegerAlphaCovers]);
    all.extend(
        [(true, false), (false, true), (true, true)].map(|(decode, encode)| SrgbSkipped { decode, encode }),
    );
    all.extend(CoverageSource::ALL.iter().map(|&source| CoverageIgnored { source }));
    if entry.BlendEnable.get() {
        for (factor, term) in [(equation.src, Term::Source), (equation.dest, Term::Dest)] {
            let others = Factor::ALL.iter().filter(|&&other| {
                other != factor && (channels != Channels::Alpha || other.is_legal_for_alpha())
            });
            all.extend(others.flat_map(|&acts_as| {
                [term, Term::Both].map(|term| FactorActsAs { factor, acts_as, term, channels })
            }));
        }
        all.extend(BlendOp::ALL.iter().map(|&acts_as| OpActsAs { op: equation.op, acts_as, channels }));
    }
    if let Some(op) =
        draw.blend.RenderTarget[0].LogicOp.member().filter(|_| draw.blend.RenderTarget[0].LogicOpEnable.get())
    {
        all.extend(LogicOp::ALL.iter().map(|&acts_as| LogicOpActsAs { op, acts_as }));
        all.push(LogicOpIgnored);
    }
    all.extend([1, 2, 4, 8, 7, WRITE_ALL].map(|bits| MaskIgnored { bits }));
    all.extend([
        MissingAlphaIsZero,
        ConstantIsZero,
        BlendingNotDisabled,
        ColourEquationOnAlpha,
        ColourOpOnAlpha,
        MinMaxUseFactors,
    ]);
    for scope in [channels, Channels::All] {
        all.extend([
            NothingWritten { channels: scope },
            BlendingSkipped { channels: scope },
            ZeroWritten { channels: scope },
        ]);
    }
    all.push(DefaultState);
    for piece in [Piece::Entry, Piece::WriteMask, Piece::Equations, Piece::BlendEnable] {
        all.extend(Neighbour::ALL.iter().map(|&neighbour| UsesNeighbour { neighbour, piece }));
    }
    for channels in [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]] {
        all.extend([ChannelsSwapped { channels }, SourceChannelsSwapped { channels }]);
    }
    let orders = (0..=u8::MAX).map(|digits| [0, 2, 4, 6].map(|shift| digits >> shift & 3));
    let shuffles =
        orders.filter(|order| (0..4).all(|channel| order.contains(&channel)) && !order.is_sorted());
    all.extend(shuffles.map(|read_from| ConstantShuffled { read_from }));
    all.extend([1, -1, 2, -2, 3, -3, 4, -4].map(|codes| Bias { codes }));
    all
}

/// The explanation that fits all of `own` and best fits `probes`, unless it misses too many of them.
/// One of `nearby`, which explain known bugs one step away, wins a tie.
pub(super) fn choose(own: &Sighted, probes: &[Sighted], nearby: &[Explanation]) -> Option<Explanation> {
    let (failing, passing): (Vec<_>, Vec<_>) = probes.iter().partition(|probe| !probe.wrong.is_empty());
    let tolerated = failing.len() / TOLERATED_MISSES;
    let mut most_misses = tolerated;
    let mut best = Vec::new();
    // An explanation that leaves a needed draw out of account fits by chance, if at all.
    let accounts_for_draws = |explanation: &Explanation| match (own.drawn.case.draws.len(), explanation) {
        (1, _) | (2, Explanation::Stale { .. }) | (_, Explanation::StaysOn { .. }) => true,
        _ => explanation.is_between_draws() && nearby.contains(explanation),
    };
    for explanation in candidates(&own.drawn.case, own.site).into_iter().filter(accounts_for_draws) {
        if !own.is_explained_by(explanation) || own.is_left_open_by(explanation) || own.refutes(explanation) {
            continue;
        }
        let misses =
            failing.iter().filter(|probe| !probe.is_explained_by(explanation)).take(most_misses + 1).count();
        if misses < most_misses {
            best.clear();
            most_misses = misses;
        }
        if misses == most_misses {
            best.push(explanation);
        }
    }
    let refuting =
        |probes: &[&Sighted], explanation| probes.iter().filter(|probe| probe.refutes(explanation)).count();
    let half_right = best.into_iter().map(|explanation| (explanation, refuting(&failing, explanation)));
    let best: Vec<_> = half_right.filter(|&(_, half_right)| half_right <= tolerated).collect();
    // The fewer exceptions an explanation needs, the more it says.
    let exceptions = |&&(explanation, half_right): &&(Explanation, usize)| {
        if best.len() > 1 { half_right + refuting(&passing, explanation) } else { 0 }
    };
    let known = best.iter().find(|best| nearby.contains(&best.0));
    known.or_else(|| best.iter().min_by_key(exceptions)).map(|best| best.0)
}
