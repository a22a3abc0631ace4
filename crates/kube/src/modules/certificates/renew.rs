use refit_module::{Context, Module, ModuleResult, Outcome, Params};
use refit_value::Value;

use super::params::{Renewal, change, stored_configuration};
use crate::KubeError;
use crate::certificate::review::ending;
use crate::certificate::{Issuer, installed_on};
use crate::modules::restore::own_machine;

/// Has kubeadm renew the control plane's certificates and kubeconfigs that are due. It restarts
/// nothing. Returns the names of those `renewed`.
#[derive(Params)]
pub struct CertificateRenew {
    #[param(flatten)]
    renewal: Renewal,
}

refit_module::register!(CertificateRenew);

impl Module for CertificateRenew {
    const NAMES: &[&str] = &["refit.k8s.certificate_renew"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let machine = &own_machine(cx)?;
        let due = self.renewal.review(cx, machine)?.due;
        let names: Value = due.iter().map(|one| &one.name).collect();
        let issuer = Issuer { machine, stored: &stored_configuration(cx)? };
        for old in &due {
            // kubeadm writes a key, and only then its certificate.
            cx.shielded("kubeadm certs renew", || change(cx, machine, || issuer.renew(old)))?;
        }
        if cx.changed() && !cx.check {
            // kubeadm also succeeds where it decides to renew nothing.
            let mut kept = installed_on(machine)?;
            kept.retain(|now| due.iter().any(|old| old.der == now.der));
            let kept = kept.iter().map(|it| format!("{} {}", it.path, ending(it.end())));
            KubeError::unless_blocked("kubeadm has not renewed a certificate", kept.collect())?;
            if let Some(again) = self.renewal.review(cx, machine)?.due.first() {
                cx.warn(format!(
                    "the new {} {}, so the next run renews it again: `renew_within_days` is longer \
                     than the time for which kubeadm issues certificates",
                    again.name,
                    ending(again.end())
                ));
            }
        }
        Ok(Outcome::new(cx.changed()).with("renewed", names))
    }
}
