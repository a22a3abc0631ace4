//! All that a new node takes over from its peers, which are the nodes in its role.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::files::{self, Files, Layout};
use super::{Joiner, Setting};
use crate::edits::peers::{Deviations, Shared};
use crate::edits::{Kubeadm, Patches, Site};
use crate::kubelet::{self, Kubelet};
use crate::machine::MANIFESTS;
use crate::program::in_parallel;
use crate::{KubeError, Member};

/// kubeadm gives these to each kubelet, or they are one machine's own.
const OWN_FLAGS: [&str; 12] = [
    "--bootstrap-kubeconfig",
    "--config",
    "--container-runtime-endpoint",
    "--hostname-override",
    "--kubeconfig",
    "--node-ip",
    "--node-labels",
    "--pod-infra-container-image",
    "--provider-id",
    "--register-with-taints",
    "--tls-cert-file",
    "--tls-private-key-file",
];

#[derive(Default)]
pub struct Heritage {
    pub patches: Patches,
    pub kubelet_flags: BTreeMap<String, String>,
    /// Those that the host lacks.
    pub files: Files,
    /// What is taken over, by name only: a value may be a password.
    pub carried: Vec<String>,
    /// What only some peers have, and is not taken over.
    pub disputed: Vec<String>,
    pub refusals: Vec<String>,
}

/// What one peer has, with its address replaced by the new node's.
struct Estate {
    deviations: Deviations,
    flags: BTreeMap<String, String>,
    files: Files,
    /// Where its kubelet reads its settings, if that is not kubeadm's file.
    other_configuration: Option<String>,
}

impl Heritage {
    pub fn of(
        joiner: &Joiner<'_>,
        setting: &Setting<'_>,
        etcd_flags: &[(&str, String)],
    ) -> Result<Self, KubeError> {
        let peers = setting.peers_of(joiner)?;
        let estates = in_parallel(&peers, |peer| Estate::of(peer, joiner, setting));
        let estates = estates.into_iter().collect::<Result<Vec<_>, _>>()?;
        let (mut heritage, own) = (Self::default(), Kubelet::on(joiner.machine)?);
        heritage.take_flags(&estates, joiner, &own);
        heritage.take_files(&estates, joiner, setting.layout())?;
        let elsewhere = estates.iter().find_map(|estate| estate.other_configuration.as_ref());
        if let Some(path) = elsewhere.filter(|_| own.configuration() == kubelet::CONFIGURATION) {
            heritage.disputed.push(format!("kubelet: the settings in {path}"));
        }
        let deviations: Vec<_> = estates.into_iter().map(|estate| estate.deviations).collect();
        let Shared { patches, carried, disputed } = Shared::of(&deviations, etcd_flags);
        heritage.carried.splice(..0, carried);
        heritage.disputed.splice(..0, disputed);
        Ok(Self { patches, ..heritage })
    }

    fn take_flags(&mut self, estates: &[Estate], joiner: &Joiner<'_>, own: &Kubelet) {
        // What an earlier try has written is not the host's own choice.
        let own = if joiner.note.is_some() { BTreeMap::new() } else { own.flags() };
        let all: BTreeMap<_, _> = estates.iter().flat_map(|estate| &estate.flags).collect();
        for (flag, value) in all.into_iter().filter(|(flag, _)| !own.contains_key(*flag)) {
            if flag == "--node-ip" {
                self.kubelet_flags.insert(flag.clone(), joiner.address.clone());
            } else if OWN_FLAGS.contains(&flag.as_str()) {
            } else if estates.iter().all(|estate| estate.flags.get(flag) == Some(value)) {
                let value = if value.is_empty() { "true" } else { value };
                self.kubelet_flags.insert(flag.clone(), value.to_owned());
                self.carried.push(format!("kubelet: {flag}"));
            } else {
                self.disputed.push(format!("kubelet: {flag}"));
            }
        }
    }

