//! Progress: a bar on a terminal, and plain lines in a log.

use super::{
    devices::describe,
    output::{complain, inert},
};
use crate::{campaign::Event, report::counted};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use std::time::{Duration, Instant};

const LOG_EVERY: Duration = Duration::from_secs(15);
const QUIET_TIME: Duration = Duration::from_secs(1);
const STEPS: f64 = 1000.0;

pub(super) struct Progress {
    bar: ProgressBar,
    doing: Mutex<Doing>,
}

struct Doing {
    searched: String,
    /// The last word on that, and when it came.
    diagnosing: Option<(Instant, String)>,
    last_logged: Instant,
}

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("  {spinner} {bar:24} {percent:>3}%  {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(STEPS as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(120));
        Self {
            bar,
            doing: Mutex::new(Doing {
                searched: String::new(),
                diagnosing: None,
                last_logged: Instant::now(),
            }),
        }
    }

    pub fn show(&self, event: Event) {
        let line = |text: String| self.bar.suspend(|| complain(text));
        match event {
            Event::Starting(device) => {
                self.bar.reset();
                self.doing.lock().searched.clear();
                self.bar.set_message("");
                line(format!("testing {}", describe(device)));
            }
            Event::Retesting(entries) => line(format!("  replaying the baseline's entries: {entries}")),
            Event::Found(signature) => line(format!("  found {signature}")),
            Event::Reviewing => {
                self.bar.set_message("");
                line("checking findings under the validation layer and on the other devices".into());
            }
            Event::Progress { device, share } => {
                let figures = format!(
                    "{} cases, {} states, {} pixels",
                    HumanCount(device.counts.cases),
                    HumanCount(device.states),
                    HumanCount(device.pixels)
                );
                self.bar.set_position((share * STEPS) as u64);
                self.update(|doing| doing.searched = figures);
            }
            Event::Diagnosing { failures, draws } => {
                let (failures, draws) = (counted(failures, "failure"), counted(draws, "draw"));
                self.update(|doing| {
                    doing.diagnosing =
                        Some((Instant::now(), format!("minimizing {failures}, {draws} so far")))
                });
            }
        }
    }

    fn update(&self, change: impl FnOnce(&mut Doing)) {
        let mut doing = self.doing.lock();
        change(&mut doing);
        let diagnosing = doing.diagnosing.as_ref().filter(|(told, _)| told.elapsed() < QUIET_TIME);
        let parts = diagnosing.map(|(_, text)| text).into_iter().chain([&doing.searched]);
        let message = Vec::from_iter(parts.filter(|part| !part.is_empty()).map(String::as_str)).join("; ");
        self.bar.set_message(inert(&message));
        if self.bar.is_hidden() && doing.last_logged.elapsed() >= LOG_EVERY {
            doing.last_logged = Instant::now();
            complain(format_args!("  {:.0}%  {message}", self.bar.position() as f64 * 100.0 / STEPS));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Progress of work whose length is unknown. It shows nothing for work that is soon done.
pub(super) struct Spinner {
    bar: ProgressBar,
    next_log: Duration,
}

impl Spinner {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
        Self { bar: ProgressBar::new_spinner().with_style(style), next_log: QUIET_TIME }
    }

    pub fn show(&mut self, doing: &str) {
        let elapsed = self.bar.elapsed();
        if elapsed < self.next_log {
            return;
        }
        let line = format!("{doing} ({} s)", elapsed.as_secs());
        if self.bar.is_hidden() {
            self.next_log = elapsed + LOG_EVERY;
            complain(line);
        } else {
            self.bar.set_message(inert(line));
            self.bar.tick();
        }
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
