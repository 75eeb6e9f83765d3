//! A judged image, and the questions that are asked of its wrong channels.

use super::{ErrorKind, Model, model::Scene};
use crate::{
    case::{
        ALL_SLOTS, Case, DEPTH_SLOT, DepthTest, Image, Rect, RuleSet, Spot, Start, Target, encoding_for,
        from_common_scale,
    },
    desc::{ALPHA, WRITE_ALL},
    field::Site,
    format::Format,
    kernel,
    oracle::{self, Allowed, Fragment, Hypothesis, Judgement, Layers, Note, Oracle, Step},
    validate::{self, ValidCase},
};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, hash::BuildHasher};

/// A wrong value within this many codes of what is allowed is a slight error.
const SLIGHT_CODES: f64 = 4.0;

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

impl Drawn {
    /// Judges an image, which must [fit](Image::fits) the case.
    pub fn judged(case: ValidCase, image: Image) -> Self {
        let layers = Layers::of(&case);
        let judgement = oracle::judge(&case, &layers, &image);
        Self { case, layers, image, judgement }
    }

    /// A case with the pixels of a sound device, if it is valid.
    pub(crate) fn sound(case: Case, rules: RuleSet) -> Option<Self> {
        let case = validate::admit(case, rules).ok()?;
        let image = kernel::run(&case);
        Some(Self::judged(case, image))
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

    /// The difference between the APIs that accounts for a spot that Direct3D refuses, if one does.
    pub fn departure(&self, spot: Spot) -> Option<Note> {
        let texel = self.image.targets[spot.slot][spot.pixel * self.case.samples as usize + spot.sample];
        Note::of_departure(&self.case, &self.layers, spot, texel.0[spot.channel])
    }

    /// A spot with the last draw over it, or else the case's last draw.
    pub fn site(&self, spot: Spot) -> Site {
        let last = self.case.draws.len().saturating_sub(1);
        Site { draw: self.layers.at(spot.pixel).last().map_or(last, |&draw| draw as usize), spot }
    }

    /// Whether a pixel of a [large](Case::is_large) case only repeats the one to its left or above it, both in this
    /// image and in another.
    fn repeats(&self, pixel: usize, other: &Image) -> bool {
        let samples = self.case.samples as usize;
        [1, self.case.width as usize].into_iter().filter_map(|step| pixel.checked_sub(step)).any(|earlier| {
            self.layers.at(earlier) == self.layers.at(pixel)
                && [&self.image, other].iter().all(|image| image.holds_alike(samples, earlier, pixel))
        })
    }

    /// Every pixel, but of a large case only enough to show all that this image and another hold.
    pub fn distinct_pixels(&self, other: &Image) -> impl Iterator<Item = usize> {
        let is_large = self.case.is_large();
        (0..self.case.pixel_count()).filter(move |&pixel| !(is_large && self.repeats(pixel, other)))
    }

    /// The wrong channels, grouped by draw and target. Those of a large case's repeated pixels are left out.
    pub fn failures(&self) -> Vec<Failure> {
        let (mut groups, is_large) = (BTreeMap::new(), self.case.is_large());
        for &spot in
            self.judgement.wrong.iter().filter(|spot| !(is_large && self.repeats(spot.pixel, &self.image)))
        {
            let site = self.site(spot);
            let key = (site.draw, spot.slot, self.layers.at(spot.pixel).len());
            groups.entry(key).or_insert_with(|| Failure { site, spots: Vec::new() }).spots.push(spot);
        }
        groups.into_values().collect()
    }

    /// How the value at a wrong spot differs from what was allowed.
    pub fn error_at(&self, spot: Spot) -> ErrorKind {
        let target = self.case.target(spot.slot).expect("a failure is in a bound target");
        let encoding = target.format.encodings()[spot.channel].expect("a failure is in a stored channel");
        let observed = self.observed(spot).unwrap_or(f64::NAN);
        let near = |&(low, high): &(f64, f64)| {
            encoding.distance(low, observed).min(encoding.distance(high, observed)) <= SLIGHT_CODES
        };
        match () {
            () if !observed.is_finite() => ErrorKind::NotFinite,
            () if self.oracle().allowed(spot).ranges().iter().any(near) => ErrorKind::Slight,
            () => ErrorKind::Gross,
        }
    }

    /// The bucket of a failure.
    pub fn bucket(&self, failure: &Failure) -> Bucket {
        let spot = failure.site.spot;
        Bucket {
            format: self.case.target(spot.slot).expect("a failure is in a bound target").format,
            alpha: failure.spots.iter().all(|spot| spot.channel == ALPHA),
            error: if self.layers.at(spot.pixel).is_empty() { ErrorKind::Stray } else { self.error_at(spot) },
        }
    }

    /// Whether the driver may choose a pixel's coverage, or one draw's depth decides another's. Its targets are then
    /// judged together, so a bug in one can show as a wrong value in another.
    pub(crate) fn leaves_coverage_open(&self, pixel: usize) -> bool {
        let mut states = self.layers.at(pixel).iter().map(|&draw| &self.case.states()[draw as usize]);
        states.clone().any(|state| state.alpha_to_coverage)
            || (states.any(|state| state.depth.writes())
                && states.any(|state| state.depth.test != DepthTest::Off))
    }

    /// The steps that write to a pixel, the last first.
    pub(super) fn steps(&self, pixel: usize) -> impl Iterator<Item = Step> + Clone {
        self.layers.at(pixel).iter().rev().map(|&draw| Step::Draw(draw as usize)).chain([Step::Start])
    }

    /// Whether a spot holds what it would under a hypothesis.
    pub(super) fn fits(&self, spot: Spot, hypothesis: Hypothesis) -> bool {
        self.is_allowed(spot, self.oracle().supposing(hypothesis))
    }

    /// The same, or another encoding of that value, such as SNORM's other −1. A channel that a model leaves unwritten may
    /// really have been written back. The hypothesis must still be needed, or it would excuse a wrong encoding.
    pub(super) fn fits_by_value(&self, spot: Spot, hypothesis: Hypothesis) -> bool {
        let oracle = self.oracle().by_value();
        self.is_allowed(spot, oracle.supposing(hypothesis))
            && (self.fits(spot, hypothesis) || !self.is_allowed(spot, oracle))
    }

    fn is_allowed(&self, spot: Spot, oracle: Oracle) -> bool {
        let index = spot.pixel * self.case.samples as usize + spot.sample;
        let fits_with = |others: u8| {
            let mut wanted = [others; ALL_SLOTS];
            wanted[spot.slot] |= 1 << spot.channel;
            let verdict =
                oracle.judge_sample(spot.pixel, spot.sample, wanted, |slot| self.image.targets[slot][index]);
            verdict.wrong[spot.slot] >> spot.channel & 1 == 0
        };
        // Judging all targets together is dear, and cannot help a channel that does not fit by itself.
        fits_with(0) && (!self.leaves_coverage_open(spot.pixel) || fits_with(WRITE_ALL))
    }

    /// Every channel of a site's target that the site's draw covers, or all of them if it misses the site.
    pub fn spots_around(&self, site: Site) -> Vec<Spot> {
        let (case, slot) = (&self.case, site.spot.slot);
        let Some(target) = case.target(slot) else { return Vec::new() };
        let covers = self.layers.at(site.spot.pixel).contains(&(site.draw as u32));
        let pixels = if covers { case.draws[site.draw].rect } else { case.area() }.pixels(case.width);
        let is_large = case.is_large();
        let pixels = pixels
            .filter(|&pixel| !(is_large && pixel != site.spot.pixel && self.repeats(pixel, &self.image)));
        let samples = pixels.flat_map(|pixel| (0..case.samples as usize).map(move |sample| (pixel, sample)));
        let channels = |(pixel, sample)| {
            target.format.channels().map(move |(channel, _)| Spot { slot, pixel, sample, channel })
        };
        samples.flat_map(channels).collect()
    }

    /// The draws over a spot, cropped to the last of them, with some `earlier` draws before them.
    /// Returns where the spot then is.
    pub fn excerpt(&self, spot: Spot, earlier: usize) -> Option<(Case, Site)> {
        let covering = self.layers.at(spot.pixel);
        let (first, last) = (*covering.first()? as usize, *covering.last()? as usize);
        let kept = (first.saturating_sub(earlier)..=last)
            .filter(|&draw| earlier > 0 || covering.contains(&(draw as u32)));
        let ((x, y), mut window) = (self.case.position(spot.pixel), self.case.draws[last].rect);
        if self.case.is_large() {
            window = window.intersection(Rect { x: x / 8 * 8, y: y / 4 * 4, width: 8, height: 4 })?;
        }
        let case = self.case.with_draws(kept).cropped(window);
        let site = Site { draw: case.draws.len() - 1, spot: Spot { pixel: window.offset_of(x, y)?, ..spot } };
        Some((case, site))
    }

    /// A spot's pixel as if its last draw had been the only one, and had met what `before` holds in that sample.
    pub(super) fn folded(&self, spot: Spot, before: &Self) -> Option<Self> {
        let mut case = self.alone(*self.layers.at(spot.pixel).last()? as usize, spot.pixel);
        let first = spot.pixel * self.case.samples as usize;
        for (target, texels) in case.targets.iter_mut().zip(&before.image.targets) {
            if let Some(target) = target {
                (target.start, target.dest) = (Start::Upload, vec![texels[first + spot.sample]]);
            }
        }
        case.depth
            .iter_mut()
            .for_each(|target| target.dest = vec![before.image.targets[DEPTH_SLOT][first + spot.sample]]);
        let own =
            |texels: &Vec<_>| texels.iter().skip(first).take(self.case.samples as usize).copied().collect();
        let image = Image { targets: self.image.targets.iter().map(own).collect() };
        Some(Self::judged(validate::admit(case, self.case.rules()).ok()?, image))
    }

    /// Two cases with no draws, that upload to a target like a slot's, which has one sample. The first has the right result. The
    /// second has noise, in which a misplaced texel shows though its neighbours were equal.
    pub(super) fn copies(&self, slot: usize) -> [Case; 2] {
        let format = self.case.target(slot).expect("a failure is in a bound target").format;
        let right = kernel::run(&self.case).targets.swap_remove(slot);
        // What the last copy left in the driver's memory must not pass for this one.
        let mut rng = fastrand::Rng::with_seed(FxBuildHasher.hash_one(&*self.case));
        let mut noise = |channel| from_common_scale(encoding_for(format, channel), rng.f64());
        let noise = Vec::from_iter(right.iter().map(|_| format.nearest(std::array::from_fn(&mut noise))));
        [right, noise].map(|dest| {
            let mut case = self.case.with_draws([]);
            case.targets = vec![Some(Target { format, start: Start::Upload, dest })];
            case
        })
    }

    /// One draw by itself, on one pixel.
    pub fn alone(&self, draw: usize, pixel: usize) -> Case {
        let (x, y) = self.case.position(pixel);
        self.case.with_draws([draw]).cropped(Rect { x, y, width: 1, height: 1 })
    }
}

/// One variant of a model, supposed of one step or of several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Supposition {
    model: Model,
    variant: usize,
    steps: Steps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Steps {
    One(Step),
    Draws,
    All,
}

impl Supposition {
    /// The ways in which a model could be at work at a spot, whatever its trigger.
    pub fn all(model: Model, drawn: &Drawn, spot: Spot) -> impl Iterator<Item = Self> {
        let scene = move |step| Scene { case: &drawn.case, step, spot };
        let steps: Vec<_> = drawn.steps(spot.pixel).filter(|&step| model.acts_on(scene(step))).collect();
        let of = move |(step, steps)| {
            model.variants(scene(step)).map(move |variant| Self { model, variant, steps })
        };
        let draws = steps.iter().filter(|&&step| step != Step::Start).count();
        let several = [(draws > 1, Steps::Draws), (draws > 0 && steps.len() > draws, Steps::All)];
        let several = Vec::from_iter(several.into_iter().filter(|own| own.0).map(|own| (steps[0], own.1)));
        let all = steps.into_iter().map(|step| (step, Steps::One(step))).chain(several);
        all.filter(move |own| !model.is_of_call() || own.1 == Steps::Draws).flat_map(of)
    }

