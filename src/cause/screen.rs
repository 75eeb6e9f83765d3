//! Tells the failures that known causes account for from new ones.

use super::{Cause, Explanation, Kind, Match, Site};
use crate::{
    case::{Case, Image, Rect},
    desc::{ALPHA, TARGET_SLOTS, WRITE_ALL},
    format::Format,
    oracle::{self, Fragment, Judgement, Layers, Oracle, Spot},
    validate::ValidCase,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many triggers are taken out of one failure before it is left to the minimizer.
const MOST_TAKEN_OUT: usize = 4;

/// A case, what a device drew for it, and the verdict.
pub struct Drawn {
    /// The case.
    pub case: ValidCase,
    /// Its draws by pixel.
    pub layers: Layers,
    /// What the device drew.
    pub image: Image,
    /// The verdict.
    pub judgement: Judgement,
}

/// The wrong channels that one draw left in one target.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The first of them, with the last draw over it. If there is none, the case's last draw.
    pub site: Site,
    /// All of them.
    pub spots: Vec<Spot>,
}

/// How a wrong value differs from what was allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ErrorKind {
    /// No draw covers the pixel.
    Stray,
    /// The channel still holds what it started with.
    Unchanged,
    /// It holds NaN or an infinity.
    NotFinite,
    /// It lies within a few codes of what was allowed.
    Slight,
    /// Anything else.
    Gross,
}

/// What failures of unknown cause are grouped by, so that a rare one is not lost among common ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Bucket {
    /// The target's format.
    pub format: Format,
    /// Whether alpha alone is wrong.
    pub alpha: bool,
    /// How it is wrong.
    pub error: ErrorKind,
}

/// An image's failures, sorted.
#[derive(Debug, Default)]
pub struct Screening {
    /// For each failure that a known cause accounts for, that cause's index.
    pub known: Vec<usize>,
    /// The rest.
    pub unknown: Vec<Failure>,
}

impl Drawn {
    /// Judges an image, which must [fit](Image::fits) the case.
    pub fn judged(case: ValidCase, image: Image) -> Self {
        let layers = Layers::of(&case);
        let judgement = oracle::judge(&case, &layers, &image);
        Self { case, layers, image, judgement }
    }

