//! What a command and its workers use.

use std::{collections::HashMap, time::Duration};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// The processor time and memory of a process and its children, as last sampled.
pub struct Usage {
    system: System,
    parent: Pid,
    /// Each process's time when it was last seen.
    spent: HashMap<Pid, Duration>,
}

impl Usage {
    pub fn of(process: u32) -> Self {
        let system = System::new().expect("processes can be listed");
        Self { system, parent: Pid::from_u32(process), spent: HashMap::new() }
    }

    /// Returns the processor time so far, and the sum of the resident sizes now, in bytes.
    pub fn sample(&mut self) -> (Duration, u64) {
        let wanted = ProcessRefreshKind::nothing().with_cpu().with_memory().without_tasks();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let processes = self.system.processes().values();
        let own = processes.filter(|own| own.pid() == self.parent || own.parent() == Some(self.parent));
        let mut resident = 0;
        for process in own {
            self.spent.insert(process.pid(), Duration::from_millis(process.accumulated_cpu_time()));
            resident += process.memory();
        }
        (self.spent.values().sum(), resident)
    }
}
