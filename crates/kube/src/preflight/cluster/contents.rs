//! Lists the kinds that some rule is about, each once, and has their objects judged.

use std::collections::BTreeSet;

use refit_value::source::Source;
use refit_value::yaml::Node;
use serde::Deserialize;
use serde_json::Value;

use super::catalogue::{Catalogue, Resource};
use super::drains::Tenants;
use super::or_unchecked;
use crate::objects::Pod;
use crate::preflight::grants::{self, PolicyGrants};
use crate::preflight::judge::CONFIGURATIONS;
use crate::preflight::object::{Object, Origin, group_of};
use crate::preflight::rules::{KindName, Rule, Test};
use crate::preflight::{Finding, Judge};
use crate::{Api, KubeError};

const PAGE: &str = "limit=500";
const LIVE_PODS: &str =
    "limit=500&fieldSelector=status.phase%21%3DSucceeded,status.phase%21%3DFailed";
/// A record may be 1 MiB.
const HELM_RECORDS: &str = "limit=20&labelSelector=owner%3Dhelm,status%3Ddeployed";
const WORKLOADS: [(&str, &str); 4] =
    [("Deployment", "apps"), ("StatefulSet", "apps"), ("DaemonSet", "apps"), ("CronJob", "batch")];
/// Controllers make these by the thousand, and what a controller uses shows in the metric.
const NOT_SEARCHED_FOR_APIS: [&str; 5] =
    ["ControllerRevision", "EndpointSlice", "Event", "Lease", "ReplicaSet"];

/// One pass over the pods serves both the rules and the forecast of the drains.
pub fn pods(
    api: Api<'_>,
    judge: &Judge<'_>,
    tenants: &mut Tenants<'_>,
) -> Result<Vec<Finding>, KubeError> {
    let (resource, mut findings) = (Resource::new("v1", "pods", "Pod"), Vec::new());
    resource.for_each(api, LIVE_PODS, |item| {
        let pod = Pod::deserialize(&item).map_err(|error| KubeError::unreadable("a pod", error))?;
        let is_drained = tenants.note(&pod, &item)?;
        if !is_judged_elsewhere(&pod) {
            findings.extend(inspect(judge, &resource, item, is_drained)?);
        }
        Ok(())
    })?;
    Ok(findings)
}

/// Through its workload, or through its manifest on the node.
fn is_judged_elsewhere(pod: &Pod) -> bool {
    pod.metadata.controller().is_some_and(|owner| match owner.kind.as_str() {
        "StatefulSet" | "DaemonSet" => true,
        "Node" => pod.metadata.labels.get("tier").is_some_and(|tier| tier == "control-plane"),
        "ReplicaSet" => pod.metadata.labels.contains_key("pod-template-hash"),
        _ => false,
    })
}

pub fn others(
    api: Api<'_>,
    judge: &Judge<'_>,
    catalogue: &mut Catalogue<'_>,
    tenants: &Tenants<'_>,
    moves_apis: bool,
) -> Result<Vec<Finding>, KubeError> {
    let (mut wanted, mut findings) = (BTreeSet::new(), Vec::from_iter(judge.unknown_target()));
    for (kind, group) in WORKLOADS {
        wanted.extend(catalogue.find(kind, Some(group))?);
    }
    for weighed in &judge.rules {
        let rule = weighed.rule;
        if !matches!(rule.test, Test::Api(_)) || (moves_apis && !rule.is_past(judge.span)) {
            let added = add_subjects(rule, catalogue, &mut wanted).map(|()| Vec::new());
            findings.extend(or_unchecked(&format!("Rule {}", rule.name), added)?);
        }
    }
    wanted.remove(&Resource::new("v1", "pods", "Pod"));

    let helm =
        [Resource::new("v1", "secrets", "Secret"), Resource::new("v1", "configmaps", "ConfigMap")];
    let helm = helm.iter().filter(|resource| moves_apis && !wanted.contains(*resource));
    let listings = wanted.iter().map(|it| (it, PAGE)).chain(helm.map(|it| (it, HELM_RECORDS)));
    for (resource, query) in listings {
        let listed = resource.for_each(api, query, |item| {
            if tenants.is_unmanaged(&resource.kind, &item) {
                return Ok(());
            }
            let is_drained = tenants.has_pod_of(&item);
            findings.extend(inspect(judge, resource, item, is_drained)?);
            Ok(())
        });
        findings.extend(or_unchecked(&resource.name, listed.map(|()| Vec::new()))?);
    }
    Ok(findings)
}