    /// The case's oracle.
    pub fn oracle(&self) -> Oracle<'_> {
        Oracle::new(&self.case, &self.layers)
    }

    /// The number that the device left at a spot.
    pub fn observed(&self, spot: Spot) -> Option<f64> {
        let encoding = self.case.target(spot.slot)?.format.encodings()[spot.channel]?;
        let texel = self.image.targets[spot.slot][spot.pixel * self.case.samples as usize + spot.sample];
        Some(encoding.number(texel.0[spot.channel]))
    }

    /// A spot with the last draw over it, or else the case's last draw.
    pub fn site(&self, spot: Spot) -> Site {
        let last = self.case.draws.len().saturating_sub(1);
        Site { draw: self.layers.at(spot.pixel).last().map_or(last, |&draw| draw as usize), spot }
    }

    /// The wrong channels, grouped by draw and target.
    pub fn failures(&self) -> Vec<Failure> {
        let mut groups = BTreeMap::new();
        for &spot in &self.judgement.wrong {
            let site = self.site(spot);
            let key = (site.draw, spot.slot, self.layers.at(spot.pixel).len());
            groups.entry(key).or_insert_with(|| Failure { site, spots: Vec::new() }).spots.push(spot);
        }
        groups.into_values().collect()
    }

    /// The bucket of a failure.
    pub fn bucket(&self, failure: &Failure) -> Bucket {
        let spot = failure.site.spot;
        let target = self.case.target(spot.slot).expect("a failure is in a bound target");
        let encoding = target.format.encodings()[spot.channel].expect("a failure is in a stored channel");
        let observed = self.observed(spot).unwrap_or(f64::NAN);
        let near = |&(low, high): &(f64, f64)| {
            encoding.distance(low, observed).min(encoding.distance(high, observed)) <= 4.0
        };
        let error = match () {
            () if self.layers.at(spot.pixel).is_empty() => ErrorKind::Stray,
            () if !observed.is_finite() => ErrorKind::NotFinite,
            () if observed == encoding.number(target.dest_at(spot.pixel).0[spot.channel]) => {
                ErrorKind::Unchanged
            }
            () if self.oracle().allowed(spot).ranges().iter().any(near) => ErrorKind::Slight,
            () => ErrorKind::Gross,
        };
        Bucket { format: target.format, alpha: failure.spots.iter().all(|spot| spot.channel == ALPHA), error }
    }

    /// Whether a spot holds what it would if each explanation applied to its draw.
    pub fn fits(&self, spot: Spot, applied: &[(usize, Explanation)]) -> bool {
        self.fits_supposing(spot, |draw, slot, fragment| {
            for (_, explanation) in applied.iter().filter(|applied| applied.0 == draw) {
                explanation.apply(&self.case, draw, slot, fragment);
            }
        })
    }

    /// Whether the driver may choose a pixel's coverage. Its targets are then judged together, so a
    /// bug in one can show as a wrong value in another.
    pub(crate) fn leaves_coverage_open(&self, pixel: usize) -> bool {
        self.layers.at(pixel).iter().any(|&draw| self.case.states()[draw as usize].alpha_to_coverage)
    }

    fn fits_supposing(&self, spot: Spot, hypothesis: impl Fn(usize, usize, &mut Fragment)) -> bool {
        let chooses = self.leaves_coverage_open(spot.pixel);
        let mut wanted = [if chooses { WRITE_ALL } else { 0 }; TARGET_SLOTS];
        wanted[spot.slot] |= 1 << spot.channel;
        let index = spot.pixel * self.case.samples as usize + spot.sample;
        let verdict =
            self.oracle()
                .supposing(&hypothesis)
                .judge_sample(spot.pixel, spot.sample, wanted, |slot| self.image.targets[slot][index]);
        verdict.wrong[spot.slot] >> spot.channel & 1 == 0
    }

    /// The draws that may be to blame for a spot: those over it, or else any.
    fn suspects(&self, spot: Spot) -> Vec<Site> {
        let mut draws: Vec<_> = self.layers.at(spot.pixel).iter().map(|&draw| draw as usize).collect();
        if draws.is_empty() {
            draws.extend(0..self.case.draws.len().max(1));
        }
        draws.into_iter().map(|draw| Site { draw, spot }).collect()
    }

    /// The explanations of the known causes whose triggers match at some sites, with each one's index.
    fn explanations_at(&self, sites: &[Site], known: &[Cause]) -> Vec<(usize, Site, Explanation)> {
        let mut found = Vec::new();
        for (index, cause) in known.iter().enumerate().filter(|(_, cause)| cause.kind == Kind::Mismatch) {
            let Some(explanation) = cause.explanation else { continue };
            for &site in sites {
                found.extend(cause.trigger.matches(&self.case, site).map(|found| {
                    (index, site, if found.mirrored { explanation.mirrored() } else { explanation })
                }));
            }
        }
        found.dedup();
        found
    }

    /// The cause whose explanation accounts for a spot, and the draws that it applies to.
    fn explain(&self, spot: Spot, known: &[Cause]) -> Option<(usize, Vec<(usize, Explanation)>)> {
        let found = self.explanations_at(&self.suspects(spot), known);
        // Each cause alone, and then all of them, since several bugs may have hit the one pixel.
        let alone = found.chunk_by(|a, b| a.0 == b.0);
        let mut groups = alone.clone().chain((alone.count() > 1).then_some(&found[..]));
        let explained = groups.find_map(|group| {
            let applied: Vec<_> =
                group.iter().map(|&(_, site, explanation)| (site.draw, explanation)).collect();
            Some(group.first()?.0).filter(|_| self.fits(spot, &applied)).map(|index| (index, applied))
        });
        explained.or_else(|| self.explain_by_any_target(spot, known).map(|index| (index, Vec::new())))
    }

    fn explain_by_any_target(&self, spot: Spot, known: &[Cause]) -> Option<usize> {
        self.leaves_coverage_open(spot.pixel).then_some(())?;
        let sites = self.case.bound_targets().flat_map(|(slot, _)| self.suspects(Spot { slot, ..spot }));
        let found = self.explanations_at(&sites.collect::<Vec<_>>(), known);
        let hypothesis = |draw, slot, fragment: &mut Fragment| {
            for (.., explanation) in
                found.iter().filter(|(_, site, _)| (site.draw, site.spot.slot) == (draw, slot))
            {
                explanation.apply(&self.case, draw, slot, fragment);
            }
        };
        Some(found.first()?.0).filter(|_| self.fits_supposing(spot, hypothesis))
    }

    /// Sorts failures by the explanations of known causes alone.
    pub fn screen_by_explanation(&self, known: &[Cause]) -> Screening {
        let mut screening = Screening::default();
        for mut failure in self.failures() {
            let mut last: Option<(usize, Vec<_>)> = None;
            failure.spots.retain(|&spot| {
                if last.as_ref().is_some_and(|(_, applied)| self.fits(spot, applied)) {
                    return false;
                }
                self.explain(spot, known).map(|explained| last = Some(explained)).is_none()
            });
            match (failure.spots.first(), last) {
                (Some(&spot), _) => {
                    screening.unknown.push(Failure { site: self.site(spot), spots: failure.spots })
                }
                (None, explained) => screening.known.extend(explained.map(|(index, _)| index)),
            }
        }
        screening
    }

    /// The first cause without an explanation whose trigger matches a spot of `case`, which is this
    /// case or an edit of it.
    fn unexplained_match(&self, case: &Case, spot: Spot, known: &[Cause]) -> Option<(usize, Match)> {
        let mut causes = known
            .iter()
            .enumerate()
            .filter(|(_, cause)| cause.kind == Kind::Mismatch && cause.explanation.is_none())
            .peekable();
        causes.peek()?;
        // A draw that spills over its edge spoils its neighbour's pixels. The redraw tells if it did.
        let (x, y) = case.position(spot.pixel);
        let around = Rect {
            x: x.saturating_sub(1),
            y: y.saturating_sub(1),
            width: 2 + x.min(1),
            height: 2 + y.min(1),
        };
        let beside =
            around.intersection(case.area())?.pixels(case.width).flat_map(|pixel| self.layers.at(pixel));
        let mut sites = self.suspects(spot);
        sites.extend(beside.map(|&draw| Site { draw: draw as usize, spot }));
        sites.dedup();
        causes.find_map(|(index, cause)| {
            let found = sites.iter().find_map(|&site| cause.trigger.matches(case, site).next());
            found.map(|found| (index, found))
        })
    }

    /// Sorts failures. One that no explanation fits is still known if it matches the trigger of a
    /// cause that has none, and passes when `redraw` draws the case with such triggers taken out.
    pub fn screen(&self, known: &[Cause], redraw: impl FnOnce(Case) -> Option<Drawn>) -> Screening {
        let mut screening = self.screen_by_explanation(known);
        let (mut edited, mut suspected) = (None, Vec::new());
        for failure in std::mem::take(&mut screening.unknown) {
            let Some((index, _)) =
                failure.spots.iter().find_map(|&spot| self.unexplained_match(&self.case, spot, known))
            else {
                screening.unknown.push(failure);
                continue;
            };
            let edited: &mut Case = edited.get_or_insert_with(|| Case::clone(&self.case));
            let mut everywhere = false;
            for _ in 0..MOST_TAKEN_OUT {
                let Some((index, found)) =
                    failure.spots.iter().find_map(|&spot| self.unexplained_match(edited, spot, known))
                else {
                    break;
                };
                everywhere |= !known[index].trigger.take_out(edited, found);
            }
            if everywhere { screening.known.push(index) } else { suspected.push((index, failure)) }
        }
        let redrawn = edited.filter(|_| !suspected.is_empty()).and_then(redraw);
        let remaining = redrawn.map(|redrawn| redrawn.screen_by_explanation(known).unknown);
        for (index, failure) in suspected {
            let same = |other: &Failure| {
                (other.site.draw, other.site.spot.slot) == (failure.site.draw, failure.site.spot.slot)
            };
            if remaining.as_ref().is_some_and(|remaining| !remaining.iter().any(same)) {
                screening.known.push(index);
            } else {
                screening.unknown.push(failure);
            }
        }
        screening
    }
}
