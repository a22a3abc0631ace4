//! Whether etcd is fit to have its members restarted.

use super::{Course, or_unchecked};
use crate::kube::etcd::{self, Quorum};
use crate::kube::preflight::{Finding, Severity, checks};
use crate::kube::{Api, KubeError};

pub fn examine(api: Api<'_>, course: &Course<'_>) -> Result<Vec<Finding>, KubeError> {
    let Some(condition) = etcd::condition(api)? else {
        let finding = checks::NOT_CHECKED.warning("an external etcd is not looked at");
        let fix = "ask it with `etcdctl endpoint health` and `etcdctl alarm list`".to_owned();
        return Ok(vec![Finding { fix, ..finding.about("etcd", "no control plane runs its pod") }]);
    };
    let risk = course.control_planes.iter().find_map(|node| match condition.quorum_without(node) {
        Quorum::AtRisk(reason) => Some(format!("; to restart the member on {node}, {reason}")),
        _ => None,
    });
    let severity = Severity::blocker_if(risk.is_some() && !course.is_repair);
    let sick = condition.unhealthy_members().map(|name| {
        let evidence =
            format!("it fails `etcdctl endpoint health`{}", risk.as_deref().unwrap_or(""));
        (checks::ETCD.finding(severity, "an etcd member is not healthy"))
            .about(format!("EtcdMember {name}"), evidence)
    });
    let alarm = checks::ETCD.blocker("etcd has raised an alarm, and refuses writes");
    let alarms = (condition.alarms(api))
        .map(|raised| raised.into_iter().map(|line| alarm.clone().about("etcd", line)).collect());
    Ok(sick.chain(or_unchecked("etcd", alarms)?).collect())
}
