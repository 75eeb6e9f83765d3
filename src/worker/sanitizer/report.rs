//! Reads a sanitizer's report, as Clang's and GCC's runtimes print it.

use std::fmt;

/// How many of the innermost calls tell one report from another. The first alone is often a helper that many
/// bugs go through.
const TELLING_CALLS: usize = 2;

/// One call of a stack.
#[derive(Clone, Copy)]
struct Frame<'a> {
    function: Option<&'a str>,
    /// The source file and line, or else the library and offset.
    place: &'a str,
    has_source: bool,
}

impl<'a> Frame<'a> {
    /// Reads `#0 0x7f in function file:line`, where `(library+0x12)` may stand for the file, or for both.
    fn parse(line: &'a str) -> Option<(&'a str, Self)> {
        let (number, rest) = line.trim().strip_prefix('#')?.split_once(' ')?;
        let (_address, rest) = rest.trim_start().strip_prefix("0x")?.split_once(' ')?;
        let rest = rest.split(" (BuildId: ").next()?.trim();
        let named = rest.strip_prefix("in ");
        let frame = match rest.strip_suffix(')') {
            Some(rest) => {
                let (before, library) = rest
                    .strip_prefix('(')
                    .map_or_else(|| rest.rsplit_once(" (").unwrap_or((rest, "")), |library| ("", library));
                let place = library.rsplit('/').next()?;
                let place = if place == "<unknown module>" { "generated code" } else { place };
                Self { function: before.strip_prefix("in "), place, has_source: false }
            }
            None => {
                // A C++ name has spaces, and so may a path.
                let named = named?;
                let (function, file) =
                    named.split_at(named.find(" /").or(named.rfind(' ')).unwrap_or(named.len()));
                // What leads to the build folder is the builder's own affair.
                let place = file.trim().rsplit("../").next()?;
                Self { function: Some(function), place, has_source: !place.is_empty() }
            }
        };
        Some((number, frame))
    }

    /// Whether it is in the sanitizer or the C library, which only came upon the fault.
    fn is_of_runtime(&self) -> bool {
        self.function.is_some_and(|name| name.starts_with("__"))
            || ["libclang_rt.", "libasan.", "libc.so", "compiler-rt/", "libsanitizer/", "sysdeps/"]
                .iter()
                .any(|part| self.place.contains(part))
    }

    fn name(&self) -> &'a str {
        self.function.unwrap_or(self.place)
    }
}

impl fmt::Display for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.function {
            Some(function) if !self.place.is_empty() => write!(f, "{function} at {}", self.place),
            _ => f.write_str(self.name()),
        }
    }
}

/// The last report that a process printed.
pub struct Report {
    /// The sanitizer, the kind of error and the innermost functions. It has nothing that differs between cases
    /// or builds, as long as the stack has names.
    pub headline: String,
    /// The calls that led to the error, innermost first.
    pub stack: Vec<String>,
    /// All that it says before its summary, such as where the memory was allocated and freed.
    pub text: String,
}

/// The sanitizer's name and the first word after it, in a line that has `label` before them.
fn tool_and_kind<'a>(line: &'a str, label: &str) -> Option<(&'a str, &'a str)> {
    let mut words = line.split_once(label)?.1.split_whitespace();
    Some((words.next().filter(|tool| tool.ends_with("Sanitizer:"))?, words.next()?.trim_end_matches(':')))
}

