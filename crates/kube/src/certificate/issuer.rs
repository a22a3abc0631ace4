//! Has a control plane's kubeadm issue certificates, with no help from the API server.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use refit_host::Attributes;
use serde_json::{Value, json};

use super::installed::folder_on;
use super::{Installed, Kind, expiry, key_algorithm};
use crate::api::from_yaml;
use crate::program::{command, text};
use crate::{KubeError, Machine, kubeadm};

const PATIENCE: Duration = Duration::from_mins(5);

pub struct Issuer<'a> {
    pub machine: &'a Machine,
    /// The cluster's ClusterConfiguration. It is null while the API is down.
    pub stored: &'a Value,
}

impl Issuer<'_> {
    /// Whether the machine holds the key of a valid authority that is among the `trusted`.
    pub fn can_sign(machine: &Machine, trusted: &[Vec<u8>]) -> Result<bool, KubeError> {
        let folder = folder_on(machine)?;
        let pem = machine.read(&format!("{folder}/ca.crt"))?.unwrap_or_default();
        Ok(super::first_in(&pem).is_some_and(|own| trusted.contains(&own))
            && expiry(&pem) > Some(chrono::Utc::now())
            && machine.host.stat(&format!("{folder}/ca.key"))?.is_some())
    }

    /// kubeadm takes the subject, the alternative names and the usages from the old certificate.
    pub fn renew(&self, old: &Installed) -> Result<(), KubeError> {
        self.run(&["certs", "renew", &old.name], old).map(drop)
    }

    /// A certificate and its key, in one PEM file as a kubelet keeps them.
    pub fn for_kubelet(&self, node: &str, old: &Installed) -> Result<Vec<u8>, KubeError> {
        let name = format!("--client-name=system:node:{node}");
        let printed = self.run(&["kubeconfig", "user", "--org=system:nodes", &name], old)?;
        // The parser's own message may quote the key.
        let kubeconfig: Value = from_yaml("", &printed).unwrap_or_default();
        let decoded = |field: &str| {
            BASE64_STANDARD.decode(kubeconfig["users"][0]["user"][field].as_str()?).ok()
        };
        match (decoded("client-certificate-data"), decoded("client-key-data")) {
            (Some(certificate), Some(key)) => Ok([certificate, key].concat()),
            _ => Err(KubeError::unreadable(
                format!("`kubeadm kubeconfig user` on {}", self.machine.name),
                "it printed no certificate and key",
            )),
        }
    }

    /// Without `--config`, kubeadm waits for the API, and then falls back to its defaults in silence.
    fn run(&self, words: &[&str], old: &Installed) -> Result<String, KubeError> {
        let (host, configuration) = (&*self.machine.host, self.configuration(old)?);
        let path = host.temporary("-kubeadm.yaml", false)?;
        host.write(&path, configuration, Attributes::default())?;
        let argv = [&["kubeadm"], words, &["--config", &path]].concat();
        // Only a renewal writes, and many kubelets may need a certificate at once.
        let ran = host.capture(&match old.kind {
            Kind::Kubelet => command(host, argv.iter().copied(), PATIENCE)?,
            _ => kubeadm::locked(self.machine, argv.iter().copied(), PATIENCE)?,
        });
        host.remove(&path, false)?;
        let ran = ran?;
        let output = match ran.exit.code {
            Some(0) => return Ok(text(&ran.stdout)),
            Some(kubeadm::BUSY) => "another kubeadm is running".to_owned(),
            _ => text(&ran.stderr),
        };
        Err(KubeError::Command { command: argv.join(" "), output })
    }

    fn configuration(&self, old: &Installed) -> Result<String, KubeError> {
        let version = self.machine.kubeadm_version().ok_or_else(|| {
            let what = format!("`kubeadm version` on {}", self.machine.name);
            KubeError::unreadable(what, "kubeadm is missing, or does not run")
        })?;
        let api = version.kubeadm_api();
        let mut cluster = json!({
            "apiVersion": api,
            "kind": "ClusterConfiguration",
            "kubernetesVersion": version.tag(),
            "certificatesDir": folder_on(self.machine)?,
        });
        let algorithm = self.stored["encryptionAlgorithm"].as_str().or(key_algorithm(&old.der));
        if version.minor >= 31 {
            cluster["encryptionAlgorithm"] = algorithm.into();
            cluster["certificateValidityPeriod"] = self.stored["certificateValidityPeriod"].clone();
        } else if algorithm.is_some_and(|name| name.starts_with("ECDSA")) {
            cluster["featureGates"] = json!({"PublicKeysECDSA": true});
        }
        // kubeadm would look for these two, and fail with no default route or with two runtimes.
        let server = self.machine.manifest("kube-apiserver")?.unwrap_or_default();
        let init = json!({
            "apiVersion": api,
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": server.flag("advertise-address")},
            "nodeRegistration": {"name": "unused", "criSocket": "unix:///unused"},
        });
        Ok(format!("{init}\n---\n{cluster}\n"))
    }
}
