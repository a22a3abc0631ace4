//! All that a new node takes over from its peers, which are the nodes in its role.

use std::collections::{BTreeMap, BTreeSet};

use super::adaptation::{Adaptation, Names};
use super::files::{self, Files, Layout};
use super::{Joiner, Setting, source_towards};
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
        heritage.take_flags(&estates, joiner, &own)?;
        heritage.take_files(&estates, joiner, setting.layout())?;
        let elsewhere = estates.iter().find_map(|estate| estate.other_configuration.as_ref());
        if let Some(path) = elsewhere.filter(|_| own.configuration() == kubelet::CONFIGURATION) {
            heritage.refusals.push(format!(
                "the peers' kubelets read their settings from {path}, and that of {} would not; give it \
                 their unit and that file first",
                joiner.host()
            ));
        }
        let deviations: Vec<_> = estates.into_iter().map(|estate| estate.deviations).collect();
        let Shared { patches, carried, disputed } = Shared::of(&deviations, etcd_flags);
        heritage.carried.splice(..0, carried);
        heritage.disputed.splice(..0, disputed);
        Ok(Self { patches, ..heritage })
    }

    fn take_flags(
        &mut self,
        estates: &[Estate],
        joiner: &Joiner<'_>,
        own: &Kubelet,
    ) -> Result<(), KubeError> {
        // What an earlier try has written is not the host's own choice.
        let own = if joiner.note.is_some() { BTreeMap::new() } else { own.flags() };
        let all: BTreeMap<_, _> = estates.iter().flat_map(|estate| &estate.flags).collect();
        for (flag, value) in all.into_iter().filter(|(flag, _)| !own.contains_key(*flag)) {
            if flag == "--node-ip" {
                self.kubelet_flags.insert(flag.clone(), node_addresses(joiner, value)?);
            } else if OWN_FLAGS.contains(&flag.as_str()) {
            } else if estates.iter().all(|estate| estate.flags.get(flag) == Some(value)) {
                let value = if value.is_empty() { "true" } else { value };
                self.kubelet_flags.insert(flag.clone(), value.to_owned());
                self.carried.push(format!("kubelet: {flag}"));
            } else {
                self.disputed.push(format!("kubelet: {flag}"));
            }
        }
        Ok(())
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
                None if is_everywhere => self.refusals.push(format!(
                    "the peers differ in {path}, and {host} has none; put one there, or name a peer in \
                     `join_like`"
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
        let adaptation = Adaptation::new(
            Names { node: &peer.node, address: &theirs },
            Names { node: &joiner.node, address: &joiner.address },
            &setting.stored.cluster,
        );
        let adapt = |text: &str| adaptation.value(text);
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
            manifest.content =
                adaptation.manifest(&String::from_utf8_lossy(&manifest.content)).into_bytes();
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

/// The new node's address in each family of a peer's `--node-ip`.
fn node_addresses(joiner: &Joiner<'_>, peers: &str) -> Result<String, KubeError> {
    let own = |address: &str| match address {
        "0.0.0.0" | "::" => Ok(address.to_owned()),
        _ if address.contains(':') == joiner.address.contains(':') => Ok(joiner.address.clone()),
        _ => source_towards(joiner.machine, address),
    };
    Ok(peers.split(',').map(own).collect::<Result<Vec<_>, _>>()?.join(","))
}
