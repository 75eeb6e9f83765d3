//! A sweep beside a bare loop that makes one pipeline and one draw for each state, and checks nothing.
//!
//! `MESA_SHADER_CACHE_DISABLE=true cargo bench --bench sweep -- [SELECTOR] [SECONDS]`

use blendfuzz::{
    backend::{OpenOptions, Selector},
    case::{Case, ColourSource, DynamicState},
    field::{Field, Site},
    generate::{self, Sweep},
    report::{self, Summary},
    validate,
};
use std::{
    error::Error,
    process::Command,
    time::{Duration, Instant},
};

/// States a second on one thread. They are a sweep's own states, submitted in runs of one format so
/// that the loop pays for little besides its pipelines.
fn bare_loop(selector: &Selector, time: Duration) -> Result<f64, Box<dyn Error>> {
    let device = selector.open(OpenOptions::default())?;
    let (sweep, rules) = (Sweep::new(&[], false)?, device.identity().rules);
    let unit = if device.identity().software { 8 } else { 1024 };
    let (started, mut states, mut index) = (Instant::now(), 0, 0);
    while started.elapsed() < time {
        let run: Vec<_> = (index..index + unit).filter_map(|index| sweep.state(1, index)).collect();
        index += unit;
        let format = run[0].0;
        let baked = |&(_, entry): &_| {
            let mut case = Sweep::case_for(format, entry);
            case.draws[0].dynamic = DynamicState::empty();
            // One colour from a varying, which is the shader that compiles fastest.
            Field::Source.set(&mut case, Site::default(), ColourSource::Varying as usize);
            validate::admit(case, rules)
                .ok()
                .filter(|case| device.supports(case).is_ok())
                .map(|case| Case::clone(&case))
        };
        let cases: Vec<_> = run.iter().filter_map(baked).collect();
        if !cases.is_empty() {
            states += cases.len();
            device.draw(&validate::admit(generate::pack(cases), rules)?)?;
        }
    }
    Ok(states as f64 / started.elapsed().as_secs_f64())
}

/// States judged a second by the `blendfuzz` command. Its seed differs, so no cache helps it.
fn sweep(selector: &Selector, time: Duration) -> Result<f64, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_blendfuzz"));
    command.args([
        "sweep",
        "--seed",
        "2",
        "--device",
        &selector.to_string(),
        "--time",
        &format!("{}s", time.as_secs()),
    ]);
    command.arg("--out").arg(folder.path()).output()?;
    let summary: Summary = report::read_json(&folder.path().join(report::SUMMARY))?;
    let device = summary.devices.first().ok_or("the sweep found no device")?;
    println!("{}, {}", device.identity.name, device.identity.driver_info);
    Ok(device.states as f64 / device.seconds)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let selector: Selector = arguments.next().as_deref().unwrap_or("vulkan").parse()?;
    let time = Duration::from_secs(arguments.next().map_or(Ok(60), |seconds| seconds.parse())?);
    let (ours, bare) = (sweep(&selector, time)?, bare_loop(&selector, time)?);
    println!("bare loop {bare:.1} states/s, sweep {ours:.1} states/s: {:.2} times", ours / bare);
    Ok(())
}
