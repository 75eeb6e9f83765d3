//! The worker's side: requests arrive on standard input, one JSON value to a line.

use super::{
    DigestJob, Digests, Job, JobReport, Judge, Outcome, Repeated, batch_of,
    digest::digest,
    memory::{self, MemoryChecked},
    repeat::repeat,
    search::{self, Heartbeat},
    system,
};
use crate::{
    backend::{
        Backend, DeviceIdentity, DrawError, OpenOptions,
        registry::{self, Registration},
    },
    case::Case,
    creation::Answer,
    lower::{Capabilities, Unsupported},
    oracle::Precedents,
    validate,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::{
    io::{self, Write},
    process,
    sync::{Arc, mpsc},
    thread,
};

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    List(String),
    Open {
        backend: String,
        index: usize,
        validation: bool,
        hazards: bool,
    },
    /// Each case gets a reply of its own, so that a crash names its case.
    Draw(Vec<Case>),
    Repeat(Case, u32),
    CreateState(Case),
    Search(Job),
    Batch(Job, usize),
    Supports(Vec<Case>),
    Digest(DigestJob),
    ValidationMessages,
    /// Exit if memory is short. It gets no reply, and is heard even while the driver hangs.
    CheckMemory,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Devices(Result<Vec<DeviceIdentity>, String>),
    Opened(Box<DeviceIdentity>, Capabilities),
    Drawn(Outcome),
    /// The repeats go on.
    Repeating,
    Repeated(Repeated),
    Created(Result<Answer, DrawError>),
    Alive(Heartbeat),
    Searched(Result<Box<JobReport>, String>),
    Batch(Vec<Case>),
    Supports(Vec<Result<(), Unsupported>>),
    Digested(Result<Digests, String>),
    ValidationMessages(Option<Vec<String>>),
    /// The worker cannot go on, and the driver is not to blame for a case.
    Broken(String),
}

#[derive(Clone)]
struct Channel(Arc<Mutex<dyn Write + Send>>);

impl Channel {
    fn send(&self, reply: &Reply) {
        let mut line = serde_json::to_vec(reply).expect("replies are plain data");
        line.push(b'\n');
        if self.0.lock().write_all(&line).is_err() {
            system::exit_now(0);
        }
    }
}

/// Serves a supervisor until it goes away, however it goes.
pub fn serve() -> io::Result<()> {
    let channel = Channel(Arc::new(Mutex::new(system::replies()?)));
    memory::exit_when_out(1);
    memory::check_at_exit();
    blame_own_panics(channel.clone());
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(Request::CheckMemory) => memory::exit_if_short(),
                request => drop(sender.send(request)),
            }
        }
        system::exit_now(0)
    });
    let (mut device, precedents) = (None, Precedents::default());
    for request in requests {
        match request {
            Ok(request) => answer(request, &mut device, &precedents, &channel),
            Err(error) => {
                channel.send(&Reply::Broken(format!("the worker could not read a request: {error}")))
            }
        }
    }
    Ok(())
}

/// A panic in our own code must not be filed as a driver's crash.
fn blame_own_panics(channel: Channel) {
    let print = std::panic::take_hook();
    let own_sources = std::path::Path::new(file!()).ancestors().nth(2);
    std::panic::set_hook(Box::new(move |panic| {
        memory::exit_if_short();
        print(panic);
        if panic.payload_as_str().is_some_and(memory::is_blamed_in) {
            memory::exit();
        }
        if panic
            .location()
            .zip(own_sources)
            .is_some_and(|(location, own)| std::path::Path::new(location.file()).starts_with(own))
        {
            channel.send(&Reply::Broken(format!("a bug in blendfuzz: {panic}")));
        }
        process::abort();
    }));
}

fn answer(request: Request, device: &mut Option<MemoryChecked>, precedents: &Precedents, channel: &Channel) {
    let broken = |error: &dyn ToString| Reply::Broken(error.to_string());
    let reply = match (request, device.as_ref()) {
        (Request::List(backend), _) => {
            Reply::Devices(registry::find(&backend).and_then(Registration::devices).map_err(|error| error.0))
        }
        (Request::Open { backend, index, validation, hazards }, _) => {
            match registry::find(&backend)
                .and_then(|backend| backend.open(index, OpenOptions { validation, hazards }))
            {
                Ok(opened) => {
                    let opened = device.insert(MemoryChecked(opened));
                    Reply::Opened(Box::new(opened.identity().clone()), opened.capabilities().clone())
                }
                Err(error) => broken(&error),
            }
        }
        (Request::CheckMemory, _) => unreachable!("the thread that reads requests answers it"),
        (_, None) => broken(&"no device is open"),
        (Request::Draw(cases), Some(backend)) => {
            for case in cases {
                let admitted = validate::admit(case, backend.identity().rules);
                channel.send(
                    &admitted
                        .map_or_else(|error| broken(&error), |case| Reply::Drawn(backend.draw(&case).into())),
                );
            }
            return;
        }
        (Request::Repeat(case, tries), Some(backend)) => {
            match validate::admit(case, backend.identity().rules) {
                Ok(case) => {
                    Reply::Repeated(repeat(backend, &case, tries, || channel.send(&Reply::Repeating)))
                }
                Err(error) => broken(&error),
            }
        }
        (Request::CreateState(trial), Some(backend)) => Reply::Created(backend.create_state(&trial)),
        (Request::Search(job), Some(backend)) => {
            // Asking for memory stalls every thread, so a search asks once, and only if it has something to report.
            let report = search::search(&*backend.0, &Judge::Specification, precedents, &job, &|beat| {
                channel.send(&Reply::Alive(beat))
            });
            if !report.as_ref().is_ok_and(|report| report.buckets.is_empty()) {
                memory::exit_if_short();
            }
            Reply::Searched(report.map(Box::new).map_err(|error| error.to_string()))
        }
        (Request::Batch(job, number), Some(backend)) => {
            Reply::Batch(batch_of(backend, &Judge::Specification, &job, number))
        }
        (Request::Supports(cases), Some(backend)) => {
            let admitted = cases.into_iter().map(|case| validate::admit(case, backend.identity().rules));
            let answers = admitted.map(|case| case.map(|case| backend.supports(&case)));
            answers.collect::<Result<_, _>>().map_or_else(|error| broken(&error), Reply::Supports)
        }
        (Request::Digest(job), Some(backend)) => {
            let digests = digest(&*backend.0, &job, &|beat| channel.send(&Reply::Alive(beat)));
            // Nothing is judged, so a draw that was dropped for lack of memory would go into a digest.
            memory::exit_if_short();
            Reply::Digested(digests.map_err(|error| error.to_string()))
        }
        (Request::ValidationMessages, Some(backend)) => {
            Reply::ValidationMessages(backend.take_validation_messages())
        }
    };
    channel.send(&reply);
}
