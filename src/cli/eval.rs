//! `blendfuzz eval`.

use super::{
    Failure,
    input::{NOT_A_CASE, not_a_case, read_text, unreadable},
    output::{say, say_json_line},
    validate::{Version, say_verdict},
};
use crate::{
    case::{
        DEPTH_SLOT, Image, RuleSet,
        json::{self, Input, Number},
    },
    kernel,
    oracle::{Allowed, Layers, Oracle, Spot, show_number},
    report::{self, Status},
    states,
    validate::{self, ValidCase},
    worker::AllowedEntry,
};
use serde::{Serialize, Serializer, ser::SerializeMap};
use std::{cell::RefCell, collections::BTreeMap, path::PathBuf};

/// Compute cases on the CPU: what each channel should hold, and what it may
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blendfuzz eval case.json --explain
  blendfuzz eval --json --rules vulkan cases.jsonl

The exit status is 0 whatever the verdicts.")]
pub(super) struct Eval {
    /// The file, or - for standard input: one JSON document, or JSON Lines. A finding means its case
    file: PathBuf,
    #[command(flatten)]
    version: Version,
    /// Whose rules say what is allowed
    #[arg(long, default_value_t, ignore_case = true)]
    rules: RuleSet,
    /// Show the sum step by step for each channel
    #[arg(long)]
    explain: bool,
}

#[derive(Serialize)]
struct Channel {
    expected: Number,
    allowed: Vec<AllowedEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    working: Vec<String>,
}

/// One sample of every slot.
#[derive(Serialize)]
struct Sample {
    x: u32,
    y: u32,
    sample: usize,
    targets: Vec<Option<[Option<Channel>; 4]>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    depth: Option<Channel>,
}

/// A valid case's results. Samples are worked out as they are printed, since there can be millions.
struct Results<'a> {
    case: &'a ValidCase,
    oracle: Oracle<'a>,
    expected: Image,
    explain: bool,
    /// By slot and sample, the last pixel whose ranges were worked out. Its neighbours often share them.
    last_allowed: RefCell<BTreeMap<(usize, usize), PixelRanges>>,
}

type PixelRanges = (usize, [Allowed; 4]);

impl Results<'_> {
    fn allowed(&self, spot: Spot) -> [Allowed; 4] {
        let (mut last, key) = (self.last_allowed.borrow_mut(), (spot.slot, spot.sample));
        if last.get(&key).is_none_or(|&(pixel, _)| !self.oracle.treats_alike(pixel, spot.pixel)) {
            last.insert(key, (spot.pixel, self.oracle.allowed_texel(spot)));
        }
        last[&key].1.clone()
    }

    /// The first channel of the first slot, in each sample.
    fn spots(&self) -> impl Iterator<Item = Spot> {
        let samples = self.case.samples as usize;
        (0..self.case.pixel_count() * samples).map(move |index| Spot {
            pixel: index / samples,
            sample: index % samples,
            ..Spot::default()
        })
    }

    fn texel(&self, spot: Spot) -> Option<[Option<Channel>; 4]> {
        let encodings = self.case.target(spot.slot)?.format.encodings();
        let texel = self.expected.targets[spot.slot][spot.pixel * self.case.samples as usize + spot.sample];
        let allowed = self.allowed(spot);
        Some(std::array::from_fn(|channel| {
            let working = self.explain.then(|| report::working(self.case, Spot { channel, ..spot }, None));
            Some(Channel {
                expected: Number(encodings[channel]?.number(texel.0[channel])),
                allowed: AllowedEntry::list(&allowed[channel]),
                working: working.unwrap_or_default(),
            })
        }))
    }

    fn sample(&self, spot: Spot) -> Sample {
        let (x, y) = self.case.position(spot.pixel);
        let targets = (0..self.case.targets.len()).map(|slot| self.texel(Spot { slot, ..spot }));
        let depth = self.texel(Spot { slot: DEPTH_SLOT, ..spot }).and_then(|[depth, ..]| depth);
        Sample { x, y, sample: spot.sample, targets: targets.collect(), depth }
    }

    fn say_table(&self) -> Result<(), Failure> {
        let last = self.spots().last().unwrap_or_default();
        let width = Spot { channel: 1, ..last }.describe(self.case).len();
        let row =
            |spot: &str, expected: &str, allowed: &str| format!("  {spot:<width$}  {expected:<14} {allowed}");
        if !self.explain && self.case.attachments().next().is_some() {
            say(row("", "expected", "allowed"))?;
        }
        for (slot, _) in self.case.attachments() {
            for spot in self.spots().map(|spot| Spot { slot, ..spot }) {
                for (channel, result) in self.texel(spot).into_iter().flatten().enumerate() {
                    let Some(Channel { expected, allowed, working }) = result else { continue };
                    say(if self.explain {
                        format!("\n{}", working.join("\n"))
                    } else {
                        let (spot, allowed) = (Spot { channel, ..spot }, AllowedEntry::set(&allowed));
                        row(
                            &spot.describe(self.case),
                            &show_number(expected.0).to_string(),
                            &allowed.to_string(),
                        )
                    })?;
                }
            }
        }
        Ok(())
    }
}

/// Every sample but the first.
struct OtherSamples<'a>(&'a Results<'a>);

impl Serialize for OtherSamples<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.spots().skip(1).map(|spot| self.0.sample(spot)))
    }
}

impl Serialize for Results<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        let (gaps, first) = (self.case.gaps(), self.sample(Spot::default()));
        object.serialize_entry("verdict", &gaps.verdict())?;
        if !gaps.0.is_empty() {
            object.serialize_entry("violations", &gaps.0)?;
        }
        object.serialize_entry("targets", &first.targets)?;
        if let Some(depth) = &first.depth {
            object.serialize_entry("depth", depth)?;
        }
        if self.spots().nth(1).is_some() {
            object.serialize_entry("other_samples", &OtherSamples(self))?;
        }
        object.end()
    }
}

impl Eval {
    pub fn execute(self, json: bool) -> Result<Status, Failure> {
        let text = read_text(&self.file)?;
        json::parse_stream(&text).try_for_each(|document| {
            let line = document.as_ref().ok().and_then(|document| document.line);
            let place = line.map(|line| format!("line {line}: ")).unwrap_or_default();
            let read = document.and_then(|document| document.read(states::read_input));
            let (Input::Case(case), own_api) = read.map_err(|error| not_a_case(&self.file, &text, error))?
            else {
                return Err(unreadable(&self.file, place + NOT_A_CASE));
            };
            let case = match validate::admit(self.version.applied_to(case, own_api), self.rules) {
                Ok(case) => case,
                Err(violations) => return say_verdict(&violations, &place, json),
            };
            let layers = Layers::of(&case);
            let (oracle, expected) = (Oracle::new(&case, &layers), kernel::run(&case));
            let results = Results {
                case: &case,
                oracle,
                expected,
                explain: self.explain,
                last_allowed: RefCell::default(),
            };
            if json {
                return say_json_line(&results);
            }
            say(format_args!("{place}{}", case.gaps()))?;
            results.say_table()
        })?;
        Ok(Status::Clean)
    }
}
