//! SELinux, AppArmor, FIPS mode, capabilities and the SSH host keys.

use refit_value::map;
use refit_value::{Map, Value};

use super::snapshot::{Needs, Snapshot, field};

pub const SELINUX: Needs =
    Needs::files(&["/sys/fs/selinux/enforce", "/sys/fs/selinux/policyvers", "/etc/selinux/config"]);

pub fn selinux(node: &Snapshot) -> Map {
    let configured = |key| field(node.text("/etc/selinux/config"), key, '=').unwrap_or("unknown");
    let selinux = match node.file("/sys/fs/selinux/enforce") {
        None => map! { "status" => "disabled" },
        Some(enforce) => map! {
            "status" => "enabled",
            "mode" => if enforce == "1" { "enforcing" } else { "permissive" },
            "policyvers" => node.number("/sys/fs/selinux/policyvers"),
            "config_mode" => configured("SELINUX"),
            "type" => configured("SELINUXTYPE"),
        },
    };
    map! { "selinux" => selinux, "selinux_python_present" => true }
}

pub const APPARMOR: Needs = Needs::paths(&["/sys/kernel/security/apparmor"]);

pub fn apparmor(node: &Snapshot) -> Map {
    let status = if node.exists("/sys/kernel/security/apparmor") { "enabled" } else { "disabled" };
    map! { "apparmor" => map! { "status" => status } }
}

pub const FIPS: Needs = Needs::files(&["/proc/sys/crypto/fips_enabled"]);

pub fn fips(node: &Snapshot) -> Map {
    map! { "fips" => node.number("/proc/sys/crypto/fips_enabled") == Some(1) }
}

pub const CAPABILITIES: Needs = Needs::script("section capabilities; capsh --print");

pub fn capabilities(node: &Snapshot) -> Map {
    let (enforced, held) = match field(node.section("capabilities"), "Current", ':') {
        None => ("N/A", Value::from("N/A")),
        Some("=ep") => ("False", Vec::<Value>::new().into()),
        // Roles expect Ansible's cut of the line, even where today's capsh puts the names first.
        Some(set) => {
            ("True", set.split('=').nth(1).unwrap_or_default().split(',').map(str::trim).collect())
        }
    };
    map! { "system_capabilities_enforced" => enforced, "system_capabilities" => held }
}

pub const HOST_KEYS: Needs = Needs::files(&[
    "/etc/ssh/ssh_host_dsa_key.pub",
    "/etc/ssh/ssh_host_rsa_key.pub",
    "/etc/ssh/ssh_host_ecdsa_key.pub",
    "/etc/ssh/ssh_host_ed25519_key.pub",
]);

pub fn host_keys(node: &Snapshot) -> Map {
    let mut facts = Map::new();
    for path in HOST_KEYS.files {
        let mut words = node.text(path).split(' ');
        let fields = (path.split('_').nth(2), words.next(), words.next());
        if let (Some(algorithm), Some(kind), Some(key)) = fields {
            facts.set(format!("ssh_host_key_{algorithm}_public"), key);
            facts.set(format!("ssh_host_key_{algorithm}_public_keytype"), kind);
        }
    }
    facts
}
