//! Rules about flags, their values and feature gates.

use std::collections::BTreeSet;

use super::given::{Flag, Home, KUBEADM};
use super::{Judge, Weighed};
use crate::preflight::Finding;
use crate::preflight::rules::{FlagTest, Test};

const GATES: &str = "feature-gates";

/// What a test finds fault with in a flag. Values are never quoted: some are passwords.
struct Fault<'a> {
    /// The flag, or the entry of its value.
    subject: &'a str,
    words: String,
    /// Whether it is still there, and only refused as it is given.
    stays: bool,
}

/// The names in a comma-separated value, and what each is set to. A gate may be `kube:Name=true`.
fn entries(flag: &Flag) -> impl Iterator<Item = (&str, Option<bool>)> {
    flag.value.split(',').map(|entry| {
        let (name, setting) = entry.split_once('=').unwrap_or((entry, ""));
        let setting = match setting.trim().to_ascii_lowercase().as_str() {
            "true" | "t" | "1" => Some(true),
            "false" | "f" | "0" => Some(false),
            _ => None,
        };
        (name.rsplit(':').next().unwrap_or(name).trim(), setting)
    })
}

fn faults<'a>(test: &FlagTest, flag: &'a Flag, all: &[Flag]) -> Vec<Fault<'a>> {
    let is_meant = match &test.component {
        Some(name) => name == flag.component,
        None => flag.component != KUBEADM,
    };
    let is_kubeadms =
        flag.home == Home::KubeadmPod && test.kubeadm_writes.as_ref() == Some(&flag.value);
    if !is_meant || is_kubeadms || !test.flags.contains(&flag.name) {
        return Vec::new();
    }
    let name = flag.name.as_str();
    if let Some(rival) = &test.beside {
        let is_rival = |other: &Flag| {
            other.name == *rival || (other.name == GATES && entries(other).any(|it| it.0 == rival))
        };
        let clashes = all.iter().any(|other| other.component == flag.component && is_rival(other));
        let words = format!("--{name} beside {rival}");
        return Vec::from_iter(clashes.then_some(Fault { subject: name, words, stays: true }));
    }
    if test.values.is_empty() {
        return vec![Fault { subject: name, words: format!("--{name}"), stays: false }];
    }
    let fault = |(subject, setting): (&'a str, Option<bool>)| {
        let with_setting = setting.map(|setting| format!("{subject}={setting}"));
        let value = (test.values.iter())
            .find(|value| *value == subject || Some(*value) == with_setting.as_ref())?;
        let words = match name {
            GATES => format!("the feature gate {value}"),
            _ => format!("{value} in --{name}"),
        };
        Some(Fault { subject, words, stays: value != subject })
    };
    entries(flag).filter_map(fault).collect()
}

fn finding(weighed: Weighed<'_>, object: &str, flag: &Flag, fault: &Fault<'_>) -> Finding {
    let (words, component) = (&fault.words, flag.component);
    let message = match weighed.rule.when() {
        Some(when) if fault.stays => format!("{words} is refused {when}"),
        _ => format!("{words} {}", weighed.rule.removal()),
    };
    let mut evidence = format!("{component} is given {words}");
    let mut finding =
        weighed.finding(message, format!("take it out, or {component} will not start"));
    if flag.home == Home::Pinned && weighed.rule.since.is_some() {
        evidence += ", but the upgrade does not change its image";
        finding.soften();
    }
    finding.about(object, evidence).at(&flag.position)
}

impl Judge<'_> {
    /// `are_kubeadms`: the flags are from the file that kubeadm keeps for the kubelet.
    pub(in crate::preflight) fn removed_flags(
        &self,
        object: &str,
        flags: &[Flag],
        are_kubeadms: bool,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for flag in flags {
            let mut found = Vec::new();
            for &weighed in &self.rules {
                if let Test::Flag(test) = &weighed.rule.test
                    && !(are_kubeadms && test.kubeadm_removes)
                {
                    found.extend(faults(test, flag, flags).into_iter().map(|it| (weighed, it)));
                }
            }
            // A gate is locked before it goes: only the worst and earliest fault is told.
            found.sort_by_key(|(weighed, _)| (weighed.severity, weighed.rule.since));
            let mut told = BTreeSet::new();
            for (weighed, fault) in &found {
                if told.insert((&weighed.rule.name, fault.subject)) {
                    findings.push(finding(*weighed, object, flag, fault));
                }
            }
        }
        findings
    }
}