    fn take_files(
        &mut self,
        estates: &[Estate],
        joiner: &Joiner<'_>,
        layout: Layout<'_>,
    ) -> Result<(), KubeError> {
        let (host, keys) = (joiner.host(), layout.keys().collect::<BTreeSet<_>>());
        let all: Files = estates.iter().flat_map(|estate| estate.files.clone()).collect();
        let own = files::read(joiner.machine, all.keys().cloned())?;
        for key in keys.iter().filter(|key| joiner.is_control_plane && !all.contains_key(*key)) {
            self.refusals.push(format!(
                "no control plane has {key}, as with an external CA, so {host} cannot be given its certificates"
            ));
        }
        for (path, file) in all {
            let versions: Vec<_> = estates.iter().filter_map(|it| it.files.get(&path)).collect();
            let is_alike = versions.iter().all(|it| it.content == file.content);
            let is_everywhere = versions.len() == estates.len() || keys.contains(&path);
            match own.get(&path) {
                Some(own) if is_alike && is_everywhere && own.content != file.content && !path.starts_with(MANIFESTS) => {
                    self.refusals.push(format!("{path} on {host} is not the file that its peers have"));
                }
                Some(_) => {}
                None if is_alike && is_everywhere => {
                    self.carried.extend((!keys.contains(&path)).then(|| format!("file {path}")));
                    self.files.insert(path, file);
                }
                None if is_everywhere && !path.starts_with(MANIFESTS) => self.refusals.push(format!(
                    "each peer has its own {path}, and {host} has none; put one there, or name a peer in `join_like`"
                )),
                None => self.disputed.push(format!("file {path}")),
            }
        }
        Ok(())
    }
}

impl Estate {
    fn of(peer: &Member, joiner: &Joiner<'_>, setting: &Setting<'_>) -> Result<Self, KubeError> {
        let (machine, layout) = (&peer.machine, setting.layout());
        let theirs = setting.address_of(peer)?;
        let adapt = |text: &str| with_address(text, &theirs, &joiner.address);
        // The first worker has only control planes to learn from, and needs none of their pods.
        let is_alike = peer.is_control_plane == joiner.is_control_plane;
        let member = &Member {
            machine: machine.clone(),
            node: peer.node.clone(),
            is_control_plane: joiner.is_control_plane,
            kubelet: peer.kubelet,
            fault: None,
        };
        let installed = machine.kubeadm_version().filter(|_| !peer.is_control_plane);
        let kubeadm = Kubeadm { program: "kubeadm", version: installed.unwrap_or(setting.version) };
        let site = Site { member, stored: &setting.stored, patches: &Patches::default() };
        let kubelet = Kubelet::on(machine)?;
        let flags: BTreeMap<_, _> =
            kubelet.flags().into_iter().map(|(flag, it)| (flag, adapt(&it))).collect();

        let mut paths = if is_alike { layout.of_static_pods(machine)? } else { Vec::new() };
        paths.extend(layout.keys().filter(|_| joiner.is_control_plane));
        let named = flags
            .iter()
            .filter(|(flag, value)| flag.ends_with("-config") && value.starts_with('/'));
        paths.extend(named.filter(|(flag, _)| *flag != "--config").map(|(_, value)| value.clone()));
        for folder in
            kubelet.drop_in_folder().iter().chain(setting.patches.iter().filter(|_| is_alike))
        {
            paths.extend(files::below(machine, folder)?);
        }
        let mut files = files::read(machine, paths)?;
        for (_, manifest) in files.iter_mut().filter(|(path, _)| path.starts_with(MANIFESTS)) {
            manifest.content = adapt(&String::from_utf8_lossy(&manifest.content)).into_bytes();
        }
        let other_configuration =
            Some(kubelet.configuration()).filter(|it| it != kubelet::CONFIGURATION);
        Ok(Self {
            deviations: site.deviations(kubeadm, &adapt)?,
            flags,
            files,
            other_configuration,
        })
    }
}

/// Replaces an address wherever it stands whole.
fn with_address(text: &str, old: &str, new: &str) -> String {
    static VERSION_4: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d+(\.\d+)+").expect("the pattern is fixed"));
    static VERSION_6: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[[:xdigit:]]*(:[[:xdigit:]]*){2,}").expect("the pattern is fixed")
    });
    let Ok(address) = old.parse::<IpAddr>() else { return text.to_owned() };
    let pattern = if address.is_ipv4() { &VERSION_4 } else { &VERSION_6 };
    let swap = |found: &Captures<'_>| {
        if found[0].parse() == Ok(address) { new } else { &found[0] }.to_owned()
    };
    pattern.replace_all(text, swap).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_address_is_replaced() {
        let text = "https://10.0.0.1:2379,10.0.0.11,110.0.0.1";
        assert_eq!(
            with_address(text, "10.0.0.1", "10.0.0.9"),
            "https://10.0.0.9:2379,10.0.0.11,110.0.0.1"
        );
        let text = "https://[fd00::1]:2379,fd00::11";
        assert_eq!(with_address(text, "fd00::1", "fd00::9"), "https://[fd00::9]:2379,fd00::11");
    }
}
