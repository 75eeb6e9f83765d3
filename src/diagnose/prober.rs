//! Draws cases on a device, and says what they show that no known bug accepts.

use super::Allowance;
use crate::{
    bug::{self, Death, Drawn, Expectation, Failure, Reproduction},
    case::{Case, Spot},
    field::Site,
    minimize::Hit,
    oracle::Note,
    validate::{self, ValidCase},
    worker::{DriverFault, Evidence, Executor, Halt, History, Outcome, Recent, Repeated, Suspect},
};

/// How many failures are counted to measure how often one comes.
const FAILURES_COUNTED: u32 = 12;

/// How often a case and its past are drawn again because the worker was replaced between them.
const MOST_LOST_PASTS: u32 = 3;

/// What a device did with a case.
pub enum Observation {
    /// The case is not valid, or the device cannot draw it, for this reason.
    Untested(String),
    /// It left pixels.
    Drawn(Box<Drawn>),
    /// It died or hung.
    Faulted(Box<ValidCase>, DriverFault),
}

/// An observation, screened.
pub struct Probe {
    /// What the device did.
    pub observation: Observation,
    /// The known bugs that showed.
    pub accepted: Vec<usize>,
    /// The wrong pixels that none accepts.
    pub unknown: Vec<Failure>,
    /// What the process drew just before.
    pub history: History,
}

/// What a case is to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sought {
    /// Wrong pixels that no known bug accepts.
    Mismatch,
    /// This death, unless a known bug accepts it.
    Death(Death),
    /// This legal difference from Direct3D.
    Note(Note),
}

/// What the process has drawn when it is given a case.
#[derive(Clone, Debug, Default)]
pub enum Past {
    /// Whatever it has.
    #[default]
    Any,
    /// Whatever it has, and then these.
    Recently(Vec<Case>),
    /// These alone, for it is started afresh.
    Only(Vec<Case>),
}

impl Probe {
    fn new(observation: Observation, accepted: Vec<usize>, unknown: Vec<Failure>) -> Self {
        Self { observation, accepted, unknown, history: Vec::new() }
    }

    fn untested(reason: String) -> Self {
        Self::new(Observation::Untested(reason), Vec::new(), Vec::new())
    }

    /// The image and its verdict, if there is one.
    pub fn drawn(&self) -> Option<&Drawn> {
        if let Observation::Drawn(drawn) = &self.observation { Some(drawn) } else { None }
    }

    /// Whether it was drawn and nothing was wrong.
    pub fn passed(&self) -> bool {
        self.drawn().is_some_and(|drawn| drawn.judgement.wrong.is_empty())
    }

    /// Those of its unknown failures that are in a site's draw and target.
    pub fn failures_at(&self, site: Site) -> impl Iterator<Item = &Failure> {
        self.unknown
            .iter()
            .filter(move |failure| (failure.site.draw, failure.site.spot.slot) == (site.draw, site.spot.slot))
    }

    /// The failures that no known bug accepts.
    pub fn suspects(&self) -> Vec<Suspect> {
        match &self.observation {
            Observation::Drawn(drawn) => {
                let suspect = |failure| Suspect {
                    history: self.history.clone(),
                    ..Suspect::of_failure(drawn, failure)
                };
                let mut suspects: Vec<_> = self.unknown.iter().take(8).map(suspect).collect();
                suspects.dedup_by_key(|suspect| suspect.symptom);
                suspects
            }
            Observation::Faulted(case, fault) if self.accepted.is_empty() => {
                vec![Suspect::of_fault(Case::clone(case), fault.clone())]
            }
            _ => Vec::new(),
        }
    }

    /// Where it shows what is sought. A death shows at the last draw's first target.
    pub fn shows(&self, sought: &Sought) -> Option<Site> {
        match (sought, &self.observation) {
            (Sought::Mismatch, _) => self.unknown.first().map(|failure| failure.site),
            (Sought::Note(note), Observation::Drawn(drawn)) => {
                Some(drawn.site(*drawn.judgement.notes.get(note)?))
            }
            (Sought::Death(death), Observation::Faulted(case, fault))
                if self.accepted.is_empty() && fault.death() == *death =>
            {
                let slot = case.attachments().next().map_or(0, |(slot, _)| slot);
                Some(Site {
                    draw: case.draws.len().saturating_sub(1),
                    spot: Spot { slot, ..Spot::default() },
                })
            }
            _ => None,
        }
    }

    /// What was seen of what is sought, or else of all that was wrong.
    pub fn evidence(&self, sought: Option<&Sought>) -> Evidence {
        match (&self.observation, sought) {
            (Observation::Drawn(drawn), Some(Sought::Note(note))) => {
                Evidence::of(drawn, &Vec::from_iter(drawn.judgement.notes.get(note).copied()))
            }
            (Observation::Drawn(drawn), Some(_)) => Evidence::of(
                drawn,
                &Vec::from_iter(self.unknown.iter().flat_map(|failure| failure.spots.iter().copied())),
            ),
            (Observation::Drawn(drawn), None) => Evidence::of(drawn, &drawn.judgement.wrong),
            (Observation::Faulted(_, fault), _) => fault.clone().into(),
            (Observation::Untested(_), _) => Evidence::default(),
        }
    }
}

