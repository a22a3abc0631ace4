//! Telling why an object that runs differs from what kubeadm would write.

use serde_json::Value;

use super::KUBELET;
use super::render::Defaults;
use super::tree::{self, Path, at, is_same};

/// kubeadm sets this on each node where systemd-resolved runs.
pub(super) const SYSTEMD_RESOLVER: &str = "/run/systemd/resolve/resolv.conf";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Changed by hand, where the cluster declares nothing. It is carried forward.
    Edit,
    /// The cluster's configuration declares something else than what runs.
    Collision,
    /// Changed by hand, and one of the user's patches replaces it.
    Patched,
    /// Declared for the kubelets or in a patch, and yet to arrive.
    Pending,
}

pub struct Difference {
    pub path: Path,
    pub cause: Cause,
}

pub struct Comparison {
    /// What kubeadm writes at the object's present version.
    base: Value,
    /// What runs, with kubeadm's value wherever the difference is no edit.
    edited: Value,
    pub differences: Vec<Difference>,
}

impl Comparison {
    /// Halfway through a hop, some objects are from the old kubeadm and some from the new. So each
    /// is compared with the version that it is nearest to. Nothing if no kubeadm writes it.
    pub fn new<'a>(
        key: &str,
        running: &Value,
        versions: impl Iterator<Item = &'a Defaults>,
    ) -> Option<Self> {
        let (defaults, base, paths) = versions
            .filter_map(|defaults| Some((defaults, defaults.patched.get(key)?)))
            .map(|(defaults, base)| (defaults, base, tree::differences(base, running)))
            .min_by_key(|(_, _, paths)| paths.len())?;
        let configured = defaults.configured.get(key).unwrap_or(base);
        let plain = defaults.plain.get(key).unwrap_or(configured);

        let (mut edited, mut differences) = (running.clone(), Vec::new());
        for path in paths {
            let [running, plain, configured, patched] =
                [running, plain, configured, base].map(|object| at(object, &path));
            let cause = Values { running, plain, configured, patched }.cause(key, &path);
            if cause != Some(Cause::Edit) {
                tree::put(&mut edited, &path, patched);
            }
            differences.extend(cause.map(|cause| Difference { path, cause }));
        }
        Some(Self { base: base.clone(), edited, differences })
    }

    /// What another kubeadm writes, with the edits.
    pub fn onto(&self, new: &Value) -> Value {
        tree::merge(&self.base, &self.edited, new)
    }

    pub fn paths(&self, cause: Cause) -> impl Iterator<Item = &Path> {
        self.differences.iter().filter(move |it| it.cause == cause).map(|it| &it.path)
    }

    /// Each once. Values are never named: some are passwords.
    pub fn names(&self, cause: Cause) -> Vec<String> {
        let mut names: Vec<_> = self.paths(cause).map(|path| name_of(path)).collect();
        names.dedup();
        names
    }
}

/// One setting, as it runs and as each of the [`Defaults`] has it.
struct Values<'a> {
    running: Option<&'a Value>,
    plain: Option<&'a Value>,
    configured: Option<&'a Value>,
    patched: Option<&'a Value>,
}

impl Values<'_> {
    /// Nothing where the difference is kubeadm's own doing.
    fn cause(&self, key: &str, path: &[String]) -> Option<Cause> {
        let Self { running, plain, configured, patched } = *self;
        let name = path.last().map_or("", String::as_str);
        if !is_same(configured, patched) {
            let is_untouched = is_same(running, configured);
            return Some(if is_untouched { Cause::Pending } else { Cause::Patched });
        }
        match name {
            // Only a member's first start reads these.
            "--initial-cluster" | "--initial-cluster-state" => None,
            "image" => (repository(running) != repository(patched)).then_some(Cause::Collision),
            "containerRuntimeEndpoint" if running.is_none() => None,
            "resolvConf"
                if patched.is_none() && running.is_some_and(|it| it == SYSTEMD_RESOLVER) =>
            {
                None
            }
            // The ConfigMap has it from the first node, and other nodes may differ.
            "resolvConf" if running.is_some() => Some(Cause::Edit),
            _ if is_same(plain, configured) => {
                (running.is_some() || !is_unset(patched)).then_some(Cause::Edit)
            }
            // Editing the ConfigMap and upgrading is kubeadm's way to give every kubelet a setting.
            _ if key == KUBELET && is_unset(running) && is_same(running, plain) => {
                Some(Cause::Pending)
            }
            _ => Some(Cause::Collision),
        }
    }
}

/// kubeadm spells some settings out as zero.
fn is_unset(value: Option<&Value>) -> bool {
    value.is_none_or(|value| value == 0 || value == "0")
}

fn repository(image: Option<&Value>) -> Option<&str> {
    let name = image?.as_str()?.split('@').next()?;
    Some(name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(name, _)| name))
}

/// As people speak of a setting: `--audit-log-path`, `variable HTTPS_PROXY`, `resources`.
pub fn name_of(path: &[String]) -> String {
    let path: Vec<_> = path.iter().map(String::as_str).collect();
    let (in_spec, is_spec) = match path.as_slice() {
        ["spec", "template", "spec", rest @ ..] | ["spec" | "data", rest @ ..] => (rest, true),
        all => (all, false),
    };
    match in_spec {
        ["containers", _, "command", flag] => (*flag).to_owned(),
        ["containers", _, "env", name, ..] => format!("variable {name}"),
        ["containers", _, "volumeMounts", folder, ..] => format!("mount {folder}"),
        ["containers" | "initContainers", name] => format!("container {name}"),
        ["volumes", name, ..] => format!("volume {name}"),
        ["template", rest @ ..] => rest.join("."),
        ["containers", _, field, ..] | [field, ..] if is_spec => (*field).to_owned(),
        all => all.join("."),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kubelet_keeps_what_it_runs_with() {
        let cause = |name: &str, running: Option<&str>, plain: Option<&str>, configured: &str| {
            let (running, plain) = (running.map(|it| json!(it)), plain.map(|it| json!(it)));
            let configured = Some(&json!(configured));
            Values {
                running: running.as_ref(),
                plain: plain.as_ref(),
                configured,
                patched: configured,
            }
            .cause(KUBELET, &[name.to_owned()])
        };
        let systemd = Some("systemd");
        assert_eq!(cause("cgroupDriver", systemd, systemd, "cgroupfs"), Some(Cause::Collision));
        assert_eq!(cause("cgroupDriver", Some("cgroupfs"), systemd, "systemd"), Some(Cause::Edit));
        assert_eq!(cause("cpuManagerPolicy", None, None, "static"), Some(Cause::Pending));
        let resolver = Some(SYSTEMD_RESOLVER);
        assert_eq!(cause("resolvConf", resolver, None, "/etc/resolv.conf"), Some(Cause::Edit));
    }
}
