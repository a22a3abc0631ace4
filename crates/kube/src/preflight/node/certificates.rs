//! When the certificates that kubeadm and the kubelet keep run out.

use chrono::{TimeDelta, Utc};

use super::NodeCheck;
use crate::KubeError;
use crate::certificate::{first_in, not_after};
use crate::preflight::{Finding, checks};

const NOTICE: TimeDelta = TimeDelta::days(30);
const OF_ALL_NODES: [&str; 2] =
    ["/etc/kubernetes/pki/ca.crt", "/var/lib/kubelet/pki/kubelet-client-current.pem"];
const OF_CONTROL_PLANES: [&str; 12] = [
    "admin.conf",
    "controller-manager.conf",
    "scheduler.conf",
    "pki/apiserver.crt",
    "pki/apiserver-etcd-client.crt",
    "pki/apiserver-kubelet-client.crt",
    "pki/front-proxy-ca.crt",
    "pki/front-proxy-client.crt",
    "pki/etcd/ca.crt",
    "pki/etcd/healthcheck-client.crt",
    "pki/etcd/peer.crt",
    "pki/etcd/server.crt",
];

impl NodeCheck<'_> {
    pub(super) fn certificates(&self) -> Result<Vec<Finding>, KubeError> {
        let own = OF_CONTROL_PLANES.into_iter().filter(|_| self.site.member.is_control_plane);
        let paths = own.map(|name| format!("/etc/kubernetes/{name}"));
        let mut findings = Vec::new();
        for path in paths.chain(OF_ALL_NODES.map(String::from)) {
            let text = self.site.member.machine.read(&path)?;
            let end = match text.as_deref().and_then(first_in).map(|der| not_after(&der)) {
                None => continue,
                Some(Ok(end)) => end,
                Some(Err(error)) => {
                    let finding = checks::CERTIFICATE.warning("a certificate cannot be read");
                    findings.push(self.about_node(finding, error.to_string()).in_file(path));
                    continue;
                }
            };
            let finding = match end - Utc::now() {
                left if left <= TimeDelta::zero() => {
                    checks::CERTIFICATE.blocker("a certificate has expired")
                }
                left if left < NOTICE => {
                    checks::CERTIFICATE.warning("a certificate expires within 30 days")
                }
                _ => continue,
            };
            let evidence = format!("it is valid until {}", end.format("%F %R UTC"));
            findings.push(self.about_node(finding, evidence).in_file(path));
        }
        Ok(findings)
    }
}