/// A device, with what is known of it.
pub struct Prober<'a> {
    /// The device.
    pub executor: &'a mut dyn Executor,
    /// The known bugs.
    pub known: &'a [Expectation],
    /// How often to draw a case that passes, which is more than once for a failure that comes and goes.
    pub tries: u32,
    /// What each case is drawn after.
    pub past: Past,
    /// Whether cases are minimized already, and so are screened as they stand.
    pub is_minimal: bool,
    /// Whether to draw a case that is known to kill the driver.
    pub risks_deaths: bool,
    /// What the process has drawn since it started, while that is being kept.
    pub log: Option<Vec<Case>>,
    /// The last cases that it drew.
    pub recent: Recent,
    /// What may be spent on exploring.
    pub allowance: Allowance,
}

impl<'a> Prober<'a> {
    /// A prober that draws each case once.
    pub fn new(executor: &'a mut dyn Executor, known: &'a [Expectation]) -> Self {
        Self {
            executor,
            known,
            tries: 1,
            past: Past::Any,
            is_minimal: false,
            risks_deaths: false,
            log: None,
            recent: Recent::default(),
            allowance: Allowance::default(),
        }
    }

    /// Goes on in a fresh process.
    pub fn restart(&mut self) {
        self.executor.restart();
        self.log.iter_mut().for_each(Vec::clear);
        self.recent = Recent::default();
    }

    /// Notes that a case is about to be drawn, and returns those that came just before it.
    fn note(&mut self, case: &Case) -> History {
        self.log.iter_mut().for_each(|log| log.push(case.clone()));
        self.recent.note(case)
    }

    /// Admits a case by the device's rules.
    pub fn admit(&self, case: Case) -> Result<ValidCase, validate::Violations> {
        validate::admit(case, self.executor.identity().rules)
    }

    fn refusal(&self, case: &Case) -> Option<String> {
        let fatal = self.known.iter().find(|known| !self.risks_deaths && known.would_kill(case));
        fatal.map(|known| format!("it would hit {}", known.name))
    }

    fn submit(&mut self, cases: &[ValidCase]) -> Result<Vec<Outcome>, Halt> {
        cases.iter().for_each(|case| _ = self.note(case));
        self.executor.draw(cases)
    }

    /// Draws cases only for what they leave behind in the process.
    pub fn prime(&mut self, cases: &[Case]) -> Result<(), Halt> {
        let safe = cases.iter().filter(|case| self.refusal(case).is_none());
        let admitted: Vec<_> = safe.filter_map(|case| self.admit(case.clone()).ok()).collect();
        admitted.chunks(64).try_for_each(|chunk| self.submit(chunk).map(drop))
    }

    fn redraw(&mut self, case: Case) -> Result<Option<Drawn>, Halt> {
        let Some(case) =
            self.admit(case).ok().filter(|case| !self.known.iter().any(|known| known.would_kill(case)))
        else {
            return Ok(None);
        };
        let outcome = self.submit(std::slice::from_ref(&case))?.pop();
        let Some(Outcome::Drawn(image)) = outcome else { return Ok(None) };
        Ok(self.executor.judge(case, image)?.ok())
    }

    /// Judges and screens what came of drawing a case, now or earlier.
    pub fn screen(&mut self, case: ValidCase, outcome: Outcome) -> Result<Probe, Halt> {
        let drawn = match outcome {
            Outcome::Drawn(image) => match self.executor.judge(case, image)? {
                Ok(drawn) => drawn,
                Err(reason) => return Ok(Probe::untested(reason.0)),
            },
            Outcome::Unsupported(reason) => return Ok(Probe::untested(reason.0)),
            Outcome::Faulted(fault) => {
                let accepted = Vec::from_iter(bug::accepted_death(self.known, &case, &fault.death()));
                return Ok(Probe::new(Observation::Faulted(case.into(), fault), accepted, Vec::new()));
            }
        };
        let (mut halt, screen) = (None, if self.is_minimal { bug::screen_directly } else { bug::screen });
        let screening = screen(self.known, &drawn, &mut |case| {
            self.redraw(case).map_err(|error| halt = Some(error)).ok()?
        });
        let probe = Probe::new(Observation::Drawn(drawn.into()), screening.accepted, screening.unknown);
        halt.map_or(Ok(probe), Err)
    }

    fn recreate_past(&mut self) -> Result<(), Halt> {
        if let Past::Only(_) = self.past {
            self.restart();
        }
        match self.past.clone() {
            Past::Any => Ok(()),
            Past::Recently(cases) | Past::Only(cases) => self.prime(&cases),
        }
    }

