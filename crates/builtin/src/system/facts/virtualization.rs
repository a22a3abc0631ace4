//! Whether a node is a container, a virtual machine, or the host of one.

use indexmap::IndexSet;
use refit_value::map;
use refit_value::{Map, Value};

use super::snapshot::{Needs, Snapshot, field};

pub const VIRTUALIZATION: Needs = Needs {
    files: &[
        "/proc/1/cgroup",
        "/proc/1/environ",
        "/proc/cpuinfo",
        "/proc/modules",
        "/proc/xen/capabilities",
        "/run/systemd/container",
        "/sys/class/dmi/id/bios_vendor",
        "/sys/class/dmi/id/product_family",
        "/sys/class/dmi/id/product_name",
        "/sys/class/dmi/id/sys_vendor",
    ],
    ..Needs::paths(&[
        "/.dockerenv",
        "/.dockerinit",
        "/dev/kvm",
        "/proc/bc",
        "/proc/lve",
        "/proc/vz",
        "/proc/xen",
    ])
};

/// A firmware entry, the values that betray a hypervisor, and its name. `*` ends a prefix.
const FIRMWARE: &[(&str, &str, &str)] = &[
    ("product_name", "KVM,KVM Server,Bochs,AHV,CloudStack KVM Hypervisor", "kvm"),
    ("sys_vendor", "oVirt", "oVirt"),
    ("product_family", "RHV", "RHV"),
    ("product_name", "RHEV Hypervisor", "RHEV"),
    ("product_name", "VMware*", "VMware"),
    ("product_name", "OpenStack Compute,OpenStack Nova", "openstack"),
    ("bios_vendor", "Xen", "xen"),
    ("bios_vendor", "innotek GmbH", "virtualbox"),
    ("bios_vendor", "Amazon EC2,DigitalOcean,Hetzner,Linode", "kvm"),
    ("sys_vendor", "QEMU,Amazon EC2,DigitalOcean,Google,Scaleway,Nutanix", "kvm"),
    ("sys_vendor", "KubeVirt", "KubeVirt"),
    ("sys_vendor", "Microsoft Corporation", "VirtualPC"),
    ("sys_vendor", "Parallels Software International Inc.", "parallels"),
    ("sys_vendor", "OpenStack Foundation", "openstack"),
    ("product_name", "BHYVE", "bhyve"),
];

/// The kinds of container that there are signs of, the surest first.
fn containers(node: &Snapshot) -> Vec<&str> {
    let cgroups = node.text("/proc/1/cgroup");
    let in_cgroup = |parts: &[&str]| parts.iter().any(|part| cgroups.contains(part));
    let mut environment = node.text("/proc/1/environ").split('\0');
    let declared = environment.find_map(|it| it.strip_prefix("container=")).unwrap_or_default();
    let by_systemd = node.text("/run/systemd/container");
    let signs = [
        (in_cgroup(&["/docker/", "/docker-"]), "docker"),
        (in_cgroup(&["/lxc/", "/machine.slice/machine-lxc"]), "lxc"),
        (in_cgroup(&["/system.slice/containerd.service"]), "containerd"),
        (declared.starts_with("lxc"), "lxc"),
        (declared.starts_with("podman"), "podman"),
        (!declared.is_empty(), "container"),
        (is_openvz(node) && !node.exists("/proc/bc"), "openvz"),
        (!by_systemd.is_empty(), by_systemd),
        (node.exists("/.dockerenv") || node.exists("/.dockerinit"), "docker"),
    ];
    let mut kinds = found(signs);
    kinds.extend(kinds.first().map(|_| "container"));
    kinds
}

fn is_openvz(node: &Snapshot) -> bool {
    node.exists("/proc/vz") && !node.exists("/proc/lve")
}

fn hypervisors(node: &Snapshot) -> Vec<&str> {
    let in_firmware = FIRMWARE.iter().map(|&(entry, values, name)| {
        let actual = node.text(&format!("/sys/class/dmi/id/{entry}"));
        let fits =
            |it: &str| it.strip_suffix('*').map_or(it == actual, |it| actual.starts_with(it));
        (values.split(',').any(fits), name)
    });
    let processor = |key| field(node.text("/proc/cpuinfo"), key, ':').unwrap_or_default();
    let in_processor = [
        (processor("model name").contains("QEMU Virtual CPU"), "kvm"),
        (processor("machine").contains("emulated by qemu"), "kvm"),
        (processor("vendor_id").contains("User Mode Linux"), "uml"),
    ];
    found(in_firmware.chain(in_processor))
}

fn found<'a>(signs: impl IntoIterator<Item = (bool, &'a str)>) -> Vec<&'a str> {
    signs.into_iter().filter_map(|(is_there, name)| is_there.then_some(name)).collect()
}

pub fn virtualization(node: &Snapshot) -> Map {
    let has_module =
        |name| node.text("/proc/modules").lines().any(|line| line.split(' ').next() == Some(name));
    let is_xen_host = node.text("/proc/xen/capabilities").contains("control_d");
    let (containers, hypervisors) = (containers(node), hypervisors(node));
    let hosted = found([
        (is_openvz(node) && node.exists("/proc/bc"), "openvz"),
        (is_xen_host, "xen"),
        (has_module("kvm"), "kvm"),
        (has_module("vboxdrv"), "virtualbox"),
    ]);
    let has_virtio = has_module("virtio");
    let can_host = has_virtio || node.exists("/dev/kvm");
    let guest = |kind| (kind, "guest");
    let (kind, role) = (containers.first().copied().map(guest))
        .or(node.exists("/proc/xen").then_some(("xen", if is_xen_host { "host" } else { "guest" })))
        .or(hypervisors.first().copied().map(guest))
        .or(hosted.first().map(|kind| (*kind, "host")))
        .or(can_host.then_some(("kvm", if has_virtio { "guest" } else { "host" })))
        .unwrap_or(("NA", "NA"));
    let once = |names: Vec<&str>| IndexSet::<&str>::from_iter(names).into_iter().collect::<Value>();
    map! {
        "virtualization_type" => kind,
        "virtualization_role" => role,
        "virtualization_tech_guest" => once([containers, hypervisors].concat()),
        "virtualization_tech_host" => once([hosted, found([(can_host, "kvm")])].concat()),
    }
}

pub const CHROOT: Needs = Needs::paths(&["/.", "/proc/1/root/."]);

pub fn chroot(node: &Snapshot) -> Map {
    let identity = |path| node.metadata(path).map(|root| (root.device, root.inode));
    let first = identity("/proc/1/root/.");
    let differs = first.is_some() && first != identity("/.");
    map! { "is_chroot" => differs || node.session.env.contains_key("debian_chroot") }
}
