//! What would stop a node's kubelet or kubeadm on the way to a version.

use super::kubeadm::LEFTOVERS;
use super::{Api, KubeError, Machine, Version, backup};

/// The flags that a minor version of the kubelet no longer accepts.
const REMOVED_FLAGS: [(u32, &[&str]); 5] = [
    (24, &["network-plugin"]),
    (27, &["container-runtime", "master-service-namespace"]),
    (31, &["keep-terminated-pod-volumes", "iptables-masquerade-bit", "iptables-drop-bit"]),
    (34, &["cloud-config"]),
    (35, &["pod-infra-container-image"]),
];
const KUBEADM_FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";
/// kubeadm takes these out of its own file in time.
const STRIPPED_BY_KUBEADM: [&str; 2] = ["container-runtime", "pod-infra-container-image"];
const OTHER_FLAG_FILES: [&str; 3] = [
    "/etc/default/kubelet",
    "/etc/sysconfig/kubelet",
    "/etc/systemd/system/kubelet.service.d/*.conf",
];
const FIRST_MINOR_WITHOUT_CGROUP_V1: u32 = 35;
const SPARE_BYTES: u64 = 256 << 20;

pub fn kubelet_flags(machine: &Machine, target: Version) -> Result<Vec<String>, KubeError> {
    let mut problems = Vec::new();
    for pattern in OTHER_FLAG_FILES.into_iter().chain([KUBEADM_FLAGS]) {
        for path in machine.host.glob(pattern)? {
            let text = machine.read(&path)?.unwrap_or_default();
            let removed = removed_flags(&text, target)
                .filter(|(_, flag)| path != KUBEADM_FLAGS || !STRIPPED_BY_KUBEADM.contains(flag));
            problems.extend(removed.map(|(minor, flag)| {
                format!("{path} passes --{flag}, and kubelet 1.{minor} does not start with it")
            }));
        }
    }
    Ok(problems)
}

fn removed_flags(text: &str, target: Version) -> impl Iterator<Item = (u32, &str)> {
    (text.lines().filter(|line| !line.trim_start().starts_with('#')))
        .flat_map(|line| line.split([' ', '\t', '"', '\'', '=']))
        .filter_map(|word| word.strip_prefix("--"))
        .filter_map(move |flag| {
            let (minor, _) = REMOVED_FLAGS.iter().find(|(_, flags)| flags.contains(&flag))?;
            (*minor <= target.minor).then_some((*minor, flag))
        })
}

pub fn cgroups(
    api: Api<'_>,
    machine: &Machine,
    target: Version,
) -> Result<Option<String>, KubeError> {
    let is_fine = target.minor < FIRST_MINOR_WITHOUT_CGROUP_V1
        || machine.host.stat("/sys/fs/cgroup/cgroup.controllers")?.is_some()
        || api.stored_configuration("kubelet-config", "kubelet")?["failCgroupV1"] == false;
    Ok((!is_fine).then(|| {
        "the node uses cgroup v1, which the kubelet refuses from 1.35; move it to v2, or set \
         `failCgroupV1: false` in the ConfigMap kube-system/kubelet-config and add \
         SystemVerification to kubeadm_ignore_preflight_errors"
            .to_owned()
    }))
}

/// Each hop leaves two copies of etcd's data on a control plane: kubeadm's and the backup.
pub fn free_space(machine: &Machine, hops: u64) -> Result<Vec<String>, KubeError> {
    let data = machine.manifest("etcd")?.and_then(|pod| pod.host_path(pod.flag("data-dir")?));
    let Some(data) = data else { return Ok(Vec::new()) };
    let needed = machine.used_bytes(&data)?.saturating_mul(2 * hops).saturating_add(SPARE_BYTES);
    let mut problems = Vec::new();
    for folder in [LEFTOVERS, backup::NODE_FOLDER] {
        let free = machine.free_bytes(folder)?;
        if free < needed {
            problems.push(format!(
                "{folder} has {} MiB free, and the copies of etcd need {} MiB (`prune_backups` removes old ones)",
                free >> 20,
                needed >> 20
            ));
        }
    }
    Ok(problems)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_flags_that_the_target_lacks() {
        let text = "# --network-plugin=cni\nKUBELET_EXTRA_ARGS=\"--cloud-config=/c --container-runtime-endpoint=x --pod-infra-container-image p\"";
        let at = |version: &str| removed_flags(text, version.parse().unwrap()).collect::<Vec<_>>();
        assert_eq!(at("1.33.4"), []);
        assert_eq!(at("1.35.0"), [(34, "cloud-config"), (35, "pod-infra-container-image")]);
    }
}
