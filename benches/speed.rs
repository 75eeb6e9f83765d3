//! `run` and `sweep` beside two bare loops, which draw states on one thread and check nothing. `docs/performance.md`
//! gives the method.
//!
//! `MESA_SHADER_CACHE_DISABLE=true cargo bench --bench speed -- [SELECTOR] [SECONDS]`

#[path = "common/usage.rs"]
mod usage;

use blendfuzz::{
    backend::{Backend, OpenOptions, Selector},
    case::{Case, ColourSource, DynamicState},
    field::{Field, Site},
    generate::{self, Sweep},
    report::{self, Summary},
    validate,
};
use std::{
    error::Error,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};
use usage::Usage;

const SAMPLE_EVERY: Duration = Duration::from_millis(200);

/// States a second, counting only the time in which they are drawn and read back. They are a sweep's own, with the
/// cheapest shader, in batches of one format.
fn bare_loop(device: &dyn Backend, dynamic: DynamicState, time: Duration) -> Result<f64, Box<dyn Error>> {
    let (sweep, rules) = (Sweep::new(&[], false)?, device.identity().rules);
    let batch = if device.identity().software { 8 } else { 4096 };
    // Neither loop may find the other's states in a cache.
    let (mut drawing, mut states, seed) = (Duration::ZERO, 0, dynamic.bits().into());
    let (started, mut index) = (Instant::now(), 0);
    while started.elapsed() < time {
        let entries = (index..index + batch).filter_map(|index| sweep.state(seed, index));
        let entries = Vec::from_iter(entries.filter(|(_, entry)| entry.BlendEnable.get()));
        index += batch;
        let Some(&(format, _)) = entries.first() else { continue };
        let drawable = |&(_, entry): &_| {
            let mut case = Sweep::case_for(format, entry);
            case.draws[0].dynamic = dynamic;
            Field::Source.set(&mut case, Site::default(), ColourSource::Varying as usize);
            let case = validate::admit(case, rules).ok().filter(|case| device.supports(case).is_ok())?;
            Some(Case::clone(&case))
        };
        let mut cases = Vec::from_iter(entries.iter().filter_map(drawable));
        // With one shader after the other, the dynamic loop binds no pipeline in between.
        cases.sort_by_key(|case| case.draws[0].outputs.len());
        for cases in generate::packable(cases) {
            states += cases.len();
            let (batch, submitted) = (validate::admit(generate::pack(cases), rules)?, Instant::now());
            device.draw(&batch)?;
            drawing += submitted.elapsed();
        }
    }
    Ok(states as f64 / drawing.as_secs_f64())
}

/// What the `blendfuzz` command did, with what it used.
struct Measured {
    summary: report::DeviceSummary,
    wall: Duration,
    processor: Duration,
    most_resident: u64,
}

fn blendfuzz(arguments: &str, folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_blendfuzz"));
    command.args(arguments.split(' ')).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Runs the command for some time in a folder, with its results in `out`.
fn measure(
    arguments: &str,
    selector: &Selector,
    time: Duration,
    folder: &Path,
    out: &str,
) -> Result<Measured, Box<dyn Error>> {
    let (mut command, started) = (blendfuzz(arguments, folder), Instant::now());
    command.args([
        "--device",
        &selector.to_string(),
        "--out",
        out,
        &format!("--time={}ms", time.as_millis()),
    ]);
    let mut child = command.spawn()?;
    let (mut usage, mut processor, mut most_resident) = (Usage::of(child.id()), Duration::ZERO, 0);
    while child.try_wait()?.is_none() {
        let (so_far, resident) = usage.sample();
        (processor, most_resident) = (so_far, most_resident.max(resident));
        std::thread::sleep(SAMPLE_EVERY);
    }
    let mut summary: Summary = report::read_json(&folder.join(out).join(report::SUMMARY))?;
    if let Some(problem) = summary.problems.pop() {
        return Err(problem.into());
    }
    let summary = summary.devices.pop().ok_or("no device was tested")?;
    Ok(Measured { summary, wall: started.elapsed(), processor, most_resident })
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let selector: Selector = arguments.next().as_deref().unwrap_or("vulkan").parse()?;
    let time = Duration::from_secs(arguments.next().map_or(Ok(60), |seconds| seconds.parse())?);
    let device = selector.open(OpenOptions::default())?;
    println!("{}, {}", device.identity().name, device.identity().driver_info);
    let baked = bare_loop(&*device, DynamicState::empty(), time / 8)?;
    // A device with no dynamic state bakes it in this loop too.
    let dynamic = bare_loop(&*device, DynamicState::all(), time / 8)?;
    drop(device);
    println!(
        "\n| | States a second | To the baked loop | To the dynamic loop | Processor time for a state | Wall time | Memory |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let row = |name: &str, rate: f64, rest: String| {
        println!("| {name} | {rate:.0} | {:.2} | {:.2} | {rest} |", rate / baked, rate / dynamic);
    };
    row("bare loop, a pipeline for each state", baked, " | |".into());
    row("bare loop, dynamic state", dynamic, " | |".into());
    let folder = tempfile::tempdir()?;
    let timed = |name: &str, arguments: &str, time: Duration, out: &str| {
        let Measured { summary, wall, processor, most_resident } =
            measure(arguments, &selector, time, folder.path(), out)?;
        let micros = processor.as_secs_f64() * 1e6 / summary.states as f64;
        let rest = format!("{micros:.1} µs | {:.0} s | {} MiB", wall.as_secs_f64(), most_resident >> 20);
        let name = format!("{name}, {} s", time.as_secs());
        row(&name, summary.states as f64 / summary.seconds, rest);
        Ok::<_, Box<dyn Error>>(())
    };
    timed("`run --no-sweep` with no baseline", "run --no-sweep --seed 1", time, "first")?;
    // Otherwise each command would spend its time exploring the same bugs.
    if !blendfuzz("baseline first --out known.toml", folder.path()).status()?.success() {
        return Err("the first run gave no baseline".into());
    }
    for (out, arguments, share) in
        [("run", "run --no-sweep", 2), ("software", "run --mix software", 4), ("sweep", "sweep", 4)]
    {
        timed(
            &format!("`{arguments}`"),
            &format!("{arguments} --seed 2 --baseline known.toml"),
            time / share,
            out,
        )?;
    }
    Ok(())
}
