//! Which files kubeadm takes for patches. It skips the others, and goes on.

use std::path::Path;

use super::{KUBELET, STATIC_PODS};
use crate::Version;

/// The targets besides the static pods, each with the first minor version that knows it.
const LATER_TARGETS: [(&str, u32); 3] =
    [(KUBELET, 25), ("corednsdeployment", 31), ("kubeproxydaemonset", 37)];
/// The endings of notes, and of copies that were put aside.
const PUT_ASIDE: &str = "md rst bak backup bk old orig rej save swp swo tmp disabled off example \
                         sample dpkg-old dpkg-dist rpmsave rpmnew";
/// What the name of a patch has in it, even if its target is misspelt.
const HINTS: [&str; 9] =
    ["kubelet", "api", "controller", "scheduler", "etcd", "dns", "proxy", "patch", "+"];

/// Why kubeadm would skip a file.
pub struct Skipped {
    pub cause: String,
    /// Its name leaves little doubt that it is a patch.
    pub is_surely_meant: bool,
}

pub(super) fn has_patch_ending(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "json" || ending == "yaml")
}

impl Skipped {
    /// None for a patch that this kubeadm reads, and for a file that nobody would take for one.
    pub fn find(path: &Path, is_empty: bool, kubeadm: Version) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let lower = name.to_lowercase();
        let ending = lower.rsplit_once('.').map_or("", |(_, ending)| ending);
        let is_data = ["json", "yaml", "yml"].contains(&ending);
        // As in etcd.yaml.2025-01-01. A template, or what an editor saved as text, is no copy.
        let names_format = [".json", ".yaml", ".yml"].iter().any(|it| lower.contains(it));
        let is_copy = names_format && !(is_data || ["j2", "txt"].contains(&ending));
        let is_put_aside = PUT_ASIDE.split(' ').any(|it| it == ending)
            || is_copy
            || name.starts_with(['.', '#'])
            || name.ends_with('~');
        let later = LATER_TARGETS.iter().filter(|(_, minor)| kubeadm.minor >= *minor);
        let targets: Vec<_> = STATIC_PODS.into_iter().chain(later.map(|(it, _)| *it)).collect();
        let has_target = targets.iter().any(|target| name.starts_with(target));
        if is_put_aside || !(has_target || is_data) {
            return None;
        }
        let mut causes = Vec::new();
        if !has_target {
            causes.push(format!("its name must begin with one of {}", targets.join(", ")));
        }
        if !has_patch_ending(path) {
            causes.push("its name must end in .yaml or .json".to_owned());
        }
        if causes.is_empty() {
            return is_empty.then(|| Self { cause: "it is empty".into(), is_surely_meant: false });
        }
        let is_surely_meant =
            (names_format || lower.contains('+')) && HINTS.iter().any(|hint| lower.contains(hint));
        Some(Self { cause: causes.join(", and "), is_surely_meant })
    }
}
