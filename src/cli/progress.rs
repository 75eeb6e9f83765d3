//! Progress: a bar on a terminal, and plain lines in a log.

use super::{
    devices::describe,
    output::{complain, inert},
};
use crate::campaign::Event;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use std::time::{Duration, Instant};

const LOG_EVERY: Duration = Duration::from_secs(15);
const QUIET_TIME: Duration = Duration::from_secs(1);
const STEPS: f64 = 1000.0;

pub(super) struct Progress {
    bar: ProgressBar,
    last_logged: Mutex<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("  {spinner} {bar:24} {percent:>3}%  {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(STEPS as u64).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(120));
        Self { bar, last_logged: Mutex::new(Instant::now()) }
    }

    pub fn show(&self, event: Event) {
        let line = |text: String| self.bar.suspend(|| complain(text));
        match event {
            Event::Starting(device) => {
                self.bar.reset();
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
                self.bar.set_message(inert(&figures));
                let mut last_logged = self.last_logged.lock();
                if self.bar.is_hidden() && last_logged.elapsed() >= LOG_EVERY {
                    *last_logged = Instant::now();
                    complain(format_args!("  {:.0}%  {figures}", share * 100.0));
                }
            }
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
