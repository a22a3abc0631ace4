//! When the certificates that kubeadm and the kubelet keep run out.

use chrono::{TimeDelta, Utc};

use super::NodeCheck;
use crate::KubeError;
use crate::certificate::{Installed, installed_on, not_after};
use crate::preflight::{Finding, checks};

const NOTICE: TimeDelta = TimeDelta::days(30);

impl NodeCheck<'_> {
    pub(super) fn certificates(&self) -> Result<Vec<Finding>, KubeError> {
        let mut installed = installed_on(&self.site.member.machine)?;
        installed.retain(|it| it.is_used || it.name != "super-admin.conf");
        let mut findings = Vec::new();
        for Installed { path, der, .. } in installed {
            let end = match not_after(&der) {
                Ok(end) => end,
                Err(error) => {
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
