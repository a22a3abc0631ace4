//! File systems that are out of space or of inodes.

use super::machine::printed;
use super::{Clue, Kind};
use crate::Machine;

/// Where Kubernetes and refit write. `/` and `/usr` are not among them: an immutable system keeps
/// those full.
const FOLDERS: [&str; 11] = [
    "/etc/kubernetes",
    "/var/backups",
    "/var/backups/refit",
    "/var/cache",
    "/var/cache/refit",
    "/var/lib",
    "/var/lib/containerd",
    "/var/lib/containers",
    "/var/lib/etcd",
    "/var/lib/kubelet",
    "/var/log",
];
/// Less than one of Kubernetes' programs takes.
const LEAST_KIB: u64 = 32 << 10;
const LEAST_INODES: u64 = 16;
/// The kubelet's default threshold for images.
const TIGHT_PERCENT: u64 = 85;

/// A line of `df -P`.
struct Usage<'a> {
    mount: &'a str,
    free: u64,
    percent: u64,
}

pub fn full(machine: &Machine) -> Vec<Clue> {
    let (space, inodes) = (table(machine, "-Pk"), table(machine, "-Pi"));
    let of_space = usages(&space).into_iter().filter(|it| it.free < LEAST_KIB);
    let of_inodes = usages(&inodes).into_iter().filter(|it| it.free < LEAST_INODES);
    (of_space.map(|it| (it.mount, format!("is full, with {} MiB free", it.free >> 10))))
        .chain(of_inodes.map(|it| (it.mount, "is out of inodes".to_owned())))
        .map(|(mount, state)| {
            let place = format!("{mount} on {}", machine.name);
            Clue::new(Kind::FullDisk, format!("the file system {place} {state}"))
                .with_remedy(format!("make room in {place}"))
        })
        .collect()
}

/// The file system that the kubelet most likely finds too full.
pub fn tightest(machine: &Machine) -> Option<String> {
    let space = table(machine, "-Pk");
    let tight = usages(&space).into_iter().filter(|it| it.percent >= TIGHT_PERCENT);
    let Usage { mount, free, percent } = tight.max_by_key(|it| it.percent)?;
    Some(format!("{mount} is {percent}% full, with {} MiB free", free >> 10))
}

/// In the words of the kernel, apt, dnf and rpm.
pub fn is_blamed_in(output: &str) -> bool {
    let output = output.to_lowercase();
    ["no space left", "enough free space", "more space", "quota exceeded"]
        .iter()
        .any(|sign| output.contains(sign))
}

fn table(machine: &Machine, options: &str) -> String {
    printed(machine, &[&["df", options], &FOLDERS[..]].concat())
}

/// Each file system once. One that has no limit, as btrfs has none on inodes, shows no percentage.
fn usages(table: &str) -> Vec<Usage<'_>> {
    let mut found: Vec<Usage<'_>> = Vec::new();
    for line in table.lines() {
        let columns: Vec<_> = line.split_whitespace().collect();
        if let [_, total, _, free, percent, mount] = columns[..]
            && total != "0"
            && let (Ok(free), Ok(percent)) = (free.parse(), percent.trim_end_matches('%').parse())
            && found.iter().all(|other| other.mount != mount)
        {
            found.push(Usage { mount, free, percent });
        }
    }
    found
}
