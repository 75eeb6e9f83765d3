//! Watches and signals the processes that a test has started.
#![cfg(unix)]

use std::{
    process::{Child, Command},
    thread::sleep,
    time::Duration,
};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    for _ in 0..12_000 {
        if condition() {
            return;
        }
        sleep(Duration::from_millis(10));
    }
    panic!("gave up waiting until {what}");
}

fn processes() -> System {
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    system
}

pub fn workers_of(run: &Child) -> Vec<Pid> {
    let system = processes();
    let children =
        system.processes().values().filter(|process| process.parent() == Some(Pid::from_u32(run.id())));
    children.map(|process| process.pid()).collect()
}

pub fn is_alive(pid: &Pid) -> bool {
    processes().process(*pid).is_some_and(|process| process.status() != ProcessStatus::Zombie)
}

pub fn signal(name: &str, process: impl ToString) {
    Command::new("sh").args(["-c", "kill -s $0 $1", name, &process.to_string()]).output().unwrap();
}