impl Report {
    pub fn find(printed: &str) -> Option<Self> {
        let lines = Vec::from_iter(printed.lines());
        let start = lines.iter().rposition(|line| tool_and_kind(line, "ERROR: ").is_some())?;
        let summary = lines[start..].iter().position(|line| tool_and_kind(line, "SUMMARY: ").is_some());
        let (body, rest) = lines[start..].split_at(summary.unwrap_or(lines.len() - start));
        // The summary has one word for what the first line may say in several.
        let summarized = rest.first().and_then(|line| tool_and_kind(line, "SUMMARY: "));
        let (tool, kind) = summarized.or(tool_and_kind(body.first()?, "ERROR: "))?;

        let frames = body.iter().map(|line| Frame::parse(line).map(|(_, frame)| frame));
        let stack = Vec::from_iter(frames.skip_while(Option::is_none).map_while(|frame| frame));
        let own = stack.iter().filter(|frame| !frame.is_of_runtime());
        // A library with no source, such as LLVM, is not the one under test, and was handed something bad.
        let has_source = own.clone().any(|frame| frame.has_source);
        let telling = own.filter(|frame| frame.has_source == has_source).take(TELLING_CALLS);
        let calls = Vec::from_iter(telling.map(Frame::name)).join(", called from ");
        let tidied = |line: &&str| match Frame::parse(line) {
            Some((number, frame)) => format!("    #{number} {frame}\n"),
            None => format!("{line}\n"),
        };
        Some(Self {
            headline: format!("{tool} {kind}{}{calls}", if calls.is_empty() { "" } else { " in " }),
            stack: stack.iter().map(Frame::to_string).collect(),
            text: body.iter().map(tidied).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(first_line: &str, frames: &[&str], summary: &str) -> Report {
        let frames =
            frames.iter().enumerate().map(|(number, frame)| format!("    #{number} 0x7f12 {frame}\n"));
        let freed = "\nfreed by thread T0 here:\n    #0 0x7f34 in destroy /src/other.c:1:2\n\n";
        let frames = String::from_iter(frames);
        Report::find(&format!(
            "loading\n==7==ERROR: AddressSanitizer: {first_line}\n{frames}{freed}{summary}\n"
        ))
        .unwrap()
    }

    #[test]
    fn a_report_is_told_by_its_kind_and_the_drivers_innermost_functions() {
        let clang = report(
            "heap-use-after-free on address 0x6020 at pc 0x7f12",
            &[
                "in __asan_memcpy (/usr/lib/libclang_rt.asan-x86_64.so+0xc1) (BuildId: 12ab)",
                "in bind /home/my files/build/../mesa/src/state.c:10:3",
                "in emit /home/my files/build/../mesa/src/execute.c:20:3",
                " (/lib/libc.so.6+0x89) (BuildId: 34cd)",
            ],
            "SUMMARY: AddressSanitizer: heap-use-after-free (libclang_rt.so+0xc1)\nShadow bytes",
        );
        assert_eq!(clang.headline, "AddressSanitizer: heap-use-after-free in bind, called from emit");
        assert_eq!(
            clang.stack,
            [
                "__asan_memcpy at libclang_rt.asan-x86_64.so+0xc1",
                "bind at mesa/src/state.c:10:3",
                "emit at mesa/src/execute.c:20:3",
                "libc.so.6+0x89"
            ]
        );
        assert!(
            clang.text.ends_with("#0 destroy at /src/other.c:1:2\n\n") && clang.text.starts_with("==7==")
        );

        // Another runtime, build and address, and cut short.
        let gcc = report(
            "heap-use-after-free on address 0x6190",
            &[
                "in memcpy ../../src/libsanitizer/common.inc:827",
                "in bind ../state.c:14",
                "in emit ../execute.c:9",
            ],
            "",
        );
        assert_eq!(gcc.headline, clang.headline);
    }

    #[test]
    fn frames_without_source_count_only_if_there_are_no_others() {
        let (llvm, jit) =
            ("in llvm::Use::set(llvm::Value*, int) (/lib/libLLVM.so+0x1)", " (<unknown module>)");
        let headline = |frames: &[&str]| report("SEGV on unknown address", frames, "").headline;
        assert_eq!(headline(&[llvm, jit, "in shade /src/rast.c:1"]), "AddressSanitizer: SEGV in shade");
        assert_eq!(
            headline(&[jit, " (/lib/driver.so+0x12)"]),
            "AddressSanitizer: SEGV in generated code, called from driver.so+0x12"
        );
        let twice =
            report("attempting double-free on 0x60", &[llvm], "SUMMARY: AddressSanitizer: double-free x");
        assert_eq!(twice.headline, "AddressSanitizer: double-free in llvm::Use::set(llvm::Value*, int)");
        assert!(Report::find("ERROR: the driver: no display\nSUMMARY: AddressSanitizer: SEGV\n").is_none());
    }
}
