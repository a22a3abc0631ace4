//! Processors, memory and firmware.

use std::collections::BTreeSet;

use refit_value::map;
use refit_value::{Map, Value};

use super::snapshot::{Needs, Snapshot, field};

pub const HARDWARE: Needs = Needs::files(&[
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/uptime",
    "/proc/self/status",
    "/sys/class/dmi/id/bios_date",
    "/sys/class/dmi/id/bios_vendor",
    "/sys/class/dmi/id/bios_version",
    "/sys/class/dmi/id/board_asset_tag",
    "/sys/class/dmi/id/board_name",
    "/sys/class/dmi/id/board_serial",
    "/sys/class/dmi/id/board_vendor",
    "/sys/class/dmi/id/board_version",
    "/sys/class/dmi/id/chassis_asset_tag",
    "/sys/class/dmi/id/chassis_serial",
    "/sys/class/dmi/id/chassis_type",
    "/sys/class/dmi/id/chassis_vendor",
    "/sys/class/dmi/id/chassis_version",
    "/sys/class/dmi/id/product_name",
    "/sys/class/dmi/id/product_serial",
    "/sys/class/dmi/id/product_uuid",
    "/sys/class/dmi/id/product_version",
    "/sys/class/dmi/id/sys_vendor",
]);

/// SMBIOS chassis types, from 1.
const FORM_FACTORS: &str = "Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,\
    Portable,Laptop,Notebook,Hand Held,Docking Station,All In One,Sub Notebook,Space-saving,\
    Lunch Box,Main Server Chassis,Expansion Chassis,Sub Chassis,Bus Expansion Chassis,\
    Peripheral Chassis,RAID Chassis,Rack Mount Chassis,Sealed-case PC,Multi-system,CompactPCI,\
    AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable,IoT Gateway,Embedded PC,\
    Mini PC,Stick PC";

pub fn hardware(node: &Snapshot) -> Map {
    let uptime = node.text("/proc/uptime").split('.').next().and_then(|s| s.parse::<i64>().ok());
    let mut facts = map! { "uptime_seconds" => uptime };
    facts.extend([processors(node), memory(node), firmware(node)].into_iter().flatten());
    facts
}

fn processors(node: &Snapshot) -> Map {
    let info = node.text("/proc/cpuinfo");
    let values = |keys: &'static [&str]| {
        let pairs = info.lines().filter_map(|line| line.split_once(':'));
        pairs.filter(|(key, _)| keys.contains(&key.trim())).map(|(_, value)| value.trim())
    };
    let number = |key| field(info, key, ':').and_then(|n| n.parse::<usize>().ok());
    let logical = values(&["processor"]).count();
    let sockets = values(&["physical id"]).collect::<BTreeSet<_>>().len();
    let cores = number("cpu cores").unwrap_or(1).max(1);
    let allowed = field(node.text("/proc/self/status"), "Cpus_allowed", ':').map(|mask| {
        mask.chars().filter_map(|c| c.to_digit(16)).map(|n| n.count_ones() as usize).sum::<usize>()
    });
    let flags = field(info, "flags", ':').unwrap_or_default();
    map! {
        "processor" => values(&["processor", "vendor_id", "model name", "cpu"]).collect::<Value>(),
        "processor_count" => if sockets == 0 { logical } else { sockets },
        "processor_cores" => cores,
        "processor_threads_per_core" => (number("siblings").unwrap_or(1) / cores).max(1),
        "processor_vcpus" => logical,
        "processor_nproc" => allowed.map_or(logical, |allowed| allowed.min(logical)),
        "flags" => flags.split_whitespace().collect::<Value>(),
    }
}

fn memory(node: &Snapshot) -> Map {
    let megabytes = |key| {
        let kilobytes =
            field(node.text("/proc/meminfo"), key, ':').and_then(|v| v.split(' ').next());
        kilobytes.and_then(|n| n.parse::<i64>().ok()).unwrap_or(0) / 1024
    };
    let (total, free) = (megabytes("MemTotal"), megabytes("MemFree"));
    let (swap_total, swap_free) = (megabytes("SwapTotal"), megabytes("SwapFree"));
    let reclaimable = free + megabytes("Cached") + megabytes("Buffers");
    map! {
        "memtotal_mb" => total,
        "memfree_mb" => free,
        "swaptotal_mb" => swap_total,
        "swapfree_mb" => swap_free,
        "memory_mb" => map! {
            "real" => map! { "total" => total, "used" => total - free, "free" => free },
            "nocache" => map! { "free" => reclaimable, "used" => total - reclaimable },
            "swap" => map! {
                "total" => swap_total,
                "free" => swap_free,
                "used" => swap_total - swap_free,
                "cached" => megabytes("SwapCached"),
            },
        },
    }
}

fn firmware(node: &Snapshot) -> Map {
    let entry = |path: &&'static str| {
        let value = node.file(path).filter(|value| !value.is_empty());
        let (key, value) = match path.strip_prefix("/sys/class/dmi/id/")? {
            "sys_vendor" => ("system_vendor", value),
            "chassis_type" => {
                let index = value.and_then(|n| n.parse::<usize>().ok()?.checked_sub(1));
                ("form_factor", index.and_then(|index| FORM_FACTORS.split(',').nth(index)))
            }
            key => (key, value),
        };
        Some((key, value.unwrap_or("NA")))
    };
    HARDWARE.files.iter().filter_map(entry).collect()
}
