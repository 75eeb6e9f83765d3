//! The worker's side: requests arrive on standard input, one JSON value to a line.

use super::{
    Job, JobReport, Outcome, Repeated, batch_of,
    repeat::repeat,
    search::{self, Heartbeat},
};
use crate::{
    backend::{Backend, BackendKind, DeviceIdentity, OpenOptions},
    case::Case,
    lower::Capabilities,
    validate,
};
use filedescriptor::{FileDescriptor, StdioDescriptor};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::{
    io::{self, Write},
    process,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    List(BackendKind),
    Open {
        backend: BackendKind,
        index: usize,
        validation: bool,
    },
    /// Each case gets a reply of its own, so that a crash names its case.
    Draw(Vec<Case>),
    Repeat(Case, u32),
    Search(Job),
    Batch(Job, usize),
    ValidationMessages,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Devices(Result<Vec<DeviceIdentity>, String>),
    Opened(Box<DeviceIdentity>, Capabilities),
    Drawn(Outcome),
    /// The repeats go on.
    Repeating,
    Repeated(Repeated),
    Alive(Heartbeat),
    Searched(Result<Box<JobReport>, String>),
    Batch(Vec<Case>),
    ValidationMessages(Option<Vec<String>>),
    /// The worker cannot go on, and the driver is not to blame for a case.
    Broken(String),
}

#[derive(Clone)]
struct Channel(Arc<Mutex<FileDescriptor>>);

impl Channel {
    fn send(&self, reply: &Reply) {
        let mut line = serde_json::to_vec(reply).expect("replies are plain data");
        line.push(b'\n');
        if self.0.lock().write_all(&line).is_err() {
            die();
        }
    }
}

/// Ends the process, even if a hung driver holds up its exit handlers.
fn die() -> ! {
    thread::spawn(|| {
        thread::sleep(Duration::from_secs(1));
        process::abort();
    });
    process::exit(0)
}

/// Serves a supervisor until it goes away, however it goes.
pub fn serve() -> io::Result<()> {
    // Replies keep the real standard output to themselves; what a driver prints there joins its errors.
    let replies =
        FileDescriptor::redirect_stdio(&io::stderr(), StdioDescriptor::Stdout).map_err(io::Error::other)?;
    let channel = Channel(Arc::new(Mutex::new(replies)));
    blame_own_panics(channel.clone());
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|line| drop(sender.send(line)));
        die()
    });
    let mut device = None;
    for line in requests {
        match serde_json::from_str(&line) {
            Ok(request) => answer(request, &mut device, &channel),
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
        print(panic);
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

fn answer(request: Request, device: &mut Option<Box<dyn Backend>>, channel: &Channel) {
    let broken = |error: &dyn ToString| Reply::Broken(error.to_string());
    let reply = match (request, device.as_deref()) {
        (Request::List(backend), _) => Reply::Devices(backend.devices().map_err(|error| error.0)),
        (Request::Open { backend, index, validation }, _) => {
            match backend.open(index, OpenOptions { validation }) {
                Ok(opened) => {
                    let opened = device.insert(opened);
                    Reply::Opened(Box::new(opened.identity().clone()), opened.capabilities().clone())
                }
                Err(error) => broken(&error),
            }
        }
        (_, None) => broken(&"no device is open"),
        (Request::Draw(cases), Some(backend)) => {
            for case in cases {
                let admitted = validate::admit(case, backend.identity().backend.rules());
                channel.send(
                    &admitted
                        .map_or_else(|error| broken(&error), |case| Reply::Drawn(backend.draw(&case).into())),
                );
            }
            return;
        }
        (Request::Repeat(case, tries), Some(backend)) => {
            match validate::admit(case, backend.identity().backend.rules()) {
                Ok(case) => {
                    Reply::Repeated(repeat(backend, &case, tries, || channel.send(&Reply::Repeating)))
                }
                Err(error) => broken(&error),
            }
        }
        (Request::Search(job), Some(backend)) => {
            let report = search::search(backend, &job, &|beat| channel.send(&Reply::Alive(beat)));
            Reply::Searched(report.map(Box::new).map_err(|error| error.to_string()))
        }
        (Request::Batch(job, number), Some(backend)) => Reply::Batch(batch_of(backend, &job, number)),
        (Request::ValidationMessages, Some(backend)) => {
            Reply::ValidationMessages(backend.take_validation_messages())
        }
    };
    channel.send(&reply);
}
