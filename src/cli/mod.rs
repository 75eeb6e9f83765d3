//! Arguments and terminal output.

mod baseline;
mod cases;
mod choose;
mod compare;
mod devices;
mod diff;
mod eval;
mod export;
mod gtest;
mod input;
mod interrupt;
mod minimize;
mod output;
mod own_states;
mod progress;
mod replay;
mod schema;
mod search;
mod summary;
mod triage;
mod validate;

use crate::{
    report::{Status, StoreError},
    worker::{self, Halt, Launcher, memory},
};
use clap::{CommandFactory, Parser, Subcommand};
use output::say;
use std::{panic, process::ExitCode, time::Duration};

/// Fuzzes Direct3D blend state on Direct3D, Vulkan and wgpu drivers, and minimizes what goes wrong.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  blendfuzz run --time 60s                  test every device for a minute
  blendfuzz sweep --device vulkan           try every pair of equations on every format
  blendfuzz diff --device vulkan --device wgpu
  blendfuzz replay reports/run-001/findings/NAME.json
  blendfuzz export reports/run-001/findings/NAME.json --to c --out repro.c
  blendfuzz validate descriptor.json

Exit status:
  0  nothing new
  1  a new failure, a departure from the baseline, a failing replay, a differing bit, or an input that is not valid
  2  bad usage or an unreadable file
  3  the test could not be done"
)]
struct Arguments {
    /// Print JSON, for programs to read
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Devices(devices::Devices),
    Validate(validate::Validate),
    Eval(eval::Eval),
    Run(search::Run),
    Sweep(search::Sweep),
    Diff(diff::Diff),
    Replay(replay::Replay),
    Minimize(minimize::Minimize),
    Triage(triage::Triage),
    Baseline(baseline::Baseline),
    Compare(compare::Compare),
    Gtest(gtest::Gtest),
    Schema(schema::Schema),
    Export(export::Export),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  blendfuzz completions bash > ~/.local/share/bash-completion/completions/blendfuzz"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Serve one device to the process that started this one
    #[command(hide = true)]
    Worker,
}

/// Why a command could not do its job.
#[derive(Debug)]
struct Failure {
    status: Status,
    message: String,
}

impl Failure {
    /// Bad usage or an unreadable file.
    fn bad_input(message: impl ToString) -> Self {
        Self { status: Status::BadInput, message: message.to_string() }
    }

    /// The test could not be done.
    fn not_done(message: impl ToString) -> Self {
        Self { status: Status::NotDone, message: message.to_string() }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Read { .. } | StoreError::Occupied(_) => Self::bad_input(error),
            StoreError::Write { .. } | StoreError::InUse(_) => Self::not_done(error),
        }
    }
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        Self::not_done(halt)
    }
}

/// How workers are watched.
#[derive(Clone, clap::Args)]
struct Supervision {
    /// How long a driver may stay silent before it is suspected of hanging
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = duration)]
    hang_timeout: Duration,
    /// Give a real GPU what may take it down: illegal states for Direct3D to create, and draws that lack their second source
    #[arg(long)]
    illegal_on_hardware: bool,
}

impl Default for Supervision {
    fn default() -> Self {
        Self { hang_timeout: Duration::from_secs(20), illegal_on_hardware: false }
    }
}

impl Supervision {
    /// A launcher of this program's own workers, which a signal stops.
    fn launcher(&self) -> Result<Launcher, Failure> {
        let program = std::env::current_exe()
            .map_err(|error| Failure::not_done(format!("cannot find this program's file: {error}")))?;
        let stop = interrupt::stop_flag()
            .map_err(|error| Failure::not_done(format!("cannot handle signals: {error}")))?;
        Ok(Launcher {
            program,
            hang_timeout: self.hang_timeout,
            illegal_on_hardware: self.illegal_on_hardware,
            stop,
        })
    }
}

/// A length of time, such as `90s` or `1h30m`. A bare number is seconds.
fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let parsed = seconds
        .map_or_else(|| humantime::parse_duration(text), Ok)
        .map_err(|error| format!("{error}; expected a time such as 60s, 5m or 1h30m"))?;
    let year = Duration::from_secs(365 * 24 * 3600);
    Some(parsed)
        .filter(|time| !time.is_zero() && *time <= year)
        .ok_or_else(|| "expected a time above zero and at most a year".into())
}

fn execute(Arguments { json, command }: Arguments) -> Result<Status, Failure> {
    match command {
        Command::Devices(devices) => devices.execute(json),
        Command::Validate(validate) => validate.execute(json),
        Command::Eval(eval) => eval.execute(json),
        Command::Run(run) => run.execute(json),
        Command::Sweep(sweep) => sweep.execute(json),
        Command::Diff(diff) => diff.execute(json),
        Command::Replay(replay) => replay.execute(json),
        Command::Minimize(minimize) => minimize.execute(json),
        Command::Triage(triage) => triage.execute(json),
        Command::Baseline(baseline) => baseline.execute(json),
        Command::Compare(compare) => compare.execute(json),
        Command::Gtest(gtest) => gtest.execute(),
        Command::Schema(schema) => schema.execute(),
        Command::Export(export) => export.execute(json),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "blendfuzz", &mut script);
            say(String::from_utf8_lossy(&script).trim_end()).map(|()| Status::Clean)
        }
        Command::Worker => worker::serve().map(|()| Status::Clean).map_err(Failure::not_done),
    }
}

fn parse_and_execute() -> Status {
    match Arguments::try_parse() {
        Ok(arguments) => execute(arguments).unwrap_or_else(|failure| {
            output::complain(format_args!("error: {}", failure.message));
            failure.status
        }),
        Err(error) => {
            let _ = error.print();
            if error.use_stderr() { Status::BadInput } else { Status::Clean }
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let bisecting = std::env::args_os().any(|argument| argument == "--bisect");
    let code = |status| match status {
        // What `git bisect run` takes for "skip this commit" and for "give up".
        Status::NotDone if bisecting => 125,
        Status::BadInput if bisecting => 128,
        status => status as u8,
    };
    memory::exit_when_out(code(Status::NotDone));
    // A panic's own status would tell `git bisect` that the commit is bad.
    let status = panic::catch_unwind(parse_and_execute).unwrap_or_else(|_| {
        memory::exit_if_short();
        Status::NotDone
    });
    if cfg!(windows) {
        // Under Wine, a thread that ends while the process exits in the usual way can turn its status into 0.
        let _ = std::io::Write::flush(&mut std::io::stdout());
        crate::worker::exit_now(code(status));
    }
    code(status).into()
}
