//! All that decides whether a kubelet starts on a node, so that nodes that are alike share a trial.

use std::net::IpAddr;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::launch::Launch;
use crate::edits::{KUBELET, Patches};
use crate::program::output;
use crate::{KubeError, Member};

/// The flags whose files or folders hold settings.
const SETTINGS: [&str; 3] = ["--config", "--config-dir", "--image-credential-provider-config"];
const PROVIDERS: &str = "--image-credential-provider-bin-dir";

/// Prints what matters of the machine, the names in the folder `$0`, and the files in `$@`.
const DESCRIBE: &str = r#"
    uname -mr; nproc --all; stat -fc %T /sys/fs/cgroup; grep -c . /proc/swaps
    kubeadm version -o short; containerd --version
    ls "$0"
    for place; do find -L "$place" -type f | sort; done | while read -r file; do echo "$file"; cat "$file"; done
    true"#;

pub struct SetUp {
    pub(super) launch: Launch,
    /// What [`DESCRIBE`] printed.
    pub(super) description: String,
}

impl SetUp {
    /// Nothing if the kubelet's command line cannot be told.
    pub fn on(member: &Member) -> Result<Option<Self>, KubeError> {
        let Some(launch) = Launch::on(&member.machine)? else { return Ok(None) };
        let mut argv = vec!["sh", "-c", DESCRIBE, launch.value_of(PROVIDERS).unwrap_or_default()];
        argv.extend(SETTINGS.iter().filter_map(|flag| launch.value_of(flag)));
        let description = output(&*member.machine.host, &argv)?;
        Ok(Some(Self { launch, description }))
    }

    /// Kubespray's kubelet, for one, reads a file of its own, which the upgrade leaves as it is.
    pub fn reads_kubeadms_file(&self) -> bool {
        self.launch.value_of("--config") == Some(crate::kubelet::CONFIGURATION)
    }

    /// Where the kubelet keeps its state, if a flag says.
    pub fn root_folder(&self) -> Option<&str> {
        self.launch.value_of("--root-dir")
    }

    /// The same text for all nodes that differ only in their names and addresses. It holds the
    /// content of their files, so it is not for showing.
    pub fn likeness(&self, member: &Member, patches: &Patches) -> Result<String, KubeError> {
        let mut parts = self.launch.arguments.clone();
        parts.extend(self.launch.environment.iter().map(|(name, value)| format!("{name}={value}")));
        parts.push(self.description.clone());
        parts.extend(patches.of(KUBELET).map(|patch| patch.text().to_owned()));
        let hostname = member.machine.host.session()?.uname.node.clone();
        Ok(anonymous(&parts.join("\n"), &[&member.node, &hostname]))
    }
}

/// An address keeps its family, since the kubelet judges that.
fn anonymous(text: &str, names: &[&str]) -> String {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:--)?(provider-id|providerID)[=:] ?\S*|[\w.:-]+")
            .expect("the pattern is valid")
    });
    let replace = |found: &Captures<'_>| {
        let word = found.get(1).map_or(&found[0], |setting| setting.as_str());
        let after_name = |name: &&str| {
            word.strip_prefix(*name).filter(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        match (word.parse(), names.iter().find_map(after_name)) {
            (Ok(IpAddr::V4(_)), _) => "<IPv4>".to_owned(),
            (Ok(IpAddr::V6(_)), _) => "<IPv6>".to_owned(),
            (_, Some(rest)) => format!("<name>{rest}"),
            _ => word.to_owned(),
        }
    };
    WORD.replace_all(text, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_addresses_are_no_difference() {
        let node = |name: &str, address: &str, pods: u32| {
            let text = format!(
                "--hostname-override={name}\n--node-ip={address}\n--provider-id=aws:///z/i-{name}0\n\
                 tlsCertFile: /pki/{name}.crt\nproviderID: \"x://{address}0\"\nmaxPods: {pods}"
            );
            anonymous(&text, &[name])
        };
        assert_eq!(node("w1", "10.0.0.1", 110), node("w22", "10.0.3.9", 110));
        assert_ne!(node("w1", "10.0.0.1", 110), node("w1", "10.0.0.1", 250));
        assert_ne!(node("w1", "10.0.0.1", 110), node("w1", "fd00::1", 110));
    }
}
