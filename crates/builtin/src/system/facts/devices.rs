//! Block devices, and their names under /dev/disk.

use std::collections::BTreeMap;

use refit_value::map;
use refit_value::{Map, Value};

use super::snapshot::{Needs, Snapshot, links_in};
use crate::files::shared::path::base_name;

pub const DEVICES: Needs = Needs {
    files: &[],
    paths: &[],
    globs: &["/sys/block/*", "/sys/block/*/*/start", "/sys/block/*/slaves/*"],
    contents: &[
        "/sys/block/*/size",
        "/sys/block/*/removable",
        "/sys/block/*/device/model",
        "/sys/block/*/device/sas_address",
        "/sys/block/*/device/sas_device_handle",
        "/sys/block/*/device/serial",
        "/sys/block/*/device/vendor",
        "/sys/block/*/dm/name",
        "/sys/block/*/queue/rotational",
        "/sys/block/*/queue/scheduler",
        "/sys/block/*/queue/logical_block_size",
        "/sys/block/*/queue/discard_granularity",
        "/sys/block/*/queue/discard_max_hw_bytes",
        "/sys/block/*/*/start",
        "/sys/block/*/*/size",
    ],
    script: r#"section disks; ls -ld /sys/block/* /dev/disk/by-id/* /dev/disk/by-uuid/* /dev/disk/by-label/*
command -v sg_inq >/dev/null && for d in /sys/block/*/device; do
  d=${d%/device}; section "inquiry ${d##*/}"; sg_inq "/dev/${d##*/}"
done"#,
    slow_script: "section pci; lspci -D",
};

/// For each kind of name, those of each device.
pub struct Links<'a>([(&'static str, BTreeMap<&'a str, Vec<&'a str>>); 4]);

impl<'a> Links<'a> {
    pub fn of(node: &'a Snapshot) -> Self {
        let by_device = |pairs: Vec<(&'a str, &'a str)>| {
            let mut names = BTreeMap::<_, Vec<_>>::new();
            pairs
                .into_iter()
                .for_each(|(device, name)| names.entry(device).or_default().push(name));
            names.values_mut().for_each(|names| names.sort_unstable());
            names
        };
        let under = |folder: &str| {
            let links = links_in(node.section("disks"));
            let named =
                links.filter_map(|(path, to)| Some((base_name(to), path.strip_prefix(folder)?)));
            by_device(named.collect())
        };
        let masters = node.glob("/sys/block/*/slaves/*");
        let masters = masters.filter_map(|path| Some((base_name(path), path.split('/').nth(3)?)));
        Self([
            ("ids", under("/dev/disk/by-id/")),
            ("uuids", under("/dev/disk/by-uuid/")),
            ("labels", under("/dev/disk/by-label/")),
            ("masters", by_device(masters.collect())),
        ])
    }

    fn names(&self, kind: &str, device: &str) -> &[&'a str] {
        let names = self.0.iter().find(|(own, _)| *own == kind).and_then(|(_, it)| it.get(device));
        names.map_or(&[], Vec::as_slice)
    }

    pub fn uuid(&self, device: &str) -> Option<&'a str> {
        self.names("uuids", device).first().copied()
    }
}

pub fn devices(node: &Snapshot) -> Map {
    let links = Links::of(node);
    let devices = node.glob("/sys/block/*").map(|it| (base_name(it), device(node, &links, it)));
    let all =
        links.0.iter().map(|(kind, names)| (*kind, names.clone().into_iter().collect::<Map>()));
    map! { "devices" => devices.collect::<Map>(), "device_links" => all.collect::<Map>() }
}

/// The name of `dm-0` and its like under /dev/mapper.
pub fn mapper_name<'a>(node: &'a Snapshot, device: &str) -> Option<&'a str> {
    node.file(&format!("/sys/block/{device}/dm/name")).filter(|name| !name.is_empty())
}

/// What disks and partitions have in common. The kernel counts in sectors of 512 bytes.
fn extent(node: &Snapshot, links: &Links<'_>, path: &str, sector_size: i64) -> Map {
    let name = base_name(path);
    let bytes = node.number(&format!("{path}/size")).unwrap_or(0).saturating_mul(512);
    let holders = links.names("masters", name).iter().filter(|it| it.starts_with("dm-"));
    let own = links.0.iter().map(|(kind, _)| (*kind, links.names(kind, name).to_vec()));
    map! {
        "sectors" => bytes.checked_div(sector_size),
        "size" => human_size(bytes),
        "holders" => holders.map(|it| mapper_name(node, it).unwrap_or(it)).collect::<Value>(),
        "links" => own.collect::<Map>(),
    }
}

fn device(node: &Snapshot, links: &Links<'_>, path: &str) -> Map {
    let name = base_name(path);
    let read = |file: &str| node.file(&format!("{path}/{file}")).filter(|it| !it.is_empty());
    let sector_size = read("queue/logical_block_size").unwrap_or("512");
    let partitions = node.glob("/sys/block/*/*/start").filter_map(|start| {
        let partition = start.strip_suffix("/start")?;
        let name = partition.strip_prefix(path)?.strip_prefix('/')?;
        let facts = (extent(node, links, partition, 512).with("sectorsize", 512))
            .with("start", node.file(start))
            .with("uuid", links.uuid(name));
        Some((name, facts))
    });
    let scheduler = read("queue/scheduler").and_then(|all| all.split(['[', ']']).nth(1));
    let cannot_discard = read("queue/discard_max_hw_bytes").filter(|most| *most == "0");
    let mut facts = extent(node, links, path, sector_size.parse().unwrap_or(512))
        .with("sectorsize", sector_size)
        .with("partitions", partitions.collect::<Map>())
        // Ansible says so of every device, on any kernel since 2.6.
        .with("virtual", 1)
        .with("host", controller(node, path).unwrap_or_default())
        .with("removable", read("removable"))
        .with("rotational", read("queue/rotational"))
        .with("support_discard", cannot_discard.or(read("queue/discard_granularity")))
        .with("scheduler_mode", scheduler.unwrap_or_default());
    for key in ["model", "vendor", "sas_address", "sas_device_handle"] {
        facts.set(key, read(&format!("device/{key}")));
    }
    let inquiry = node.section(&format!("inquiry {name}")).split_once("erial number:");
    let serial = inquiry.and_then(|(_, rest)| rest.split_whitespace().next());
    let wwn = links.names("ids", name).iter().find_map(|id| id.strip_prefix("wwn-"));
    for (key, value) in [("serial", serial.or(read("device/serial"))), ("wwn", wwn)] {
        facts.extend(value.map(|value| (key.into(), value.into())));
    }
    facts
}

/// What `lspci` calls the nearest PCI device that the disk hangs from.
fn controller<'a>(node: &'a Snapshot, path: &str) -> Option<&'a str> {
    let (_, place) = links_in(node.section("disks")).find(|(link, _)| *link == path)?;
    let listed = || node.section("pci").lines().filter_map(|line| line.split_once(' '));
    place.rsplit('/').find_map(|part| Some(listed().find(|(address, _)| *address == part)?.1))
}

fn human_size(bytes: i64) -> String {
    let mut size = Value::from(bytes).to_float().unwrap_or(0.0);
    for unit in ["Bytes", "KB", "MB", "GB", "TB"] {
        if size < 1024.0 {
            return format!("{size:.2} {unit}");
        }
        size /= 1024.0;
    }
    format!("{size:.2} PB")
}
