//! The flags and feature gates that a component is given, wherever they are written.

use std::sync::Arc;

use refit_value::source::{Position, Source};
use refit_value::yaml::Node;

use crate::flags;
use crate::preflight::object::{Object, Origin, Tree};

pub const COMPONENTS: [&str; 6] = [
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "etcd",
    "kubelet",
    "kube-proxy",
];
/// Not a component, but it has feature gates of its own.
pub const KUBEADM: &str = "kubeadm";

pub struct Flag {
    pub(super) component: &'static str,
    pub(super) name: String,
    pub(super) value: String,
    pub(super) position: Position,
    pub(super) home: Home,
}

/// Where a flag is set, which decides whether the upgrade affects it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    /// A static pod that kubeadm writes.
    KubeadmPod,
    /// A workload whose image its owner chose. The upgrade does not change that image.
    Pinned,
    Other,
}

impl Flag {
    /// The flags in a unit file, an environment file or a patch.
    pub fn all_in_file(component: &'static str, source: &Arc<Source>) -> Vec<Self> {
        (source.text().lines().zip(1..))
            .filter(|(line, _)| !flags::is_comment(line))
            .flat_map(|(line, number)| Self::all_in_text(component, line, &source.at(number, 1)))
            .collect()
    }

    fn all_in_text(component: &'static str, text: &str, position: &Position) -> Vec<Self> {
        let flag = |(name, value): (&str, &str)| Self {
            component,
            name: name["--".len()..].replace('_', "-"),
            value: value.to_owned(),
            position: position.clone(),
            home: Home::Other,
        };
        flags::find_all(text).map(flag).collect()
    }

    pub(super) fn all_of(object: &Object<'_>) -> Vec<Self> {
        let extra = |component, keys: &[&str]| extra_args(component, object.tree.below(keys));
        let is_etcd_pinned = || {
            object.tree.text_below(&["etcd", "local", "imageTag"]).is_some_and(|it| !it.is_empty())
        };
        match object.kind.as_str() {
            "ClusterConfiguration" => [
                extra("kube-apiserver", &["apiServer", "extraArgs"]),
                extra("kube-controller-manager", &["controllerManager", "extraArgs"]),
                extra("kube-scheduler", &["scheduler", "extraArgs"]),
                housed(
                    extra("etcd", &["etcd", "local", "extraArgs"]),
                    if is_etcd_pinned() { Home::Pinned } else { Home::Other },
                ),
                feature_gates(KUBEADM, object.tree),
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
                .flat_map(|container| of_container(object, container))
                .collect(),
        }
    }
}

fn housed(flags: Vec<Flag>, home: Home) -> Vec<Flag> {
    flags.into_iter().map(|flag| Flag { home, ..flag }).collect()
}

fn home_of(object: &Object<'_>, component: &str) -> Home {
    let tier = object.tree.text_below(&["metadata", "labels", "tier"]);
    let is_pod = object.kind == "Pod";
    if is_pod && tier.as_deref() == Some("control-plane") {
        return Home::KubeadmPod;
    }
    let is_pinned = match component {
        "kube-proxy" => false,
        // An etcd is an application's own, unless it is a Pod named `etcd` or a nameless patch.
        "etcd" => !is_pod || !matches!(&*object.name(), "" | "etcd"),
        // A second scheduler, or a control plane that the cluster hosts.
        _ => object.origin != Origin::Saved && object.tree.below(&["spec", "nodeName"]).is_none(),
    };
    if is_pinned { Home::Pinned } else { Home::Other }
}

fn of_container(object: &Object<'_>, container: &Node) -> Vec<Flag> {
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
    housed(flags, home_of(object, component))
}

/// A map up to kubeadm's v1beta3, and a list of names and values from v1beta4.
fn extra_args(component: &'static str, args: Option<&Node>) -> Vec<Flag> {
    let Some(args) = args else { return Vec::new() };
    let mapped = args.fields().iter().map(|(name, value)| (name, Some(value)));
    let listed = (args.elements().iter())
        .filter_map(|arg| Some((arg.below(&["name"])?, arg.below(&["value"]))));
    let flag = |(name, value): (&Node, Option<&Node>)| Flag {
        component,
        name: name.scalar_text().unwrap_or_default().replace('_', "-"),
        value: value.and_then(Tree::scalar_text).unwrap_or_default().into_owned(),
        position: name.position.clone(),
        home: Home::Other,
    };
    mapped.chain(listed).map(flag).collect()
}

fn feature_gates(component: &'static str, configuration: &Node) -> Vec<Flag> {
    let gate = |(name, setting): &(Node, Node)| Flag {
        component,
        name: "feature-gates".to_owned(),
        value: [name, setting].map(|it| it.scalar_text().unwrap_or_default()).join("="),
        position: name.position.clone(),
        home: Home::Other,
    };
    configuration.below(&["featureGates"]).into_iter().flat_map(Tree::fields).map(gate).collect()
}
