//! CoreDNS and kube-proxy: their new version, with the site's edits.
//!
//! kubeadm would replace both whole, and install one that is absent. So it is told to skip them,
//! and what it changes from one version to the next is merged into the objects that run.

use std::time::Duration;

use serde_json::Value;

use super::compare::{Cause, Comparison, name_of};
use super::render::Objects;
use super::tree::{self, at, keyed, unkeyed};
use super::{Note, rollout};
use crate::{Api, KubeError, Refusal, Version};

/// What the API server fills in. They are merged like any other value, but are nobody's edits.
const SERVER_DEFAULTS: [(&str, &str); 20] = [
    ("apiVersion", "v1"),
    ("defaultMode", "420"),
    ("dnsPolicy", "ClusterFirst"),
    ("failureThreshold", "3"),
    ("maxSurge", "0"),
    ("maxSurge", "25%"),
    ("maxUnavailable", "1"),
    ("periodSeconds", "10"),
    ("progressDeadlineSeconds", "600"),
    ("resources", "{}"),
    ("restartPolicy", "Always"),
    ("revisionHistoryLimit", "10"),
    ("schedulerName", "default-scheduler"),
    ("securityContext", "{}"),
    ("successThreshold", "1"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", "/dev/termination-log"),
    ("terminationMessagePolicy", "File"),
    ("timeoutSeconds", "1"),
    ("type", ""),
];

#[derive(Clone, Copy)]
pub struct Addon {
    /// As in kubeadm's phases.
    pub name: &'static str,
    /// Its part of the ClusterConfiguration.
    section: &'static str,
    workload: &'static str,
}

const ALL: [Addon; 2] = [
    Addon {
        name: "coredns",
        section: "dns",
        workload: "/apis/apps/v1/namespaces/kube-system/deployments/coredns",
    },
    Addon {
        name: "kube-proxy",
        section: "proxy",
        workload: "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy",
    },
];

/// How an add-on runs, as against what kubeadm would install.
#[derive(Default)]
pub struct Edits {
    pub kept: Vec<String>,
    pub collisions: Vec<String>,
}

impl Addon {
    /// Those that the cluster's configuration does not turn off.
    pub fn enabled(cluster: &Value) -> impl Iterator<Item = Self> {
        ALL.into_iter().filter(|addon| cluster[addon.section]["disabled"] != true)
    }

    /// Older ones cannot print an add-on as it is configured.
    pub fn are_printed_by(kubeadm: Version) -> bool {
        kubeadm.minor >= 32
    }

    /// `kubeadm upgrade` has had phases for the add-ons since 1.32.
    pub fn can_be_skipped_by(kubeadm: Version) -> bool {
        kubeadm.minor >= 32
    }

    pub fn is_installed(self, api: Api<'_>) -> Result<bool, KubeError> {
        Ok(api.get::<Value>(self.workload)?.is_some())
    }

    /// The add-on's name and the object's path in the API.
    pub(super) fn key(self, path: &str) -> String {
        format!("{} {path}", self.name)
    }

    pub(super) fn objects_in(self, printed: &str) -> Result<Objects, KubeError> {
        let what = format!("kubeadm's manifest of {}", self.name);
        // With patches, kubeadm tells of them first, and joins the first marker to the next line.
        let lines = printed.split_inclusive('\n').filter(|line| !line.starts_with("[patches] "));
        let manifests = lines.collect::<String>().replace("---apiVersion:", "---\napiVersion:");
        let documents = refit_value::yaml::load_all_data(&manifests)
            .map_err(|error| KubeError::unreadable(&what, error.message))?;
        let mut objects = Objects::new();
        for document in documents {
            let object = serde_json::to_value(document)
                .map_err(|error| KubeError::unreadable(&what, error))?;
            objects.extend(path_of(&object).map(|path| (self.key(&path), keyed(&object))));
        }
        Ok(objects)
    }

    /// The paths and objects of one kubeadm in the note. The workload comes last, so that its new
    /// pods find their permissions and configuration.
    fn objects(self, note: &Note, version: Version) -> Vec<(&str, &Value)> {
        let all = note.defaults.get(&version).into_iter().flat_map(|it| &it.patched);
        let mut objects: Vec<_> = all
            .filter_map(|(key, object)| Some((key.strip_prefix(&self.key(""))?, object)))
            .collect();
        objects.sort_by_key(|(path, _)| *path == self.workload);
        objects
    }

    fn compare(self, path: &str, running: &Value, note: &Note) -> Option<Comparison> {
        Comparison::new(&self.key(path), running, note.defaults.values())
    }

    pub fn edits(self, api: Api<'_>, note: &Note, version: Version) -> Result<Edits, KubeError> {
        let mut edits = Edits::default();
        for (path, _) in self.objects(note, version) {
            if path != self.workload && !path.contains("/configmaps/") {
                continue;
            }
            let Some(running) = api.get::<Value>(path)?.as_ref().map(keyed) else { continue };
            let Some(comparison) = self.compare(path, &running, note) else { continue };
            let by_hand = comparison.paths(Cause::Edit).filter(|it| is_by_hand(it, &running));
            edits.kept.extend(by_hand.map(|path| name_of(path)));
            edits.collisions.extend(comparison.names(Cause::Collision));
        }
        edits.kept.sort();
        edits.kept.dedup();
        Ok(edits)
    }

    /// Takes the add-on to a version that is in the note. Tells whether anything was written.
    pub fn upgrade(
        self,
        api: Api<'_>,
        note: &Note,
        version: Version,
        timeout: Duration,
    ) -> Result<bool, KubeError> {
        let mut is_changed = false;
        for (path, new) in self.objects(note, version) {
            is_changed |= loop {
                match self.update(api, path, new, note) {
                    Err(error) if error.refusal() == Some(Refusal::Conflict) => {
                        api.observer.sleep(Duration::from_millis(200))?;
                    }
                    other => break other?,
                }
            };
        }
        rollout::finish(api, self.workload, timeout)?;
        Ok(is_changed)
    }

    fn update(self, api: Api<'_>, path: &str, new: &Value, note: &Note) -> Result<bool, KubeError> {
        let Some(running) = api.get::<Value>(path)?.as_ref().map(keyed) else {
            // An object that every kubeadm writes was removed on purpose.
            let has = |objects: &Objects, path: &str| objects.contains_key(&self.key(path));
            let mut versions = note.defaults.values().map(|defaults| &defaults.patched);
            let is_new = versions.any(|it| has(it, self.workload) && !has(it, path));
            if let Some((collection, _)) = path.rsplit_once('/').filter(|_| is_new) {
                api.create(collection, &unkeyed(new))?;
            }
            return Ok(is_new);
        };
        let Some(comparison) = self.compare(path, &running, note) else { return Ok(false) };
        let mut merged = comparison.onto(new);
        self.keep_newer_image(&running, &mut merged);
        if tree::differences(&running, &merged).is_empty() {
            return Ok(false);
        }
        let mut object = unkeyed(&merged);
        rollout::begin(&mut object);
        api.replace(path, &object).map(|()| true)
    }

    fn keep_newer_image(self, running: &Value, merged: &mut Value) {
        let path = ["spec", "template", "spec", "containers", self.name, "image"].map(String::from);
        let version = |object: &Value| Version::of_image(at(object, &path)?.as_str()?);
        if version(running) > version(merged) && version(merged).is_some() {
            tree::put(merged, &path, at(running, &path));
        }
    }
}

fn path_of(object: &Value) -> Option<String> {
    let (version, metadata) = (object["apiVersion"].as_str()?, &object["metadata"]);
    let root = if version.contains('/') { "apis" } else { "api" };
    let namespace = metadata["namespace"].as_str().map(|name| format!("/namespaces/{name}"));
    let (kind, name) = (object["kind"].as_str()?.to_lowercase(), metadata["name"].as_str()?);
    Some(format!("/{root}/{version}{}/{kind}s/{name}", namespace.unwrap_or_default()))
}

fn is_by_hand(path: &[String], running: &Value) -> bool {
    let (Some(first), Some(last)) = (path.first(), path.last()) else { return false };
    let is_default = match at(running, path) {
        Some(value) => SERVER_DEFAULTS.contains(&(last.as_str(), tree::text(value).as_str())),
        None => last == "readOnly",
    };
    // kube-proxy's config.conf is where its settings are declared.
    let is_elsewhere = last == "config.conf" || last == "serviceAccount";
    (first == "spec" || first == "data") && !is_default && !is_elsewhere
}
