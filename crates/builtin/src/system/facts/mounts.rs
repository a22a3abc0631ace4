//! Mounted file systems. They go by the names that `devices` fetches.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use refit_value::map;
use refit_value::{Map, Value};

use super::devices::{Links, mapper_name};
use super::snapshot::{Needs, Snapshot};
use crate::files::shared::path::base_name;

/// `stat` comes last, because a dead network mount holds it until the timeout.
pub const MOUNTS: Needs = Needs {
    files: &["/proc/mounts", "/proc/self/mountinfo"],
    ..Needs::script(
        r#"section usage; set --
while read -r d m _; do case $d in /*|\\*|*:/*) case $m in *\\*) m=$(printf "$m");; esac; set -- "$@" "$m";; esac; done </proc/mounts
stat -f -c '%S %b %a %c %d %n' -- "$@""#,
    )
};

/// Mount tables write a space as `\040`, and so on.
pub fn unescape_mount_field(field: &str) -> String {
    field.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\012", "\n").replace(r"\134", "\\")
}

pub fn mounts(node: &Snapshot) -> Map {
    let links = Links::of(node);
    // Those that show only a part of their file system.
    let bound: HashSet<_> = (node.text("/proc/self/mountinfo").lines())
        .map(|line| line.split(' ').skip(3))
        .filter_map(|mut fields| (fields.next()? != "/").then(|| fields.next())?)
        .map(unescape_mount_field)
        .collect();
    let usage: HashMap<_, _> = (node.section("usage").lines())
        .filter_map(|line| Some((line.splitn(6, ' ').nth(5)?, line)))
        .collect();
    // A later mount hides an earlier one in the same place.
    let mut all = IndexMap::new();
    for line in node.text("/proc/mounts").lines() {
        let fields: Vec<_> = line.split(' ').map(unescape_mount_field).collect();
        let [device, path, kind, options, dump, pass] = fields.as_slice() else { continue };
        if !(device.starts_with(['/', '\\']) || device.contains(":/")) || kind == "none" {
            continue;
        }
        let mut facts = map! {
            "mount" => path,
            "device" => device,
            "fstype" => kind,
            "options" => if bound.contains(path) { format!("{options},bind") } else { options.clone() },
            "dump" => dump.parse::<i64>().ok(),
            "passno" => pass.parse::<i64>().ok(),
            "uuid" => links.uuid(kernel_name(node, device)).unwrap_or("N/A"),
        };
        facts.extend(usage.get(path.as_str()).and_then(|line| sizes(line)).unwrap_or_default());
        all.insert(path.clone(), facts);
    }
    map! { "mounts" => all.into_values().collect::<Value>() }
}

fn kernel_name<'a>(node: &'a Snapshot, device: &'a str) -> &'a str {
    let mapped = device.strip_prefix("/dev/mapper/").and_then(|name| {
        node.glob("/sys/block/*").map(base_name).find(|it| mapper_name(node, it) == Some(name))
    });
    mapped.unwrap_or(base_name(device))
}

fn sizes(line: &str) -> Option<Map> {
    let numbers: Vec<u64> = line.split(' ').take(5).filter_map(|n| n.parse().ok()).collect();
    let [size, blocks, free, inodes, free_inodes] = numbers[..] else { return None };
    Some(map! {
        "block_size" => size,
        "block_total" => blocks,
        "block_available" => free,
        "block_used" => blocks.saturating_sub(free),
        "inode_total" => inodes,
        "inode_available" => free_inodes,
        "inode_used" => inodes.saturating_sub(free_inodes),
        "size_total" => blocks.saturating_mul(size),
        "size_available" => free.saturating_mul(size),
    })
}

#[cfg(test)]
mod tests {
    use super::{Snapshot, mounts};

    #[test]
    fn a_mount_has_the_uuid_of_its_partition_and_hides_the_one_below() {
        let table = "/dev/sda1 /a\\040b ext4 rw 0 0\n/dev/sdb2 /a\\040b xfs ro 0 0\n";
        let disks = "\x1edisks\nlrwxrwxrwx 1 root root 10 Jan  1 00:00 /dev/disk/by-uuid/1234 -> ../../sdb2\n";
        let facts = mounts(&Snapshot::of(&[("/proc/mounts", table)], disks));
        let [mount] = facts["mounts"].one_or_many() else { panic!("{facts:?}") };
        let found = ["mount", "fstype", "uuid"].map(|key| mount.get(key).unwrap().to_string());
        assert_eq!(found, ["/a b", "xfs", "1234"]);
    }
}
