//! Gives a kubelet a new client certificate, in the place where it rotates its own.

use chrono::Utc;
use refit_host::Attributes;
use serde_json::{Value, json};

use super::Installed;
use super::installed::KUBELET_KUBECONFIG;
use crate::api::from_yaml;
use crate::program::output;
use crate::{KubeError, Machine};

const USUAL_FOLDER: &str = "/var/lib/kubelet/pki";
const CURRENT: &str = "/kubelet-client-current.pem";
/// Exists from before the certificate is replaced until the kubelet has restarted. A reboot does
/// both, since it empties /run.
const RESTART_OWED: &str = "/run/refit-kubelet-certificate";

/// Whether it is the one that the kubelet rotates, or is inside its kubeconfig.
pub fn is_in_usual_place(certificate: &Installed) -> bool {
    certificate.path == KUBELET_KUBECONFIG || certificate.path.ends_with(CURRENT)
}

pub fn is_restart_owed(machine: &Machine) -> Result<bool, KubeError> {
    Ok(machine.host.stat(RESTART_OWED)?.is_some())
}

/// `pem` holds the certificate and its key. The old certificate's file stays.
pub fn install(machine: &Machine, old: &Installed, pem: Vec<u8>) -> Result<(), KubeError> {
    let (host, private) = (&*machine.host, Attributes::with_mode(0o600));
    let folder = old.path.strip_suffix(CURRENT).unwrap_or(USUAL_FOLDER);
    let file = format!("{folder}/kubelet-client-{}.pem", Utc::now().format("%F-%H-%M-%S"));
    let (link, current) = (format!("{file}.link"), format!("{folder}{CURRENT}"));
    host.write(RESTART_OWED, "", private)?;
    host.make_directory(folder, Attributes::default())?;
    host.write(&file, pem, private)?;
    host.link(&file, &link, false)?;
    host.rename(&link, &current)?;
    if old.path == KUBELET_KUBECONFIG { point_kubeconfig_at(machine, &current) } else { Ok(()) }
}

/// A kubelet never updates a certificate that is inside its kubeconfig, and does not start once
/// that has expired.
fn point_kubeconfig_at(machine: &Machine, file: &str) -> Result<(), KubeError> {
    let text = machine.read(KUBELET_KUBECONFIG)?.unwrap_or_default();
    let mut kubeconfig: Value = from_yaml(KUBELET_KUBECONFIG, &text)?;
    let unreadable = |reason| KubeError::unreadable(KUBELET_KUBECONFIG, reason);
    *kubeconfig
        .pointer_mut("/users/0/user")
        .ok_or_else(|| unreadable("it has no user".into()))? =
        json!({"client-certificate": file, "client-key": file});
    let value = refit_value::Value::from_serde(&kubeconfig);
    let text = refit_value::yaml::dump(&value.map_err(|error| unreadable(error.to_string()))?);
    Ok(machine.host.write(KUBELET_KUBECONFIG, text, Attributes::default())?)
}

pub fn restart(machine: &Machine) -> Result<(), KubeError> {
    output(&*machine.host, &["systemctl", "restart", "kubelet"])?;
    Ok(machine.host.remove(RESTART_OWED, false)?)
}
