//! Block devices and mounted file systems.

use super::snapshot::{Needs, Snapshot};
use crate::map;
use crate::modules::files::shared::path::base_name;
use crate::value::{Map, Value};

/// `stat` comes last, because a dead network mount holds it until the timeout.
pub const STORAGE: Needs = Needs {
    files: &["/proc/mounts"],
    paths: &[],
    globs: &["/sys/block/*", "/sys/block/*/*/start", "/sys/block/*/holders/*"],
    contents: &[
        "/sys/block/*/size",
        "/sys/block/*/removable",
        "/sys/block/*/device/model",
        "/sys/block/*/device/vendor",
        "/sys/block/*/queue/rotational",
        "/sys/block/*/queue/scheduler",
        "/sys/block/*/queue/logical_block_size",
        "/sys/block/*/queue/discard_granularity",
        "/sys/block/*/*/start",
        "/sys/block/*/*/size",
    ],
    script: r#"section links; [ -d /dev/disk ] && ls -l /dev/disk/by-*/
section usage; set --
while read -r d m _; do case $d in /*|*:/*) case $m in *\\*) m=$(printf "$m");; esac; set -- "$@" "$m";; esac; done </proc/mounts
stat -f -c '%S %b %a %c %d %n' -- "$@""#,
};

pub fn storage(node: &Snapshot) -> Map {
    let devices = node.glob("/sys/block/*").map(|path| (base_name(path), device(node, path)));
    let mounts = node.text("/proc/mounts").lines().filter_map(|line| mount(node, line));
    map! { "devices" => devices.collect::<Map>(), "mounts" => mounts.collect::<Value>() }
}

/// Mount tables write a space as `\040`, and so on.
pub fn unescape_mount_field(field: &str) -> String {
    field.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\012", "\n").replace(r"\134", "\\")
}

/// The names under /dev/disk/by-KIND that point to a device.
fn links<'a>(node: &'a Snapshot, kind: &str, device: &str) -> Vec<&'a str> {
    let heading = format!("/dev/disk/by-{kind}/:");
    let listing = node.section("links").split("\n\n").find(|part| part.starts_with(&heading));
    (listing.unwrap_or_default().lines())
        .filter_map(|line| line.split_once(" -> "))
        .filter(|(_, target)| base_name(target) == device)
        .filter_map(|(entry, _)| entry.rsplit(' ').next())
        .collect()
}

/// What disks and partitions have in common.
fn extent(node: &Snapshot, path: &str, sector_size: &str) -> Map {
    let name = base_name(path);
    let sectors = node.number(&format!("{path}/size")).unwrap_or(0);
    let holders = node.glob("/sys/block/*/holders/*");
    let holders = holders.filter(|holder| holder.starts_with(&format!("{path}/"))).map(base_name);
    map! {
        "sectors" => sectors,
        "sectorsize" => sector_size,
        "size" => human_size(sectors),
        "holders" => holders.collect::<Value>(),
        "links" => map! {
            "ids" => links(node, "id", name),
            "labels" => links(node, "label", name),
            "uuids" => links(node, "uuid", name),
        },
    }
}

fn device(node: &Snapshot, path: &str) -> Map {
    let read = |name| node.file(&format!("{path}/{name}"));
    let sector_size = read("queue/logical_block_size").unwrap_or("512");
    let partitions = node.glob("/sys/block/*/*/start").filter_map(|start| {
        let partition = start.strip_suffix("/start")?;
        let name = partition.strip_prefix(path)?.strip_prefix('/')?;
        let facts = extent(node, partition, sector_size)
            .with("start", node.file(start))
            .with("uuid", links(node, "uuid", name).first().copied());
        Some((name, facts))
    });
    let scheduler = read("queue/scheduler").and_then(|all| all.split(['[', ']']).nth(1));
    extent(node, path, sector_size)
        .with("partitions", partitions.collect::<Map>())
        .with("model", read("device/model"))
        .with("vendor", read("device/vendor"))
        .with("removable", read("removable"))
        .with("rotational", read("queue/rotational"))
        .with("support_discard", read("queue/discard_granularity"))
        .with("scheduler_mode", scheduler.unwrap_or_default())
}

/// The kernel counts in sectors of 512 bytes, whatever the device's own size is.
fn human_size(sectors: i64) -> String {
    let mut size = Value::from(sectors).to_float().unwrap_or(0.0) * 512.0;
    for unit in ["Bytes", "KB", "MB", "GB", "TB"] {
        if size < 1024.0 {
            return format!("{size:.2} {unit}");
        }
        size /= 1024.0;
    }
    format!("{size:.2} PB")
}

fn mount(node: &Snapshot, line: &str) -> Option<Map> {
    let fields: Vec<_> = line.split(' ').map(unescape_mount_field).collect();
    let [device, path, kind, options, dump, pass] = fields.as_slice() else { return None };
    if !(device.starts_with('/') || device.contains(":/")) || kind == "none" {
        return None;
    }
    let mut facts = map! {
        "mount" => path,
        "device" => device,
        "fstype" => kind,
        "options" => options,
        "dump" => dump.parse::<i64>().ok(),
        "passno" => pass.parse::<i64>().ok(),
        "uuid" => links(node, "uuid", base_name(device)).first().copied().unwrap_or("N/A"),
    };
    let usage = node.section("usage").lines().find(|l| l.splitn(6, ' ').nth(5) == Some(path));
    let numbers = usage.unwrap_or_default().split(' ').take(5).filter_map(|n| n.parse().ok());
    if let [size, blocks, free, inodes, free_inodes] = numbers.collect::<Vec<u64>>()[..] {
        facts.extend(map! {
            "block_size" => size,
            "block_total" => blocks,
            "block_available" => free,
            "block_used" => blocks.saturating_sub(free),
            "inode_total" => inodes,
            "inode_available" => free_inodes,
            "inode_used" => inodes.saturating_sub(free_inodes),
            "size_total" => blocks.saturating_mul(size),
            "size_available" => free.saturating_mul(size),
        });
    }
    Some(facts)
}
