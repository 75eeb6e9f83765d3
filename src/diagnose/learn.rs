//! Learns a minimized case's cause by drawing variations of it.

use super::{
    Bench, Observation,
    explain::{self, Sighted},
    probes::{self, Change, Probe},
};
use crate::{
    case::Case,
    cause::{Cause, Condition, Explanation, Field, Kind, Site, Subject, Trigger, Values},
    minimize::Spread,
    oracle::{Covered, Fragment, Spot},
    worker::{Halt, Symptom},
};
use std::collections::BTreeMap;

const PROBES_AT_ONCE: usize = 32;
/// A bug that is merely next door claims a probe or two.
const MOST_DISPUTED: usize = 2;

/// A cause, and the fields that were varied to no effect.
pub(super) struct Lesson {
    pub cause: Cause,
    pub irrelevant: Vec<Field>,
}

/// A probe that the device drew or died on.
struct Tried {
    change: Change,
    site: Site,
    observation: Observation,
    /// Where it failed, for no known cause.
    wrong: Vec<Spot>,
}

impl Tried {
    fn sighted(&self) -> Option<Sighted<'_>> {
        let Observation::Drawn(drawn) = &self.observation else { return None };
        Some(Sighted { drawn, site: self.site, wrong: &self.wrong })
    }

    /// Whether the site's draw must write the site's channel, in some sample of its first pixel.
    fn is_written(&self) -> bool {
        let Observation::Drawn(drawn) = &self.observation else { return false };
        let (case, Site { draw, spot }) = (&drawn.case, self.site);
        let stored =
            case.target(spot.slot).is_some_and(|target| target.format.encodings()[spot.channel].is_some());
        stored
            && draw < case.draws.len()
            && (0..case.samples as usize).any(|sample| {
                let fragment = Fragment::of(case, draw, spot.slot, 0, sample);
                fragment.source.is_some()
                    && fragment.state.writes(spot.channel)
                    && fragment.covers(sample, case.rules()) == Covered::Yes
            })
    }

    /// Whether the bug showed, or `None` if the probe does not tell.
    fn fails(&self, kind: Kind, explanation: Option<Explanation>) -> Option<bool> {
        let failed = !self.wrong.is_empty();
        match (self.sighted().filter(|_| kind == Kind::Mismatch), explanation) {
            (Some(sighted), Some(explanation)) if failed => {
                sighted.is_explained_by(explanation).then_some(true)
            }
            (Some(sighted), Some(explanation)) => sighted.refutes(explanation).then_some(false),
            (Some(sighted), None) if !failed => {
                (!sighted.drawn.oracle().allowed(self.site.spot).is_any()).then_some(false)
            }
            _ => Some(failed),
        }
    }
}

/// What came of some probes. Those that cannot be drawn, or that an explained bug spoils, are left out.
#[derive(Default)]
struct Trials {
    telling: Vec<Tried>,
    /// Those that fail where a known bug without an explanation could be the cause, or this one.
    disputed: Vec<Tried>,
}

fn try_all(bench: &mut Bench, probes: Vec<Probe>, kind: Kind) -> Result<Trials, Halt> {
    let admitted: Vec<_> = probes
        .into_iter()
        .filter_map(|probe| Some((probe.change, probe.site, bench.admit(probe.case).ok()?)))
        .collect();
    let mut trials = Trials::default();
    for chunk in admitted.chunks(PROBES_AT_ONCE) {
        let observations = bench.observe_all(chunk.iter().map(|probe| probe.2.clone()).collect())?;
        for (&(change, site, ref case), mut observation) in chunk.iter().zip(observations) {
            let mut showing = bench.screen(&observation, case, kind)?;
            for _ in 1..bench.repeats {
                if showing.spots.is_empty() && matches!(observation, Observation::Drawn(_)) {
                    observation = bench.observe(Case::clone(case))?;
                    showing = bench.screen(&observation, case, kind)?;
                }
            }
            showing.spots.retain(|spot| kind != Kind::Mismatch || spot.slot == site.spot.slot);
            // The minimizer found each field needed, and its condition must say so whatever else shows.
            let is_default = matches!(change, Change::Field(_, _, 0));
            let telling = !showing.spots.is_empty()
                || (matches!(observation, Observation::Drawn(_)) && (showing.known.is_empty() || is_default));
            if telling {
                trials.telling.push(Tried { change, site, observation, wrong: showing.spots });
            } else if let Observation::Drawn(drawn) = &observation {
                let failures = drawn.screen_by_explanation(bench.known).unknown.into_iter();
                let wrong: Vec<_> = failures
                    .flat_map(|failure| failure.spots)
                    .filter(|spot| spot.slot == site.spot.slot)
                    .collect();
                trials.disputed.extend((!wrong.is_empty()).then_some(Tried {
                    change,
                    site,
                    observation,
                    wrong,
                }));
            }
        }
    }
    Ok(trials)
}

