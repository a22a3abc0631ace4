//! Facts about a node, in groups that `gather_subset` chooses from.

mod adapters;
mod devices;
mod distribution;
mod hardware;
mod initiators;
mod lvm;
mod mounts;
mod network;
mod platform;
mod reporters;
mod security;
mod snapshot;
mod virtualization;

use std::time::Duration;

pub use mounts::unescape_mount_field;
pub use platform::{PYTHON, interpreter};
pub use reporters::reported;
use snapshot::Needs;
pub use snapshot::{Snapshot, Wishes};

use refit_module::{Context, Failure};
use refit_value::Map;

pub struct Collector {
    /// The subset's name, then the other names that select it.
    names: &'static str,
    pub needs: Needs,
    pub collect: fn(&Snapshot) -> Map,
}

const fn collector(names: &'static str, needs: Needs, collect: fn(&Snapshot) -> Map) -> Collector {
    Collector { names, needs, collect }
}

/// `setup` runs local facts itself, because they are programs.
pub const LOCAL: &str = "local";

static COLLECTORS: &[Collector] = &[
    collector(
        "platform min system kernel kernel_version machine machine_id architecture hardware network",
        platform::PLATFORM,
        platform::platform,
    ),
    collector(
        "distribution min distribution_version distribution_release distribution_major_version \
         os_family network pkg_mgr service_mgr",
        distribution::RELEASE_FILES,
        distribution::distribution,
    ),
    collector("lsb min", distribution::LSB, distribution::lsb),
    collector("pkg_mgr min", distribution::PACKAGE_MANAGER, distribution::package_manager),
    collector("service_mgr min", distribution::SERVICE_MANAGER, distribution::service_manager),
    collector("python min python_version", platform::PYTHON, platform::python),
    collector("date_time min", platform::DATE_TIME, platform::date_time),
    collector(
        "user min user_id user_uid user_gid user_gecos user_dir user_shell real_user_id \
         effective_user_id effective_group_ids",
        Needs::NOTHING,
        platform::user,
    ),
    collector("env min", Needs::NOTHING, platform::environment),
    collector("cmdline min", platform::COMMAND_LINE, platform::command_line),
    collector("dns min", platform::DNS, platform::dns),
    collector("local min", Needs::NOTHING, |_| Map::new()),
    collector("selinux min", security::SELINUX, security::selinux),
    collector("apparmor min", security::APPARMOR, security::apparmor),
    collector("fips min", security::FIPS, security::fips),
    collector(
        "ssh_pub_keys min ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_rsa_public \
         ssh_host_key_ecdsa_public ssh_host_key_ed25519_public",
        security::HOST_KEYS,
        security::host_keys,
    ),
    collector(
        "caps min system_capabilities system_capabilities_enforced",
        security::CAPABILITIES,
        security::capabilities,
    ),
    collector("systemd", platform::SYSTEMD, platform::systemd),
    collector("iscsi", initiators::ISCSI, initiators::iscsi),
    collector("nvme", initiators::NVME, initiators::nvme),
    collector("fibre_channel_wwn", initiators::FIBRE_CHANNEL, initiators::fibre_channel),
    collector("facter", reporters::FACTER, |_| Map::new()),
    collector("ohai", reporters::OHAI, |_| Map::new()),
    collector("loadavg", platform::LOAD, platform::load),
    collector("chroot is_chroot", virtualization::CHROOT, virtualization::chroot),
    collector(
        "virtual virtualization_type virtualization_role virtualization_tech_guest \
         virtualization_tech_host",
        virtualization::VIRTUALIZATION,
        virtualization::virtualization,
    ),
    collector(NETWORK, network::NETWORK, network::network),
    collector(NETWORK, adapters::ADAPTERS, |_| Map::new()),
    collector(HARDWARE, hardware::HARDWARE, hardware::hardware),
    collector(HARDWARE, devices::DEVICES, devices::devices),
    collector(HARDWARE, lvm::LVM, lvm::lvm),
    collector(HARDWARE, mounts::MOUNTS, mounts::mounts),
];

const NETWORK: &str =
    "network interfaces default_ipv4 default_ipv6 all_ipv4_addresses all_ipv6_addresses";
const HARDWARE: &str = "hardware processor processor_cores processor_count mounts devices";

#[derive(Debug, thiserror::Error)]
#[error("Bad subset '{0}' given to Ansible. gather_subset options allowed: all, min, {1}")]
pub struct UnknownSubset(String, String);

impl Collector {
    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    fn answers_to(&self, name: &str) -> bool {
        self.names.split(' ').any(|own| own == name)
    }
}

/// `pkg_mgr` or `service_mgr` of the node that the task runs on: as gathered before, or else now.
pub fn manager(cx: &Context<'_>, name: &str) -> Result<String, Failure> {
    if cx.step.delegate.is_none()
        && let Some(known) = cx.variable(&format!("ansible_facts.{name}"))?
    {
        return Ok(known.to_string());
    }
    gather(cx, name).map(|facts| facts.get(name).map(ToString::to_string).unwrap_or_default())
}

/// The facts of one subset.
pub fn gather(cx: &Context<'_>, subset: &str) -> Result<Map, Failure> {
    let collectors = || COLLECTORS.iter().filter(|collector| collector.name() == subset);
    let needs: Vec<_> = collectors().map(|collector| collector.needs).collect();
    let wishes = Wishes { extra_glob: None, interpreter: None, timeout: Duration::from_secs(10) };
    let node = Snapshot::take(cx, &needs, &wishes)?;
    Ok(collectors().flat_map(|collector| (collector.collect)(&node)).collect())
}

/// The collectors that a `gather_subset` list asks for. A name wins over a `!name`.
pub fn select(subsets: &[String]) -> Result<Vec<&'static Collector>, UnknownSubset> {
    let subsets = || subsets.iter().map(|subset| subset.trim());
    let asked: Vec<_> = subsets().filter(|subset| !subset.starts_with('!')).collect();
    let excluded: Vec<_> = subsets().filter_map(|subset| subset.strip_prefix('!')).collect();
    for &name in asked.iter().filter(|name| **name != "all") {
        if !COLLECTORS.iter().any(|collector| collector.answers_to(name)) {
            let mut known: Vec<_> = COLLECTORS.iter().map(Collector::name).collect();
            known.dedup();
            return Err(UnknownSubset(name.into(), known.join(", ")));
        }
    }
    let everything = asked.contains(&"all") && !excluded.contains(&"all");
    let is_wanted = |collector: &&Collector| {
        let is_minimal = collector.answers_to("min");
        let is_named = asked.iter().any(|name| *name != "min" && collector.answers_to(name));
        let is_excluded = excluded.iter().any(|name| match *name {
            "min" => is_minimal,
            "hardware" | "network" | "pkg_mgr" | "service_mgr" => collector.name() == *name,
            _ => collector.answers_to(name),
        });
        is_named || ((is_minimal || everything) && !is_excluded)
    };
    Ok(COLLECTORS.iter().filter(is_wanted).collect())
}
