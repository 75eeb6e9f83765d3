//! How a driver died or hung.

use super::{memory, sanitizer::Report};
use crate::{
    backend::DeviceIdentity,
    bug::{Death, Kind},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a worker prints before each call of its stack as it crashes.
pub(super) const FRAME_MARK: &str = "blendfuzz stack frame: ";
const LONGEST_REASON: usize = 160;
/// How much of the end of a driver's output is kept.
const LONGEST_OUTPUT: usize = 8192;

/// How a driver died or hung.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DriverFault {
    /// [`Kind::Crash`] or [`Kind::Timeout`].
    pub kind: Kind,
    /// The signal, exit status or error.
    pub detail: String,
    /// The end of what the driver printed.
    pub output: String,
    /// The calls that led to a crash, innermost first, where the system can tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<String>,
}

/// The last line of a message, without the paths, positions and addresses that differ between builds.
fn gist(message: &str) -> String {
    let line = message.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    let is_lasting = |word: &&str| {
        !word.contains(['/', '\\'])
            && !word.contains("0x")
            && !word.trim_start_matches(['(', '[']).starts_with(|first: char| first.is_ascii_digit())
    };
    let words = line
        .split_whitespace()
        .filter(is_lasting)
        .map(|word| word.split(':').filter(|part| part.parse::<u32>().is_err()));
    let gist = Vec::from_iter(words.map(|parts| Vec::from_iter(parts).join(":")))
        .join(" ")
        .replace(char::is_control, "");
    // What went wrong comes last, after where it did.
    gist[gist.ceil_char_boundary(gist.len().saturating_sub(LONGEST_REASON))..].to_owned()
}

impl DriverFault {
    pub(super) fn refusal(detail: impl ToString) -> Self {
        Self { kind: Kind::Crash, detail: detail.to_string(), output: String::new(), stack: Vec::new() }
    }

    /// The fault that a sanitizer reported, if a process printed such a report.
    pub(crate) fn of_sanitizer(printed: &str) -> Option<Self> {
        let Report { headline, stack, text } = Report::find(printed)?;
        Some(Self { kind: Kind::Crash, detail: headline, output: text, stack })
    }

    /// The fault of a worker that ended, having printed this.
    pub(super) fn of_worker(kind: Kind, detail: String, printed: &str) -> Self {
        if let Some(reported) = Self::of_sanitizer(printed).filter(|_| kind == Kind::Crash) {
            return reported;
        }
        let printed = &printed[printed.ceil_char_boundary(printed.len().saturating_sub(LONGEST_OUTPUT))..];
        let (mut output, mut stack) = (String::new(), Vec::new());
        for line in printed.split_inclusive('\n') {
            let (own, frame) = line.split_once(FRAME_MARK).unwrap_or((line, ""));
            output += own;
            // The absolute address differs in each process.
            let call = frame.rsplit_once('[').map_or(frame, |(call, _)| call).trim();
            stack.extend(
                (!frame.is_empty()).then(|| if call.is_empty() { "generated code" } else { call }.into()),
            );
        }
        Self { kind, detail, output, stack }
    }

    /// What tells this death from others, and stays the same from one case and build to the next.
    pub fn death(&self) -> Death {
        let reported = Death { kind: self.kind, how: Some(self.detail.clone()) };
        if reported.sanitizer_report().is_some() {
            return reported;
        }
        let mut words = self.detail.split(|letter: char| !letter.is_ascii_alphanumeric());
        let how = match words.clone().find(|word| word.starts_with("SIG")) {
            _ if self.kind == Kind::Timeout => None,
            // Whichever call comes next is the one to report it.
            _ if words.any(|word| word.eq_ignore_ascii_case("lost")) => Some(Death::DEVICE_LOST.into()),
            Some(signal @ "SIGABRT") => {
                let is_complaint = |line: &&str| {
                    ["assert", "panic", "fatal", "error:", "corrupt", "invalid", "unreachable"]
                        .iter()
                        .any(|word| line.to_lowercase().contains(word))
                };
                // Only what came last can be why: drivers also grumble as they load.
                let last =
                    self.output.lines().rfind(|line| !line.trim().is_empty() && !line.starts_with("note:"));
                Some(
                    last.filter(is_complaint)
                        .map_or(signal.into(), |line| format!("{signal}: {}", gist(line))),
                )
            }
            Some(signal) => Some(signal.into()),
            None if self.detail.starts_with("the worker") => Some(self.detail.clone()),
            None => Some(gist(&self.detail)),
        };
        Death { kind: self.kind, how }
    }

    /// Whether it came of running out of memory, which is no fault of the driver.
    pub(super) fn is_out_of_memory(&self) -> bool {
        // The names in a report's stacks may hold any words.
        if let Some(report) = self.death().sanitizer_report() {
            return report.starts_with("out-of-memory");
        }
        // Only what came last can be why. LLVM and C++ each take two lines to say it.
        let mut last_lines = self.output.lines().filter(|line| !line.trim().is_empty()).rev().take(2);
        self.output.contains(memory::LAST_WORDS)
            || memory::is_blamed_in(&self.detail)
            || last_lines.any(memory::is_blamed_in)
    }

    /// Whether bringing it about again could take a real GPU down for all who use it.
    pub fn is_hazard_on(&self, device: &DeviceIdentity) -> bool {
        !device.software && (self.kind == Kind::Timeout || self.death().is_device_loss())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_memory_is_known_however_it_is_said() {
        let abort = "the worker ended with signal: 6 (SIGABRT)";
        for (detail, output, is_out) in [
            ("cannot create an image: ERROR_OUT_OF_DEVICE_MEMORY", "", true),
            ("cannot submit: ERROR_OUT_OF_HOST_MEMORY", "", true),
            ("cannot allocate memory: OutOfMemory", "", true),
            (abort, "LLVM ERROR: out of memory\nAllocation failed\n", true),
            (abort, "terminate called after throwing\n  what():  std::bad_alloc\n", true),
            (abort, "cannot allocate memory for thread-local data: ABORT\n", true),
            (abort, "mmap: Cannot allocate memory\n", true),
            (abort, "cache: out of memory, so it is off\nloaded\nAssertion `n < 8' failed.\n", false),
            ("cannot allocate memory: ERROR_DEVICE_LOST", "", false),
        ] {
            let fault = DriverFault { output: output.into(), ..DriverFault::refusal(detail) };
            assert_eq!(fault.is_out_of_memory(), is_out, "{fault:?}");
        }
    }

    #[test]
    fn a_death_is_told_by_what_lasts_from_build_to_build() {
        let how = |detail: &str, output: &str| {
            DriverFault { output: output.into(), ..DriverFault::refusal(detail) }.death().how.unwrap()
        };
        let abort = "the worker ended with signal: 6 (SIGABRT) (core dumped)";
        assert_eq!(how("the worker ended with signal: 11 (SIGSEGV)", "error: no display\n"), "SIGSEGV");
        assert_eq!(how(abort, "loading\n"), "SIGABRT");
        for place in ["../src/lp_state.c:210:", "/build/mesa/lp_state.c:245:"] {
            let output = format!("loading\nblendfuzz: {place} bind: Assertion `n < 8' failed.\n");
            assert_eq!(how(abort, &output), "SIGABRT: blendfuzz: bind: Assertion `n < failed.");
        }
        assert_eq!(how("cannot submit: ERROR_DEVICE_LOST", ""), how("cannot wait: ERROR_DEVICE_LOST", ""));
        assert_eq!(how("Error\n  shader: 0:33(2): error: bad type\n\n", ""), "shader: error: bad type");
    }
}
