//! The packages that patching leaves alone.

use std::collections::BTreeSet;

use glob::Pattern;
use refit_module::Failure;

/// Upstream's names, then those of Debian, Fedora and openSUSE.
const KUBERNETES: &str = "kubeadm kubelet kubectl kubernetes kubernetes1* kubernetes-client \
                          kubernetes-kubeadm kubernetes-kubelet kubernetes-node";
const RUNTIME: &str = "containerd* cri-o* cri-dockerd runc crun conmon docker docker.io \
                       docker-ce* moby-*";

pub struct Spared(Vec<Pattern>);

impl Spared {
    pub fn new(updates_runtime: bool, more: &[String]) -> Result<Self, Failure> {
        let runtime = if updates_runtime { "" } else { RUNTIME };
        (KUBERNETES.split_whitespace().chain(runtime.split_whitespace()))
            .chain(more.iter().map(|text| text.trim()))
            .map(pattern)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// apt, dnf and zypper all read `*` and `?` alike.
    pub fn patterns(&self) -> Vec<&str> {
        self.0.iter().map(Pattern::as_str).collect()
    }

    /// The node's own settings could overrule ours, so the manager's plan is checked too.
    pub fn confirm(&self, packages: &BTreeSet<String>) -> Result<(), Failure> {
        let is_spared = |name: &&str| self.0.iter().any(|pattern| pattern.matches(name));
        let touched: Vec<_> = packages.iter().map(String::as_str).filter(is_spared).collect();
        if touched.is_empty() {
            return Ok(());
        }
        Err(Failure::new(format!(
            "the package manager would change {}, which must be left alone; nothing was installed",
            touched.join(", ")
        )))
    }
}

fn pattern(text: &str) -> Result<Pattern, Failure> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._*?".contains(c));
    (Pattern::new(text).ok())
        .filter(|_| is_plain && !text.is_empty() && !text.starts_with('-'))
        .ok_or_else(|| {
            Failure::new(format!("cannot exclude {text:?}: give a package's name, with `*` or `?`"))
        })
}
