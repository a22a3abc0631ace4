use chrono::{TimeDelta, Utc};
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::params::Renewal;
use crate::certificate::consumer::{Consumer, LOOPBACK_NOTICE};
use crate::certificate::review::{ending, left_alone};
use crate::certificate::{Installed, Review, kubelet, not_after, served_at};
use crate::modules::images::socket_of;
use crate::modules::restore::own_machine;
use crate::{KubeError, Machine, etcd};

/// Finds the node's certificates that are due, and the static pods that have not loaded the ones on
/// disk. Warns of each that is due and that refit cannot renew. Returns the `work` in one line,
/// which is empty if there is none, and whether it `restarts_kubelet`.
#[derive(Params)]
pub struct CertificateReview {
    #[param(flatten)]
    renewal: Renewal,
    /// The runtime's CRI socket. By default it is the kubelet's.
    socket: Option<String>,
}

refit_module::register!(CertificateReview);

impl Module for CertificateReview {
    const NAMES: &[&str] = &["refit.k8s.certificate_review"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let machine = own_machine(cx)?;
        let review = self.renewal.review(cx, &machine)?;
        let external = of_external_etcd(&machine, self.renewal.within())?;
        review
            .warnings()
            .chain(external.into_iter().flatten())
            .for_each(|warning| cx.warn(warning));

        let restarts_kubelet = review.kubelet.is_some() || kubelet::is_restart_owed(&machine)?;
        let mut restarts = self.restarts(cx, &machine, &review)?;
        restarts.extend(restarts_kubelet.then(|| "kubelet".to_owned()));
        let restarts = (!restarts.is_empty()).then(|| format!("restart {}", restarts.join(", ")));
        let work: Vec<_> = renewals(&review).into_iter().chain(restarts).collect();
        Ok(Outcome::unchanged()
            .with("work", work.join("; "))
            .with("restarts_kubelet", restarts_kubelet))
    }
}

impl CertificateReview {
    fn restarts(
        &self,
        cx: &Context<'_>,
        machine: &Machine,
        review: &Review,
    ) -> Result<Vec<String>, Failure> {
        let mut names = Vec::new();
        if machine.api_server()?.is_none() {
            return Ok(names);
        }
        let socket = socket_of(cx, self.socket.as_ref())?;
        for consumer in Consumer::all_on(machine, &socket)? {
            if review.due.iter().any(|due| consumer.uses(due))
                || consumer.outdated()?.is_some()
                || consumer.loopback_ends_within(LOOPBACK_NOTICE)
            {
                names.push(consumer.pod_name().to_owned());
            }
        }
        names.dedup();
        Ok(names)
    }
}

/// Such as `renew apiserver, admin.conf (the first ends on ...)`.
pub fn renewals(review: &Review) -> Option<String> {
    let all = || review.due.iter().chain(&review.kubelet);
    let names: Vec<_> = all().map(|one| one.name.as_str()).collect();
    let first = all().filter_map(Installed::end).min()?;
    let which = if names.len() == 1 { "it" } else { "the first" };
    Some(format!("renew {} ({which} {})", names.join(", "), ending(Some(first))))
}

/// For each member, a warning if it serves a certificate that is due.
pub fn of_external_etcd(
    machine: &Machine,
    within: TimeDelta,
) -> Result<Vec<Option<String>>, KubeError> {
    if !etcd::is_external(machine)? {
        return Ok(Vec::new());
    }
    let server = machine.manifest("kube-apiserver")?.unwrap_or_default();
    let urls = server.flag("etcd-servers").unwrap_or_default().split(',').map(str::trim);
    let warning = |url: &str| {
        let end = not_after(&served_at(machine, &url.parse().ok()?).ok()?).ok()?;
        let what = format!("the certificate that {url} serves");
        (end - Utc::now() <= within)
            .then(|| left_alone(&what, Some(end), "it belongs to an external etcd"))
    };
    Ok(urls.filter(|url| url.starts_with("https:")).map(warning).collect())
}
