//! The `blendfuzz` command.

fn main() -> std::process::ExitCode {
    blendfuzz::cli::main()
}