fn add_subjects(
    rule: &Rule,
    catalogue: &mut Catalogue<'_>,
    wanted: &mut BTreeSet<Resource>,
) -> Result<(), KubeError> {
    match &rule.test {
        Test::Api(test) => {
            // A kind may have moved to another group, where the same objects are listed.
            let home = test.replacement.as_deref().map(group_of);
            let is_meant = |it: &&Resource| {
                (test.kinds.is_empty() || test.kinds.contains(&it.kind))
                    && !NOT_SEARCHED_FOR_APIS.contains(&it.kind.as_str())
            };
            let mut kinds = BTreeSet::new();
            for group in home.into_iter().chain([group_of(&test.version)]) {
                let meant = catalogue.of_group(group)?.iter().filter(is_meant);
                wanted.extend(meant.filter(|it| kinds.insert(it.kind.clone())).cloned());
            }
        }
        Test::Object(test) => {
            for name in &test.kinds {
                if let KindName::One { kind, group } = name {
                    wanted.extend(catalogue.find(kind, group.as_deref())?);
                }
            }
        }
        Test::Runtime(_) => wanted.extend([Resource::new("v1", "nodes", "Node")]),
        Test::Flag(_) => {}
    }
    Ok(())
}

/// What kubeadm makes the components' flags and files from.
pub fn configurations(api: Api<'_>, judge: &Judge<'_>) -> Result<Vec<Finding>, KubeError> {
    let (resource, mut findings) = (Resource::new("v1", "configmaps", "ConfigMap"), Vec::new());
    for (name, _) in CONFIGURATIONS {
        if let Some(item) = api.get(&format!("/api/v1/namespaces/kube-system/configmaps/{name}"))? {
            findings.extend(inspect(judge, &resource, item, false)?);
        }
    }
    Ok(findings)
}

fn inspect(
    judge: &Judge<'_>,
    resource: &Resource,
    item: Value,
    is_drained: bool,
) -> Result<Vec<Finding>, KubeError> {
    with_object(resource, item, is_drained, |object| judge.inspect(object))
}

/// The bindings are listed only if some role names a PodSecurityPolicy.
pub fn policy_grants(api: Api<'_>) -> Result<Vec<Finding>, KubeError> {
    let list = |kinds: [&str; 2], found: &mut PolicyGrants| {
        kinds.into_iter().try_for_each(|kind| {
            let (version, name) = (format!("{}/v1", grants::GROUP), kind.to_lowercase() + "s");
            let resource = Resource::new(&version, &name, kind);
            resource.for_each(api, PAGE, |item| {
                with_object(&resource, item, false, |object| found.note(object))
            })
        })
    };
    let mut found = PolicyGrants::default();
    list(grants::ROLES, &mut found)?;
    if found.has_roles() {
        list(grants::BINDINGS, &mut found)?;
    }
    Ok(found.findings())
}

fn with_object<T>(
    resource: &Resource,
    item: Value,
    is_drained: bool,
    visit: impl FnOnce(&Object<'_>) -> T,
) -> Result<T, KubeError> {
    let value: refit_value::Value = serde_json::from_value(item)
        .map_err(|_| KubeError::unreadable(&resource.name, "an item is not JSON"))?;
    let tree = Node::from_value(&value, &Source::new("", "").at(1, 1));
    let (api_version, kind) = (resource.api_version.clone(), resource.kind.clone());
    let origin = Origin::Cluster { is_drained };
    Ok(visit(&Object { tree: &tree, api_version, kind, origin }))
}
