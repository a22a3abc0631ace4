//! What cannot be changed on a live cluster by rewriting files and restarting.

use refit_value::source::Diagnostic;
use serde_json::Value;

use super::documents::Document;
use super::handover;
use crate::edits::tree::{self, Path, at};
use crate::edits::{KUBELET, name_of, title_of};
use crate::{KubeError, Machine};

const ADDRESSES: &str = "Services, pods and certificates have their addresses and names from it";
const MEMBERSHIP: &str = "etcd would lose its data, or its place among the members";
const ENDPOINT: &str = "every kubeconfig and certificate names it";

/// Why the field of a ClusterConfiguration is fixed, if it is.
fn fixed_field(path: &[&str]) -> Option<&'static str> {
    Some(match path {
        ["apiServer" | "controllerManager" | "scheduler", ..]
        | ["certificateValidityPeriod" | "caCertificateValidityPeriod"]
        | ["dns" | "proxy", "disabled"]
        | ["etcd", "external", _]
        | ["etcd", "local", "extraArgs" | "extraEnvs" | "serverCertSANs" | "peerCertSANs", ..] => {
            return None;
        }
        ["kubernetesVersion"] => {
            "upgrade_cluster changes the version, and the file may leave it out"
        }
        ["networking", ..] => ADDRESSES,
        ["controlPlaneEndpoint" | "clusterName"] => ENDPOINT,
        ["certificatesDir" | "encryptionAlgorithm"] => "the certificates were made with it",
        [.., "imageRepository" | "imageTag"] => "only an upgrade replaces images",
        ["etcd", ..] => MEMBERSHIP,
        _ => "kubeadm acts on it only when it creates or upgrades a cluster",
    })
}

/// Names every fixed field among those that differ, at the place of the first.
pub(super) fn of_cluster(document: &Document, old: &Value, paths: &[Path]) -> Option<Diagnostic> {
    let fixed: Vec<_> = (paths.iter())
        .filter_map(|path| {
            let why = fixed_field(&path.iter().map(String::as_str).collect::<Vec<_>>())?;
            let now = at(old, path).map_or_else(|| "none".to_owned(), tree::text);
            Some((path, format!("`{}` cannot be changed from {now}: {why}", path.join("."))))
        })
        .collect();
    let position = document.position_of(fixed.first()?.0);
    let lines: Vec<_> = fixed.into_iter().map(|(_, line)| line).collect();
    let help = "the file takes the place of the cluster's whole ClusterConfiguration, so a field \
                that it leaves out gets kubeadm's default. `reconfigure_export_dir` writes the present one";
    Some(Diagnostic::invalid(lines.join("\n")).at(position).help(help))
}

/// Why a setting of a node's file is fixed, if it is. A patch or `extraArgs` can reach any of them.
fn fixed_setting(target: &str, path: &[&str]) -> Option<&'static str> {
    Some(match (target, path) {
        (
            KUBELET,
            ["cgroupDriver" | "containerRuntimeEndpoint" | "cgroupRoot" | "cgroupsPerQOS"],
        ) => "the container runtime and the running pods depend on it",
        (KUBELET, ["staticPodPath"]) => "kubeadm keeps the static pods in one folder",
        (KUBELET, _) => return None,
        (_, ["spec", "containers", name, "image"]) if *name == target => {
            "only an upgrade replaces images"
        }
        (_, ["spec", "containers", name]) if *name == target => "it is the component itself",
        (_, ["metadata", "name" | "namespace"]) => "kubeadm finds the pod by it",
        ("etcd", ["spec", "volumes", "etcd-data", ..]) => MEMBERSHIP,
        (_, ["spec", "containers", _, "command", flag]) => match *flag {
            "--service-cluster-ip-range" | "--cluster-cidr" => ADDRESSES,
            "--advertise-address" | "--secure-port" if target == "kube-apiserver" => ENDPOINT,
            "--service-account-signing-key-file"
            | "--service-account-signing-endpoint"
            | "--service-account-private-key-file" => "the pods' tokens are signed with it",
            "--etcd-prefix" => "the API server would find none of its objects",
            "--data-dir"
            | "--wal-dir"
            | "--name"
            | "--initial-advertise-peer-urls"
            | "--force-new-cluster"
                if target == "etcd" =>
            {
                MEMBERSHIP
            }
            _ => return None,
        },
        _ => return None,
    })
}

/// Why the node's file must not go from one keyed form to the other.
pub(super) fn of_file(
    machine: &Machine,
    target: &str,
    running: &Value,
    wanted: &Value,
) -> Result<Vec<String>, KubeError> {
    let mut refusals = Vec::new();
    for path in tree::differences(running, wanted) {
        let (title, name) = (title_of(target), name_of(&path));
        let why = fixed_setting(target, &path.iter().map(String::as_str).collect::<Vec<_>>());
        refusals.extend(why.map(|why| format!("{title} {name} cannot be changed: {why}")));
    }
    if target == "kube-apiserver" {
        refusals.extend(handover::refusals(machine, running, wanted)?);
    }
    Ok(refusals)
}
