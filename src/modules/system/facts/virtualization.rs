//! Whether a node is a container, a virtual machine, or the host of one.

use super::snapshot::{Needs, Snapshot};
use crate::map;
use crate::value::Map;

pub const VIRTUALIZATION: Needs = Needs {
    files: &[
        "/proc/1/cgroup",
        "/proc/1/environ",
        "/proc/cpuinfo",
        "/proc/modules",
        "/run/systemd/container",
        "/sys/class/dmi/id/product_name",
        "/sys/class/dmi/id/sys_vendor",
        "/sys/class/dmi/id/bios_vendor",
    ],
    ..Needs::paths(&["/.dockerenv", "/dev/kvm", "/proc/xen"])
};

/// Words in the firmware's or the processor's name, and the hypervisor that they betray.
const HYPERVISORS: &[(&str, &str)] = &[
    ("OpenStack", "openstack"),
    ("VMware", "VMware"),
    ("VirtualBox", "virtualbox"),
    ("innotek", "virtualbox"),
    ("HVM domU", "xen"),
    ("Parallels", "parallels"),
    ("KubeVirt", "KubeVirt"),
    ("oVirt", "oVirt"),
    ("Virtual Machine", "VirtualPC"),
    ("KVM", "kvm"),
    ("QEMU", "kvm"),
    ("Bochs", "kvm"),
    ("Amazon EC2", "kvm"),
    ("Google", "kvm"),
    ("DigitalOcean", "kvm"),
    ("Hetzner", "kvm"),
    ("Nutanix", "kvm"),
];

fn container(node: &Snapshot) -> Option<&str> {
    let mut environment = node.text("/proc/1/environ").split('\0');
    let declared = environment.find_map(|variable| variable.strip_prefix("container="));
    let cgroups = node.text("/proc/1/cgroup");
    (["docker", "lxc", "containerd"].into_iter())
        .find(|name| {
            cgroups.contains(&format!("/{name}/")) || cgroups.contains(&format!("/{name}-"))
        })
        .or(declared)
        .or_else(|| node.file("/run/systemd/container"))
        .or_else(|| node.exists("/.dockerenv").then_some("docker"))
}

pub fn virtualization(node: &Snapshot) -> Map {
    let names = ["product_name", "sys_vendor", "bios_vendor"]
        .map(|name| node.text(&format!("/sys/class/dmi/id/{name}")));
    let hypervisor = (HYPERVISORS.iter())
        .find(|(word, _)| names.iter().any(|name| name.contains(word)))
        .map(|&(_, hypervisor)| hypervisor)
        .or_else(|| node.exists("/proc/xen").then_some("xen"))
        .or_else(|| node.text("/proc/cpuinfo").contains("QEMU Virtual CPU").then_some("kvm"));
    let container = container(node);
    let guest: Vec<_> =
        [container, container.map(|_| "container"), hypervisor].into_iter().flatten().collect();
    let has_kvm = node.exists("/dev/kvm")
        || node.text("/proc/modules").lines().any(|line| line.starts_with("kvm "));
    let (kind, role) = match guest.first() {
        Some(&kind) => (kind, "guest"),
        None if has_kvm => ("kvm", "host"),
        None => ("NA", "NA"),
    };
    map! {
        "virtualization_type" => kind,
        "virtualization_role" => role,
        "virtualization_tech_guest" => guest,
        "virtualization_tech_host" => Vec::from_iter(has_kvm.then_some("kvm")),
    }
}

pub const CHROOT: Needs = Needs::paths(&["/.", "/proc/1/root/."]);

pub fn chroot(node: &Snapshot) -> Map {
    let identity = |path| node.metadata(path).map(|root| (root.device, root.inode));
    let first = identity("/proc/1/root/.");
    let differs = first.is_some() && first != identity("/.");
    map! { "is_chroot" => differs || node.session.env.contains_key("debian_chroot") }
}
