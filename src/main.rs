//! The `blendfuzz` command.

use blendfuzz::worker::memory::ExitingAllocator;

#[global_allocator]
static ALLOCATOR: ExitingAllocator = ExitingAllocator;

fn main() -> std::process::ExitCode {
    blendfuzz::cli::main()
}