    /// How many different values a model may choose among at a site.
    pub fn choices(model: Model, drawn: &Drawn, site: Site) -> usize {
        let step = if site.draw < drawn.case.draws.len() { Step::Draw(site.draw) } else { Step::Start };
        model
            .variants(Scene { case: &drawn.case, step, spot: site.spot })
            .last()
            .map_or(1, |last| last / 2 + 1)
    }

    /// The same, supposed of another case's draw in place of the one that it was.
    pub fn of_draw(self, draw: usize) -> Self {
        Self {
            steps: if let Steps::One(Step::Draw(_)) = self.steps {
                Steps::One(Step::Draw(draw))
            } else {
                self.steps
            },
            ..self
        }
    }

    pub(super) fn is_only_of(self, step: Step) -> bool {
        self.steps == Steps::One(step)
    }

    /// Its model.
    pub fn model(self) -> Model {
        self.model
    }

    /// The model, if it is supposed of a step.
    pub(super) fn at(self, step: Step) -> Option<(Model, usize)> {
        let is_supposed = match self.steps {
            Steps::One(own) => own == step,
            Steps::Draws => step != Step::Start,
            Steps::All => true,
        };
        is_supposed.then_some((self.model, self.variant))
    }

    fn hypothesis(self, case: &ValidCase) -> impl Fn(Step, Spot, &mut Fragment) {
        move |step, spot, fragment| {
            Model::predict(self.at(step).into_iter(), Scene { case, step, spot }, fragment)
        }
    }

    /// Whether a spot holds what this predicts.
    pub fn fits(self, drawn: &Drawn, spot: Spot) -> bool {
        drawn.fits(spot, &self.hypothesis(&drawn.case))
    }

    /// Whether a spot holds what this and then another predict.
    pub fn fits_with(self, other: Self, drawn: &Drawn, spot: Spot) -> bool {
        drawn.fits(spot, &|step, spot, fragment| {
            let models = [self, other].into_iter().filter_map(|part| part.at(step));
            Model::predict(models, Scene { case: &drawn.case, step, spot }, fragment)
        })
    }

    /// What this predicts at a spot.
    pub fn predicted(self, drawn: &Drawn, spot: Spot) -> Allowed {
        drawn.oracle().supposing(&self.hypothesis(&drawn.case)).allowed(spot)
    }
}
