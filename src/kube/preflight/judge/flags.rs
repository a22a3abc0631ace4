//! The flags and feature gates that a component is given, wherever they are written.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::Judge;
use crate::kube::preflight::Finding;
use crate::kube::preflight::object::{Object, Tree};
use crate::kube::preflight::rules::{FlagTest, Test};
use crate::source::{Position, Source};
use crate::yaml::Node;

pub const COMPONENTS: [&str; 6] = [
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "etcd",
    "kubelet",
    "kube-proxy",
];

/// `--name`, `--name=value` or `--name value`, in a command or in a variable's value.
static FLAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s"'=\[,])--([\w-]+)(?:[= ]["']?([^\s"'-][^\s"']*))?"#)
        .expect("the pattern is valid")
});

pub struct Flag {
    component: &'static str,
    name: String,
    value: String,
    position: Position,
}

impl Flag {
    /// Of a unit file, a file of variables or a patch.
    pub fn all_in_file(component: &'static str, source: &Arc<Source>) -> Vec<Self> {
        (source.text().lines().zip(1..))
            .filter(|(line, _)| !line.trim_start().starts_with(['#', ';']))
            .flat_map(|(line, number)| Self::all_in_text(component, line, &source.at(number, 1)))
            .collect()
    }

    fn all_in_text(component: &'static str, text: &str, position: &Position) -> Vec<Self> {
        let flag = |found: regex::Captures<'_>| Self {
            component,
            name: found[1].replace('_', "-"),
            value: found.get(2).map_or("", |value| value.as_str()).to_owned(),
            position: position.clone(),
        };
        FLAG.captures_iter(text).map(flag).collect()
    }

    pub(super) fn all_of(object: &Object<'_>) -> Vec<Self> {
        let extra = |component, keys: &[&str]| extra_args(component, object.tree.below(keys));
        match object.kind.as_str() {
            "ClusterConfiguration" => [
                extra("kube-apiserver", &["apiServer", "extraArgs"]),
                extra("kube-controller-manager", &["controllerManager", "extraArgs"]),
                extra("kube-scheduler", &["scheduler", "extraArgs"]),
                extra("etcd", &["etcd", "local", "extraArgs"]),
            ]
            .into_iter()
            .flatten()
            .collect(),
            "InitConfiguration" | "JoinConfiguration" => {
                extra("kubelet", &["nodeRegistration", "kubeletExtraArgs"])
            }
            "KubeletConfiguration" => feature_gates("kubelet", object.tree),
            "KubeProxyConfiguration" => feature_gates("kube-proxy", object.tree),
            _ => (object.pod_spec().into_iter())
                .flat_map(|(spec, _)| spec.elements_below(&["containers"]))
                .flat_map(of_container)
                .collect(),
        }
    }
}

fn of_container(container: &Node) -> Vec<Flag> {
    let words: Vec<_> = (["command", "args"].into_iter())
        .flat_map(|key| container.elements_below(&[key]))
        .map(|word| (word.scalar_text().unwrap_or_default(), &word.position))
        .collect();
    let image = container.text_below(&["image"]).unwrap_or_default();
    let programs = [words.first().map_or("", |(word, _)| &**word), &*image]
        .map(|path| path.rsplit('/').next().and_then(|name| name.split([':', '@']).next()));
    let Some(component) = COMPONENTS.into_iter().find(|name| programs.contains(&Some(*name)))
    else {
        return Vec::new();
    };
    let mut flags = Vec::new();
    for (index, (word, position)) in words.iter().enumerate() {
        let next = words.get(index + 1).map(|(next, _)| &**next);
        let value = next.filter(|next| !next.contains("--")).unwrap_or_default();
        flags.extend(Flag::all_in_text(component, &format!("{word} {value}"), position));
    }
    flags
}

/// A map up to kubeadm's v1beta3, and a list of names and values from v1beta4.
fn extra_args(component: &'static str, args: Option<&Node>) -> Vec<Flag> {
    let Some(args) = args else { return Vec::new() };
    let mapped = args.fields().iter().map(|(name, value)| (name, Some(value)));
    let listed = (args.elements().iter())
        .filter_map(|arg| Some((arg.below(&["name"])?, arg.below(&["value"]))));
    let flag = |(name, value): (&Node, Option<&Node>)| Flag {
        component,
        name: name.scalar_text().unwrap_or_default().into_owned(),
        value: value.and_then(Tree::scalar_text).unwrap_or_default().into_owned(),
        position: name.position.clone(),
    };
    mapped.chain(listed).map(flag).collect()
}

fn feature_gates(component: &'static str, configuration: &Node) -> Vec<Flag> {
    let gate = |(name, _): &(Node, Node)| Flag {
        component,
        name: "feature-gates".to_owned(),
        value: name.scalar_text().unwrap_or_default().into_owned(),
        position: name.position.clone(),
    };
    configuration.below(&["featureGates"]).into_iter().flat_map(Tree::fields).map(gate).collect()
}

/// What the test finds fault with in the flag. Values are never quoted: some are passwords.
fn faults(test: &FlagTest, flag: &Flag) -> Vec<String> {
    let is_meant = test.component.as_deref().is_none_or(|name| name == flag.component);
    if !is_meant || !test.flags.contains(&flag.name) {
        return Vec::new();
    }
    if test.values.is_empty() {
        return vec![format!("--{}", flag.name)];
    }
    // A gate may be written `kube:Name=true`.
    (flag.value.split(','))
        .filter_map(|entry| entry.split('=').next()?.rsplit(':').next())
        .map(str::trim)
        .filter(|value| test.values.iter().any(|removed| removed == value))
        .map(|value| match flag.name.as_str() {
            "feature-gates" => format!("the feature gate {value}"),
            name => format!("{value} in --{name}"),
        })
        .collect()
}

impl Judge<'_> {
    /// `are_kubeadms`: the flags are from the file that kubeadm keeps for the kubelet.
    pub(in crate::kube::preflight) fn removed_flags(
        &self,
        object: &str,
        flags: &[Flag],
        are_kubeadms: bool,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for &weighed in &self.rules {
            let Test::Flag(test) = &weighed.rule.test else { continue };
            for flag in flags.iter().filter(|_| !(are_kubeadms && test.kubeadm_removes)) {
                findings.extend(faults(test, flag).into_iter().map(|what| {
                    let message = format!("{what} {}", weighed.rule.removal());
                    let fix = format!("take it out, or {} will not start", flag.component);
                    let evidence = format!("{} is given {what}", flag.component);
                    weighed.finding(message, fix).about(object, evidence).at(&flag.position)
                }));
            }
        }
        findings
    }
}