    /// Draws a case up to `tries` times, and gives `see` each outcome with how often it came in a row, until
    /// `see` has had enough.
    fn repeat(
        &mut self,
        case: &ValidCase,
        tries: u32,
        mut see: impl FnMut(Probe, u32) -> bool,
    ) -> Result<(), Halt> {
        let (mut done, mut lost_pasts) = (0, 0);
        while done < tries {
            self.recreate_past()?;
            let history = self.note(case);
            let at_once = if matches!(self.past, Past::Any) { tries - done } else { 1 };
            let primed = self.executor.generation();
            let Repeated(outcomes) = self.executor.repeat(case, at_once)?;
            // A worker that was killed from outside took the case's past with it.
            let has_past =
                matches!(&self.past, Past::Recently(cases) | Past::Only(cases) if !cases.is_empty());
            let is_drawn = outcomes.iter().all(|(outcome, _)| matches!(outcome, Outcome::Drawn(_)));
            if has_past && is_drawn && self.executor.generation() != primed && lost_pasts < MOST_LOST_PASTS {
                lost_pasts += 1;
                continue;
            }
            for (outcome, count) in outcomes {
                done += count.max(1);
                let probe = Probe { history: history.clone(), ..self.screen(case.clone(), outcome)? };
                if matches!(probe.observation, Observation::Untested(_)) | see(probe, count) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Draws a case until it shows what `is_wanted`, or its tries are spent.
    pub fn probe_until(&mut self, case: Case, is_wanted: impl Fn(&Probe) -> bool) -> Result<Probe, Halt> {
        let case = match self.admit(case) {
            Ok(case) => case,
            Err(violations) => return Ok(Probe::untested(format!("the case is {violations}"))),
        };
        let mut last = Probe::untested(self.refusal(&case).unwrap_or_default());
        if self.refusal(&case).is_none() {
            self.repeat(&case, self.tries.max(1), |probe, _| {
                last = probe;
                is_wanted(&last)
            })?;
        }
        Ok(last)
    }

    /// Draws a case until it fails in a way that no known bug accepts, or its tries are spent.
    pub fn probe(&mut self, case: Case) -> Result<Probe, Halt> {
        self.probe_until(case, |probe| {
            !probe.unknown.is_empty() || matches!(probe.observation, Observation::Faulted(..))
        })
    }

    /// Does that for several cases, all at once where it can.
    pub fn probe_all(&mut self, cases: Vec<Case>) -> Result<Vec<Probe>, Halt> {
        if self.tries > 1 || !matches!(self.past, Past::Any) {
            return cases.into_iter().map(|case| self.probe(case)).collect();
        }
        let admit = |case: Case| match self.refusal(&case) {
            Some(reason) => Err(reason),
            None => self.admit(case).map_err(|violations| format!("the case is {violations}")),
        };
        let admitted: Vec<_> = cases.into_iter().map(admit).collect();
        let drawn = Vec::from_iter(admitted.iter().flatten().cloned());
        // A hang is sought with a shorter timeout, which only this worker has.
        let outcomes = if let Some(shared) = self.executor.shared_draws().filter(|_| !self.risks_deaths) {
            shared.draw(self.executor, &mut self.recent, &drawn)?
        } else {
            let histories = Vec::from_iter(drawn.iter().map(|case| self.note(case)));
            self.executor.draw(&drawn)?.into_iter().zip(histories).collect()
        };
        let mut outcomes = outcomes.into_iter();
        let screen = |admitted| match admitted {
            Ok(case) => {
                let (outcome, history) = outcomes.next().expect("each case has an outcome");
                Ok(Probe { history, ..self.screen(case, outcome)? })
            }
            Err(reason) => Ok(Probe::untested(reason)),
        };
        admitted.into_iter().map(screen).collect()
    }

    /// The first of some cases of which `shows` gives a site.
    pub fn first_showing(
        &mut self,
        cases: &[ValidCase],
        mut shows: impl FnMut(&Probe) -> Option<Site>,
    ) -> Result<Option<Hit>, Halt> {
        // Drawing past the first failure is waste, which is dear where states compile or workers die.
        for (index, case) in cases.iter().enumerate() {
            // One failure in many tries may be what the candidate before left behind.
            let Some(site) = shows(&self.probe(Case::clone(case))?) else { continue };
            if self.tries == 1 || shows(&self.probe(Case::clone(case))?).is_some() {
                return Ok(Some(Hit { index, spot: site.spot }));
            }
        }
        Ok(None)
    }

    /// Draws a case up to `tries` times, and returns how often it showed what is sought, with one such probe.
    /// It stops early once a rate is plain.
    pub fn measure(
        &mut self,
        case: &ValidCase,
        sought: &Sought,
        tries: u32,
    ) -> Result<(Reproduction, Option<Probe>), Halt> {
        let (mut measured, mut example) = (Reproduction::default(), None);
        self.repeat(case, tries, |probe, count| {
            measured.tries += count;
            if probe.shows(sought).is_some() {
                measured.failed += count;
                example.get_or_insert(probe);
            }
            measured.is_flaky() && measured.failed >= FAILURES_COUNTED
        })?;
        Ok((measured, example))
    }
}
