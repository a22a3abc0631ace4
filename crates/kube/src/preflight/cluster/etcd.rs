//! Whether etcd is fit to have its members restarted, and to be taken to the target.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Course, etcd_versions, or_unchecked};
use crate::etcd::{self, Etcd};
use crate::preflight::{Finding, Severity, Span, checks};
use crate::{Api, EtcdError, KubeError, Machine, Member, cause};

pub fn examine(api: Api<'_>, span: Span, course: &Course<'_>) -> Result<Vec<Finding>, KubeError> {
    let Some(cluster) = course.etcd else {
        let finding = checks::NOT_CHECKED.warning("an external etcd is not looked at");
        let fix = "ask it with `etcdctl endpoint health` and `etcdctl alarm list`".to_owned();
        return Ok(vec![Finding { fix, ..finding.about("etcd", "`skip_external_etcd` is set") }]);
    };
    let control_planes: Vec<_> = cluster.reachable().filter(|it| it.is_control_plane).collect();
    let is_replaced = |member: &Member| course.control_planes.contains(&member.node.as_str());
    let etcd = match ask(api, &etcd::control_planes(cluster, None), course.recovery) {
        Err(KubeError::Etcd(EtcdError { summary, causes })) => {
            let blocks = !course.control_planes.is_empty() && !course.is_repair;
            let finding = checks::ETCD.finding(Severity::blocker_if(blocks), summary);
            let fix = "the backup and the quorum check need an answer, with the API server's \
                       --etcd-servers and certificate. For an external etcd that is not yours to \
                       ask, set `skip_external_etcd`";
            let finding = finding.about("etcd", causes.join("; "));
            return Ok(vec![Finding { fix: fix.to_owned(), ..finding }]);
        }
        other => other?,
    };

    let (mut risk, mut stacked) = (None, Vec::new());
    let mut elsewhere = BTreeSet::new();
    for member in control_planes {
        elsewhere.extend(etcd::resources_elsewhere(&member.machine)?);
        let seat = etcd.seat_of(&member.machine)?;
        if !etcd::is_external(&member.machine)? {
            let own = etcd.members.iter().filter(|it| seat.is_of(it));
            stacked.extend(own.map(|own| (own.name.as_str(), member.node.as_str())));
        }
        if risk.is_none() && is_replaced(member) {
            let reason = etcd.risk_without(&[seat]);
            risk = reason.map(|reason| format!("; without {}, {reason}", member.node));
        }
    }
    let severity = Severity::blocker_if(risk.is_some() && !course.is_repair);
    let sick = etcd.members.iter().filter_map(|member| {
        let reason = cause::behind_etcd_member(cluster, member)?;
        let evidence = format!("{}{}", reason.text, risk.as_deref().unwrap_or(""));
        let finding = checks::ETCD.finding(severity, "an etcd member is not healthy");
        Some(finding.about(format!("EtcdMember {}", member.name), evidence))
    });
    let mut findings: Vec<_> = sick.collect();

    let alarm = checks::ETCD.blocker("etcd has raised an alarm, and refuses writes");
    let alarms = (etcd.alarms())
        .map(|raised| raised.into_iter().map(|line| alarm.clone().about("etcd", line)).collect());
    findings.extend(or_unchecked("etcd", alarms)?);

    if !course.control_planes.is_empty() {
        let mut versions = etcd_versions::examine(api, span, &etcd.members, &stacked)?;
        // Some members may have taken the step already.
        versions.iter_mut().filter(|_| course.is_cleared).for_each(Finding::soften);
        findings.extend(versions);
        findings.extend(elsewhere.iter().map(|resource| {
            let finding = checks::SECOND_ETCD.blocker(format!("the backup would lack {resource}"));
            finding.about("etcd", format!("--etcd-servers-overrides keeps {resource} elsewhere"))
        }));
    }
    Ok(findings)
}

/// Asks until all members are healthy or `patience` is over, so that an election or a slow disk is
/// not reported as a fault. Returns the last answer.
fn ask<'a>(
    api: Api<'_>,
    control_planes: &[&'a Machine],
    patience: Duration,
) -> Result<Etcd<'a>, KubeError> {
    let mut answer = Err(KubeError::Stopped);
    let waited = api.wait("etcd", patience).until(|| {
        answer = Etcd::ask(control_planes).map_err(KubeError::from);
        Ok(match &answer {
            Ok(etcd) => etcd.members.iter().filter_map(etcd::Member::ailment).collect(),
            Err(_) => vec!["it cannot be asked".to_owned()],
        })
    });
    match waited {
        Ok(()) | Err(KubeError::GaveUp(_)) => answer,
        Err(error) => Err(error),
    }
}
