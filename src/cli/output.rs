//! Writes to the terminal.

use super::Failure;
use crate::case::json;
use std::{
    fmt::Display,
    io::{self, Write},
};

/// Text with its control characters made visible, so that nothing from a driver or a file can steer
/// the terminal.
pub(super) fn inert(text: impl Display) -> String {
    let mut safe = String::new();
    for letter in text.to_string().chars() {
        if letter.is_control() && !matches!(letter, '\n' | '\t') {
            safe.extend(letter.escape_default())
        } else {
            safe.push(letter)
        }
    }
    safe
}

fn write_line(line: &str) -> Result<(), Failure> {
    written(writeln!(io::stdout(), "{line}"))
}

fn written(outcome: io::Result<()>) -> Result<(), Failure> {
    match outcome {
        // Whoever closed the pipe has read all that they want.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::not_done(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Prints a line of a command's result.
pub(super) fn say(text: impl Display) -> Result<(), Failure> {
    write_line(&inert(text))
}

/// Prints a command's result as JSON.
pub(super) fn say_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    write_line(json::to_pretty(value).trim_end())
}

/// Prints one of a command's results as a line of JSON.
pub(super) fn say_json_line(value: &impl serde::Serialize) -> Result<(), Failure> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let serialized = serde_json::to_writer(&mut out, value).map_err(io::Error::from);
    written(serialized.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
}

/// Prints a line of progress or an error.
pub(super) fn complain(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", inert(text));
}
