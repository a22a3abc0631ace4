//! Telling whether a Lease's holder still runs, which is possible only on its own machine.

use std::fs;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// Process ids mean the same only within one boot and one namespace.
    realm: String,
    pid: i32,
    /// In clock ticks since the boot. It tells a reused id from the original.
    started: String,
}

impl Process {
    pub fn this() -> Option<Self> {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
        let pid = std::process::id().to_string();
        // A /proc of another namespace would describe other processes.
        fs::read_link("/proc/self").ok().filter(|link| link.as_os_str() == pid.as_str())?;
        Some(Self {
            realm: format!("{} {}", boot.trim(), namespace.display()),
            pid: pid.parse().ok()?,
            started: state_and_start(&pid)?.1,
        })
    }

    /// Nothing if that cannot be known from here.
    pub fn is_alive(&self) -> Option<bool> {
        if Self::this()?.realm != self.realm {
            return None;
        }
        if test_kill_process(Pid::from_raw(self.pid.max(0))?) == Err(Errno::SRCH) {
            return Some(false);
        }
        let (state, started) = state_and_start(&self.pid.to_string())?;
        Some(state != "Z" && started == self.started)
    }
}

fn state_and_start(pid: &str) -> Option<(String, String)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.to_owned(), fields.nth(18)?.to_owned()))
}

/// Who runs refit, and where: `ops@jump`.
pub fn operator() -> String {
    let user = (["SUDO_USER", "USER", "LOGNAME"].iter())
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or_else(account);
    format!("{user}@{}", rustix::system::uname().nodename().to_string_lossy())
}

fn account() -> String {
    let uid = rustix::process::getuid().as_raw().to_string();
    let accounts = fs::read_to_string("/etc/passwd").unwrap_or_default();
    let own = accounts.lines().find(|line| line.split(':').nth(2) == Some(&uid));
    own.and_then(|line| line.split(':').next()).map_or(uid, str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_only_its_own_machine() {
        let this = Process::this().unwrap();
        assert_eq!(this.is_alive(), Some(true));
        assert_eq!(Process { started: "0".into(), ..this.clone() }.is_alive(), Some(false));
        assert_eq!(Process { pid: i32::MAX, ..this.clone() }.is_alive(), Some(false));
        assert_eq!(Process { realm: "elsewhere".into(), ..this }.is_alive(), None);
    }
}
