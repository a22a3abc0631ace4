//! Whether a node has room for a sandbox, and how much of it the sandbox may take.

use super::Needs;
use crate::program::output;
use crate::rehearsal::Halt;
use crate::{KubeError, Machine};

/// The memory that stays free for what really runs, unless a tenth of all is more.
const SPARE_MEMORY: u64 = 256 << 20;

pub struct Limits {
    pub memory: u64,
    pub cores: u64,
}

pub fn limits(machine: &Machine, needs: &Needs<'_>) -> Result<Limits, Halt> {
    let host = &*machine.host;
    if host.stat(needs.folder)?.is_none() {
        return Err(Halt::Impossible(format!("there is no folder {}", needs.folder)));
    }
    let disk = machine.spare_bytes(needs.folder)?;
    require(&format!("disk in {}", needs.folder), needs.disk, disk)?;

    let table = output(host, &["cat", "/proc/meminfo"])?;
    let amount = |name: &str| {
        let row = table.lines().find_map(|line| line.strip_prefix(name));
        let kibibytes = row.and_then(|row| row.split_whitespace().next()?.parse::<u64>().ok());
        kibibytes.map(|it| it << 10).ok_or_else(|| KubeError::unreadable("/proc/meminfo", name))
    };
    // A kubelet counts the active page cache as used. The kernel does give that up, but only by
    // making it inactive bit by bit once the rest is taken, so half of it is left alone.
    let unused = amount("MemFree:")? + amount("Inactive(file):")? + amount("SReclaimable:")?;
    let available = amount("MemAvailable:")?.min(unused + amount("Active(file):")? / 2);
    let memory = available.saturating_sub(SPARE_MEMORY.max(amount("MemTotal:")? / 10));
    require("memory", needs.memory, memory)?;

    let cores = output(host, &["nproc"])?.parse::<u64>().unwrap_or(1);
    Ok(Limits { memory, cores: (cores / 2).max(1) })
}

fn require(what: &str, needed: u64, spare: u64) -> Result<(), Halt> {
    if needed <= spare {
        return Ok(());
    }
    let (needed, spare) = (needed >> 20, spare >> 20);
    Err(Halt::Impossible(format!("it needs {needed} MiB of {what}, and {spare} MiB can be spared")))
}
