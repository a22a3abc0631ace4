//! Whether the version that each etcd member reports can go where the upgrade leads.

use crate::etcd::Member;
use crate::preflight::{Finding, Severity, Span, checks};
use crate::{Api, KubeError, Version};

const fn etcd(minor: u32, patch: u32) -> Version {
    Version { major: 3, minor, patch }
}

/// By Kubernetes minor: the etcd of its first kubeadm. Later patches may bring a newer one.
const INSTALLED: [(u32, Version); 8] = [
    (22, etcd(5, 0)),
    (31, etcd(5, 15)),
    (32, etcd(5, 16)),
    (33, etcd(5, 21)),
    (34, etcd(6, 4)),
    (35, etcd(6, 6)),
    (36, etcd(6, 8)),
    (37, etcd(7, 0)),
];

/// By Kubernetes minor: the oldest external etcd that its first kubeadm takes, and that its later
/// patches take.
const EXTERNAL: [(u32, Floor); 3] = [
    (31, Floor { required: etcd(5, 11), advised: etcd(5, 24) }),
    (34, Floor { required: etcd(5, 21), advised: etcd(5, 24) }),
    (35, Floor { required: etcd(5, 24), advised: etcd(5, 24) }),
];

/// By etcd minor: what its upgrade guide asks of every member beforehand.
const STEPS: [(u32, Floor); 2] = [
    (6, Floor { required: etcd(5, 26), advised: etcd(5, 32) }),
    (7, Floor { required: etcd(6, 11), advised: etcd(6, 11) }),
];

#[derive(Clone, Copy)]
struct Floor {
    required: Version,
    advised: Version,
}

impl Floor {
    /// The weight of falling short, and the version that is missed.
    fn missed_by(self, version: Version) -> Option<(Severity, Version)> {
        let floors = [(Severity::Blocker, self.required), (Severity::Warning, self.advised)];
        floors.into_iter().find(|(_, floor)| version < *floor)
    }
}

fn as_of<T: Copy>(table: &[(u32, T)], minor: u32) -> Option<T> {
    table.iter().rfind(|(since, _)| *since <= minor).map(|(_, entry)| *entry)
}

/// `stacked` has the name and the Node of each member that kubeadm runs.
pub fn examine(
    api: Api<'_>,
    span: Span,
    members: &[Member],
    stacked: &[(&str, &str)],
) -> Result<Vec<Finding>, KubeError> {
    let configuration = api.stored_configuration("kubeadm-config", "ClusterConfiguration")?;
    let pin = configuration["etcd"]["local"]["imageTag"].as_str().and_then(Version::reported);
    let mut findings = Vec::new();
    for member in members {
        let Some(version) = member.version else { continue };
        let found = if stacked.is_empty() {
            Vec::from_iter(of_external(version, span))
        } else {
            of_stacked(version, pin, span)
        };
        let object = match stacked.iter().find(|(name, _)| *name == member.name) {
            Some((_, node)) => format!("Node {node}"),
            None => format!("EtcdMember {}", member.name),
        };
        findings.extend(found.into_iter().map(|it| Finding { object: object.clone(), ..it }));
    }
    Ok(findings)
}

fn of_external(version: Version, span: Span) -> Option<Finding> {
    let (severity, floor) = as_of(&EXTERNAL, span.target.0)?.missed_by(version)?;
    let who = if severity == Severity::Blocker { "kubeadm" } else { "a late patch of kubeadm" };
    let message = format!("{who} {} needs an external etcd of {floor} or later", span.target);
    Some(Finding {
        fix: "upgrade etcd first, by its own guide; refit does not upgrade an external etcd".into(),
        evidence: format!("it runs {version}"),
        ..checks::ETCD_VERSION.finding(severity, message)
    })
}

/// Follows a member through the hops. Each installs the pin, or else its kubeadm's etcd, unless
/// the member is newer.
fn of_stacked(running: Version, pin: Option<Version>, span: Span) -> Vec<Finding> {
    let target = span.target.0;
    let first = span.from.map_or(target, |from| (from.0 + 1).min(target));
    let (mut version, mut findings) = (running, Vec::new());
    for hop in first..=target {
        let Some(next) = pin.or(as_of(&INSTALLED, hop)) else { continue };
        let floor = as_of(&STEPS, next.minor).filter(|_| next.minor > version.minor);
        if let Some((floor, (severity, missed))) =
            floor.and_then(|floor| Some((floor, floor.missed_by(version)?)))
        {
            let cause = pin.map_or(format!("1.{hop}"), |_| "etcd.local.imageTag".to_owned());
            let verb = if severity == Severity::Blocker {
                "is unsafe from"
            } else {
                "is not advised from"
            };
            let message = format!(
                "{cause} brings etcd {}, a step that {verb} before {missed}",
                next.series()
            );
            let (mut evidence, mut fix) = (format!("it runs {running}"), remedy(floor.advised));
            if version != running {
                evidence = format!(
                    "{evidence}, and the hops before that are only sure to bring {version}"
                );
            }
            if running.minor < floor.advised.minor && hop > first {
                fix = format!("upgrade to 1.{} and no further. Then {fix}", hop - 1);
            }
            findings.push(Finding {
                fix,
                evidence,
                ..checks::ETCD_VERSION.finding(severity, message)
            });
        }
        version = version.max(next);
    }
    findings.extend(pin.and_then(|pin| held_back(pin, version, span)));
    findings
}

/// A pin puts the step off until the day that it is removed.
fn held_back(pin: Version, version: Version, span: Span) -> Option<Finding> {
    let usual = as_of(&INSTALLED, span.target.0).filter(|usual| usual.minor > version.minor)?;
    let message = format!(
        "etcd.local.imageTag keeps etcd at {}, where {} has etcd {}",
        version.series(),
        span.target,
        usual.series()
    );
    let advised = as_of(&STEPS, version.minor + 1)?.advised;
    let fix = format!(
        "once every member runs {advised} or later, remove imageTag from the ConfigMap \
         kube-system/kubeadm-config"
    );
    Some(Finding { fix, evidence: format!("it is {pin}"), ..checks::ETCD_VERSION.warning(message) })
}

fn remedy(version: Version) -> String {
    format!(
        "give the image in /etc/kubernetes/manifests/etcd.yaml the tag of etcd {version} or a later \
         {}, on one control plane at a time, and wait until its member is healthy. The upgrade \
         keeps that image until kubeadm has a newer one",
        version.series()
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::preflight::Minor;

    fn weights(running: &str, pin: &str, from: u32, target: u32) -> String {
        let span = Span { from: Some(Minor(from)), target: Minor(target) };
        let found = of_stacked(running.parse().unwrap(), pin.parse().ok(), span);
        found.iter().map(|finding| finding.severity.word()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn judges_each_step_from_what_runs_by_then() {
        assert_eq!(weights("3.5.16", "", 32, 33), "");
        assert_eq!(weights("3.5.16", "", 32, 34), "blocker");
        assert_eq!(weights("3.5.30", "", 32, 34), "warning");
        assert_eq!(weights("3.5.32", "", 33, 36), "");
        assert_eq!(weights("3.5.32", "", 33, 37), "blocker");
        assert_eq!(weights("3.6.11", "", 35, 37), "");
        assert_eq!(weights("3.5.21", "", 34, 34), "blocker");
    }

    #[test]
    fn a_pin_takes_the_step_at_once_or_never() {
        assert_eq!(weights("3.5.21", "3.6.5", 32, 33), "blocker");
        assert_eq!(weights("3.5.21", "3.5.21", 33, 34), "warning");
    }
}
