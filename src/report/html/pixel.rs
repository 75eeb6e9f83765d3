//! A wrong sample beside the expected one.

use crate::{
    bug::Kind,
    case::RuleSet,
    desc::ALPHA,
    format::{Encoding, Format, Texel},
    kernel,
    oracle::{Layers, Oracle, Spot, show_number},
    report::{Finding, Sighting},
    validate,
};

pub(super) struct Channel {
    pub name: char,
    pub expected: String,
    pub allowed: String,
    pub observed: String,
    pub is_wrong: bool,
}

pub(super) struct Pixel {
    pub format: Format,
    /// The rules behind what is expected and allowed.
    pub rules: RuleSet,
    /// The colours, as CSS's `rrggbb` and `aa`.
    pub expected: (String, String),
    pub observed: (String, String),
    pub channels: Vec<Channel>,
}

/// A texel as a screen would show it. Integers are spread over their range.
fn swatch(format: Format, texel: Texel) -> (String, String) {
    let levels: [u8; 4] = std::array::from_fn(|channel| {
        let level = match format.encodings()[channel] {
            None => f64::from(channel == ALPHA),
            Some(encoding @ Encoding::Float(_)) => encoding.number(texel.0[channel]),
            Some(encoding) => encoding.number(texel.0[channel]) / encoding.limits().1,
        };
        (level * 255.0).round() as u8
    });
    let [red, green, blue, alpha] = levels;
    (format!("{red:02x}{green:02x}{blue:02x}"), format!("{alpha:02x}"))
}

impl Pixel {
    /// The sample of a sighting's first wrong channel, if its pixels were kept.
    pub fn first_wrong(finding: &Finding, sighting: &Sighting) -> Option<Self> {
        let rules = if finding.kind == Kind::Portability { RuleSet::Direct3d } else { sighting.rules };
        let case = validate::admit(finding.case_of(sighting).clone(), rules).ok()?;
        let image = sighting.evidence.pixels.as_ref().filter(|image| image.fits(&case))?;
        let spot =
            sighting.evidence.wrong.first().map(|wrong| wrong.spot).filter(|spot| spot.is_in(&case))?;
        let (format, index) =
            (case.target(spot.slot)?.format, spot.pixel * case.samples as usize + spot.sample);
        let (expected, observed) =
            (kernel::run(&case).targets[spot.slot][index], image.targets[spot.slot][index]);
        let allowed = Oracle::new(&case, &Layers::of(&case)).allowed_texel(spot);
        let channels = format.channels().map(|(channel, encoding)| {
            let shown = |texel: Texel| show_number(encoding.number(texel.0[channel])).to_string();
            let is_listed =
                sighting.evidence.wrong.iter().any(|wrong| wrong.spot == Spot { channel, ..spot });
            Channel {
                name: if format.is_depth() { 'D' } else { ['R', 'G', 'B', 'A'][channel] },
                expected: shown(expected),
                allowed: allowed[channel].to_string(),
                observed: shown(observed),
                is_wrong: is_listed || !allowed[channel].contains(encoding.number(observed.0[channel])),
            }
        });
        let channels = channels.collect();
        Some(Self {
            format,
            rules,
            expected: swatch(format, expected),
            observed: swatch(format, observed),
            channels,
        })
    }
}