/// Whether each failing probe that an explanation misses is the work of another bug: it fails just
/// the same with a field that this bug needs put back to its default.
fn misses_are_other_bugs(bench: &mut Bench, trials: &Trials, explanation: Explanation) -> Result<bool, Halt> {
    let needed =
        trials.telling.iter().filter(|tried| tried.wrong.is_empty()).filter_map(|tried| match tried.change {
            Change::Field(Subject::Failing, field, 0) => Some(field),
            _ => None,
        });
    for missed in
        trials.telling.iter().chain(&trials.disputed).filter(|tried| tried.change != Change::Sequence)
    {
        let Some(sighted) = missed.sighted().filter(|sighted| !sighted.is_explained_by(explanation)) else {
            continue;
        };
        // Another value of the field at fault may have a bug of its own.
        let replaces_a_need = explanation.is_misreading()
            && matches!(missed.change, Change::Field(_, changed, _) if needed.clone().any(|field| field == changed && field > Field::Slot));
        let mut excused = replaces_a_need;
        for field in needed.clone() {
            let mut control = Case::clone(&sighted.drawn.case);
            if !excused && field.set(&mut control, missed.site, 0).is_some() {
                excused = matches!(bench.observe(control)?, Observation::Drawn(drawn) if !drawn.judgement.wrong.is_empty());
            }
        }
        if !excused {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the bug shows with the colour and alpha equations exchanged.
fn shows_mirrored(
    bench: &mut Bench,
    case: &Case,
    site: Site,
    spread: Spread,
    explanation: Option<Explanation>,
    kind: Kind,
) -> Result<bool, Halt> {
    let mirrors = probes::mirrors(case, site.spot.channel).into_iter().map(|case| Probe {
        change: Change::Several,
        case: spread.apply(&case),
        site,
    });
    let tried = try_all(bench, mirrors.collect(), kind)?.telling;
    Ok(tried.iter().any(|tried| tried.fails(kind, explanation.map(Explanation::mirrored)) == Some(true)))
}

/// The constant and the spread of values that tell most, among those with which the bug still shows.
fn most_telling(
    bench: &mut Bench,
    case: &Case,
    site: Site,
    symptom: Symptom,
) -> Result<(Case, Spread), Halt> {
    let mut shows = |case: &Case, spread: Spread| {
        bench.provoke(&spread.apply(case), symptom).map(|(_, showing)| !showing.spots.is_empty())
    };
    // Under alpha-to-coverage, only 0 and 1 demand anything, so needing them says nothing of the bug.
    let may_take_shortcut = Field::BlendEnable.get(case, site) == Some(1)
        && Field::AlphaToCoverageEnable.get(case, site) == Some(0)
        && Field::SourceOpacity.get(case, site) > Some(0);
    for spread in Spread::WIDENING {
        for candidate in [probes::with_telling_constant(case), case.clone()] {
            let mut tested = candidate.clone();
            // The widest spread keeps some pixels as they were, which would hide a need for them.
            if spread == Spread::Everything && may_take_shortcut {
                Field::SourceOpacity.set(&mut tested, site, 0);
                if !shows(&tested, Spread::KeepingSourceAlpha)? {
                    continue;
                }
            }
            if shows(&candidate, spread)? {
                return Ok((candidate, spread));
            }
        }
    }
    Ok((case.clone(), Spread::Nothing))
}

/// Whether the case lies in the thick of an unexplained bug, which the explanation does not cover. Among
/// so many wrong results, some fit any explanation.
fn is_amid_another_bug(trials: &Trials, explanation: Explanation) -> bool {
    let remixed = trials
        .disputed
        .iter()
        .filter(|tried| matches!(tried.change, Change::Field(_, field, _) if field.is_mixing()));
    remixed.filter_map(Tried::sighted).filter(|sighted| !sighted.is_explained_by(explanation)).count()
        > MOST_DISPUTED
}

/// Whether a factor or op is said to be misread, yet is read rightly once an unusual value is made
/// ordinary. The value is then what the driver gets wrong.
fn blames_state_for_a_value(tried: &[Tried], explanation: Explanation) -> bool {
    let tames_a_value = |tried: &&Tried| matches!(tried.change, Change::Field(_, field, 0) if (Field::SourceValue..Field::SourceOpacity).contains(&field));
    explanation.is_misreading()
        && tried
            .iter()
            .filter(tames_a_value)
            .any(|tried| tried.fails(Kind::Mismatch, Some(explanation)) == Some(false))
}

/// Learns the cause of a minimized case that shows `symptom` at `site`. `nearby` explain the known
/// bugs that lie one simplification away.
pub(super) fn learn(
    bench: &mut Bench,
    case: &Case,
    site: Site,
    symptom: Symptom,
    nearby: &[Explanation],
) -> Result<Lesson, Halt> {
    let kind = symptom.kind();
    // Each probe that hangs costs a timeout, and a driver that dies on the plainest case dies on all.
    let is_plain = Field::ALL
        .iter()
        .all(|&field| field == Field::SourceOpacity || field.get(case, site).is_none_or(|value| value == 0));
    let thrifty = kind == Kind::Timeout || (kind == Kind::Crash && is_plain);
    let (case, spread) =
        if thrifty { (case.clone(), Spread::Nothing) } else { most_telling(bench, case, site, symptom)? };
    let case = &case;

    let trials = try_all(bench, probes::around(case, site, spread, thrifty), kind)?;
    let tried = &trials.telling;
    let sighted: Vec<_> = tried.iter().filter_map(Tried::sighted).collect();
    let own = tried
        .first()
        .filter(|own| own.change == Change::None && kind == Kind::Mismatch && !own.wrong.is_empty());
    let mut explanation =
        own.and_then(Tried::sighted).and_then(|own| explain::choose(&own, &sighted, nearby));
    if let Some(chosen) = explanation
        && (blames_state_for_a_value(tried, chosen)
            || is_amid_another_bug(&trials, chosen)
            || !misses_are_other_bugs(bench, &trials, chosen)?)
    {
        explanation = None;
    }

    let mut tried = trials.telling;
    let passed = tried.iter().filter(|tried| !thrifty && tried.fails(kind, explanation) == Some(false));
    let again = passed.filter_map(|tried| probes::in_every_draw(case, site, spread, tried.change)).collect();
    tried.extend(try_all(bench, again, kind)?.telling);
    // A probe in which the draw stops writing the spot hides any bug in what is written.
    let written = tried.first().is_some_and(|own| own.is_written());

    let subjects = probes::subjects(case, site);
    let mut conditions = BTreeMap::new();
    let mut hidden_by_default = Vec::new();
    for tried in &tried {
        let Change::Field(subject, field, value) = tried.change else { continue };
        let condition = conditions.entry((subject, field)).or_insert_with(|| {
            let mut fails = Values::default();
            let own =
                subjects.iter().find(|entry| entry.0 == subject).and_then(|&(_, at)| field.get(case, at));
            fails.insert(own.unwrap_or(0));
            Condition { subject, field, fails, passes: Values::default() }
        });
        match tried
            .fails(kind, explanation)
            .filter(|&fails| fails || !written || explanation.is_some() || tried.is_written())
        {
            Some(true) => {
                condition.fails.insert(value);
                condition.passes.remove(value);
            }
            Some(false) => condition.passes.insert(value),
            None if tried.wrong.is_empty() => hidden_by_default.push((subject, field)),
            None => {}
        }
    }
    let (conditions, others): (Vec<_>, Vec<_>) = conditions
        .into_values()
        .partition(|condition| condition.is_essential() || condition.passes.count() > 0);
    let never_hid = |condition: &&Condition| {
        condition.subject == Subject::Failing
            && !hidden_by_default.contains(&(condition.subject, condition.field))
    };
    let irrelevant = others
        .iter()
        .filter(never_hid)
        .filter(|condition| condition.fails.count() > 1)
        .map(|condition| condition.field)
        .collect();
    let either_equation = !thrifty && shows_mirrored(bench, case, site, spread, explanation, kind)?;
    Ok(Lesson {
        cause: Cause { kind, trigger: Trigger { conditions, either_equation }, explanation },
        irrelevant,
    })
}
