//! Making a machine what it was before it joined. Its programs and images stay.

use std::time::Duration;

use super::PKI;
use crate::cri::kubelets_socket;
use crate::program::{output, text};
use crate::{KubeError, Machine, Observer, kubeadm};

/// One command, which outlives a killed refit: the manifest that names etcd's data goes first.
/// kubeadm's other phases are left out, since they may erase the data of an etcd that is not its own.
/// It only warns of what it cannot remove.
const SCRIPT: &str = r#"kubeadm reset phase cleanup-node --cert-dir "$1" ${2:+--cri-socket "unix://$2"} || exit
rm -rf /etc/kubernetes/pki/ca.crt /etc/kubernetes/tmp/kubeadm-backup-*
[ -z "$3" ] || rm -rf -- "$3/member""#;

pub fn stop_kubelet(machine: &Machine) -> Result<(), KubeError> {
    if output(&*machine.host, &["systemctl", "cat", "kubelet"]).is_ok() {
        output(&*machine.host, &["systemctl", "stop", "kubelet"])?;
    }
    Ok(())
}

/// Whether the machine has anything of a node's.
pub fn is_due(machine: &Machine) -> Result<bool, KubeError> {
    Ok(super::has_joined(machine)? || !machine.authority()?.is_empty())
}

/// For a machine that has no stacked etcd: a refusal, if a reset would erase an etcd all the same.
pub fn foreign_etcd(machine: &Machine) -> Result<Option<String>, KubeError> {
    let has_keys = machine.host.stat(&format!("{PKI}/etcd/peer.key"))?.is_some();
    Ok((has_keys || machine.manifest("etcd")?.is_some()).then(|| {
        format!(
            "{} has the static pod or the keys of an external etcd in /etc/kubernetes, which a reset \
             would erase",
            machine.name
        )
    }))
}

pub fn reset(machine: &Machine, pki: &str, observer: &dyn Observer) -> Result<(), KubeError> {
    kubeadm::wait_until_idle(&[machine], observer)?;
    if !is_due(machine)? {
        return Ok(());
    }
    let etcd = machine.manifest("etcd")?.unwrap_or_default();
    let data = etcd.flag("data-dir").and_then(|inside| etcd.host_path(inside)).unwrap_or_default();
    let socket = kubelets_socket(&*machine.host)?.unwrap_or_default();
    let argv = ["sh", "-c", SCRIPT, "sh", pki, &socket, &data];
    let ran = machine.host.capture(&kubeadm::locked(machine, argv, Duration::from_mins(15))?)?;
    if !ran.exit.success() || is_due(machine)? {
        let command = "kubeadm reset phase cleanup-node".to_owned();
        return Err(KubeError::Command { command, output: text(&ran.stderr) });
    }
    Ok(())
}
