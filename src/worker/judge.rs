//! What decides whether a device's pixels are wrong.

use crate::{
    backend::{Backend, DrawError},
    bug::Drawn,
    case::{Image, Spot},
    lower::Unsupported,
    oracle::Judgement,
    validate::ValidCase,
};

/// What decides whether a device's pixels are wrong. Searching, minimizing and diagnosing work with either.
#[non_exhaustive]
pub enum Judge {
    /// The rules of the device's API: a value is wrong if they refuse it.
    Specification,
    /// Another device: a value is wrong if any bit differs from what that draws, unless the rules allow anything.
    Device(Box<dyn Backend>),
}

impl Judge {
    /// Whether it can judge a case.
    pub fn supports(&self, case: &ValidCase) -> Result<(), Unsupported> {
        match self {
            Self::Specification => Ok(()),
            Self::Device(reference) => reference.supports(case),
        }
    }

    /// Judges an image, which must [fit](Image::fits) the case.
    pub fn judge(&self, case: ValidCase, image: Image) -> Result<Drawn, DrawError> {
        let mut drawn = Drawn::judged(case, image);
        if let Self::Device(reference) = self {
            let wrong = differences(&drawn, &reference.draw(&drawn.case)?);
            drawn.judgement = Judgement { wrong, notes: Default::default(), ..drawn.judgement };
        }
        Ok(drawn)
    }
}

/// The defined channels in which an image differs from a reference, pixel by pixel.
fn differences(drawn: &Drawn, reference: &Image) -> Vec<Spot> {
    let (case, oracle, mut spots) = (&drawn.case, drawn.oracle(), Vec::new());
    let samples = case.samples as usize;
    for index in drawn.distinct_pixels(reference).flat_map(|pixel| pixel * samples..(pixel + 1) * samples) {
        for (slot, target) in case.attachments() {
            let [own, other] = [&drawn.image, reference].map(|image| image.targets[slot][index]);
            let differing =
                target.format.channels().filter(|&(channel, _)| own.0[channel] != other.0[channel]);
            let at = |(channel, _)| Spot { slot, pixel: index / samples, sample: index % samples, channel };
            spots.extend(differing.map(at).filter(|&spot| !oracle.allowed(spot).is_any()));
        }
    }
    spots
}
