//! Putting a node's kubelet set-up to a release's kubelet, in a sandbox.
//!
//! A [`SetUp`] is what the node has. A [`Trial`] starts a kubelet with it, as far as one gets
//! without touching anything, and gives a [`Verdict`].

mod launch;
mod set_up;
mod verdict;

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};

pub use set_up::SetUp;
pub use verdict::Verdict;

use super::{Halt, Mount, Program, Root, Sandbox};
use crate::kubelet::CONFIGURATION;
use crate::{FURTHER_FOLDERS, Version};
use launch::Launch;
use verdict::{Attempt, Reach};

/// A kubelet ends within seconds, unless it waits for the network.
const PATIENCE: Duration = Duration::from_mins(1);
const PROGRAM: &str = "/run/refit-kubelet";
const DEFAULT_SOCKET: &str = "/run/containerd/containerd.sock";

pub struct Trial<'a> {
    pub sandbox: &'a Sandbox<'a>,
    /// The release's kubelet, on the node.
    pub program: &'a str,
    pub version: Version,
    /// What takes the place of the file that `--config` names.
    pub configuration: Option<&'a Value>,
    /// The flags that kubeadm has taken out of its file by this release.
    pub retired_flags: &'a [&'a str],
}

impl Trial<'_> {
    pub fn run(&self, set_up: &SetUp) -> Result<Verdict, Halt> {
        let launch = set_up.launch.without_kubeadms(self.retired_flags);
        let attempt = || self.attempt(&launch, self.configuration, &set_up.description);
        let first = attempt()?;
        if first.reach() == Reach::Started || !first.has_ended {
            return Ok(first.verdict(Reach::Nowhere));
        }
        let bare = self.bare()?.reach();
        if bare == Reach::Nowhere {
            // A program that cannot even say its version does not fit the node, or is damaged.
            let asked =
                self.attempt(&Launch::with_arguments(vec!["--version".into()]), None, "")?;
            if !asked.log.contains(&self.version.tag()) {
                return Ok(Verdict::Refused(asked.words()));
            }
        }
        match first.verdict(bare) {
            // A busy node may have made the runtime late, so a refusal must repeat itself.
            Verdict::Refused(_) if first.reach() == Reach::Validated => {
                Ok(attempt()?.verdict(bare))
            }
            verdict => Ok(verdict),
        }
    }

    /// With only what a kubelet needs to start on any machine, and with no cluster.
    fn bare(&self) -> Result<Attempt, Halt> {
        let mut arguments = vec![format!("--config={CONFIGURATION}")];
        if self.version.minor < 27 {
            arguments.push("--container-runtime=remote".to_owned());
            arguments.push(format!("--container-runtime-endpoint=unix://{DEFAULT_SOCKET}"));
        }
        let configuration = json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"webhook": {"enabled": false}},
            "authorization": {"mode": "AlwaysAllow"},
            "failSwapOn": false,
            "failCgroupV1": false,
        });
        self.attempt(&Launch::with_arguments(arguments), Some(&configuration), "")
    }

    /// `settings` is the text of the files that may name the runtime's socket.
    fn attempt(
        &self,
        launch: &Launch,
        configuration: Option<&Value>,
        settings: &str,
    ) -> Result<Attempt, Halt> {
        let written = configuration.map(Value::to_string);
        let texts = launch.arguments.iter().chain(&written).map(String::as_str);
        let sockets = sockets_in(texts.chain([settings]));

        let mut mounts = vec![show(self.program, PROGRAM)];
        mounts.extend(mounts_for(launch));
        let at = launch.value_of("--config").unwrap_or(CONFIGURATION).to_owned();
        mounts.extend(written.map(|text| Mount::File { at, content: text.into_bytes() }));
        let start = ["sh", "-c", include_str!("start.sh"), "sh", &sockets, PROGRAM];
        let mut env = vec![("PATH".to_owned(), FURTHER_FOLDERS.to_owned())];
        env.extend(launch.environment.clone());
        let running = self.sandbox.start(&Program {
            name: "kubelet",
            root: Root::Node,
            mounts,
            argv: start.map(String::from).into_iter().chain(launch.arguments.clone()).collect(),
            env,
            user: None,
        })?;
        let has_ended = running.wait(PATIENCE)?.is_some();
        if !has_ended {
            running.stop()?;
        }
        Ok(Attempt { log: running.log()?, has_ended })
    }
}

fn show(from: &str, at: &str) -> Mount {
    Mount::Node { from: from.to_owned(), at: at.to_owned(), is_read_only: false }
}

fn mounts_for(launch: &Launch) -> Vec<Mount> {
    const READ: [&str; 5] = [
        "--config",
        "--config-dir",
        "--kubeconfig",
        "--image-credential-provider-config",
        "--image-credential-provider-bin-dir",
    ];
    // A sandbox has these folders empty.
    let is_hidden =
        |path: &&str| ["/run/", "/var/run/", "/tmp/"].iter().any(|it| path.starts_with(it));
    let hidden = READ.iter().filter_map(|flag| launch.value_of(flag)).filter(is_hidden);
    // With --exit-on-lock-contention, the real kubelet exits when anyone opens its lock file.
    let lock = launch.value_of("--lock-file");
    let lock = lock.map(|path| Mount::File { at: path.to_owned(), content: Vec::new() });
    hidden.map(|path| show(path, path)).chain(lock).collect()
}

/// Every path at which the kubelet may look for its runtime, with spaces between them.
fn sockets_in<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    static SOCKET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"unix://(/[\w./-]+)|(/[\w./-]+\.sock)\b").expect("the pattern is valid")
    });
    let found = texts.flat_map(|text| SOCKET.captures_iter(text));
    let paths = found.filter_map(|found| Some(found.get(1).or_else(|| found.get(2))?.as_str()));
    let paths: BTreeSet<_> = paths.chain([DEFAULT_SOCKET]).collect();
    Vec::from_iter(paths).join(" ")
}
