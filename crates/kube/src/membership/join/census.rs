//! What a run finds out once about all nodes, so that a step of a join reads only a few of them.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::adaptation::{Adaptation, Names};
use super::unit::OwnUnit;
use super::{Note, Setting, estate, files, heritage, server};
use crate::kubelet::Kubelet;
use crate::machine::MANIFESTS;
use crate::membership::entrance;
use crate::objects::Node;
use crate::program::{in_parallel, text};
use crate::{Api, KubeError, Member};

/// The hosts of the workers that are set up alike.
type Kind = Vec<String>;

pub struct Census {
    /// By name.
    pub nodes: BTreeMap<String, Node>,
    /// Where kube-proxy looks for the API.
    pub proxy_server: Option<String>,
    kinds: Mutex<Option<Vec<Kind>>>,
}

impl Census {
    pub fn take(api: Api<'_>) -> Result<Self, KubeError> {
        let proxy_server = entrance::stored_server(api, entrance::KUBE_PROXY)?;
        let nodes = api.nodes()?.into_iter().map(|node| (node.name().to_owned(), node)).collect();
        Ok(Self { nodes, proxy_server, kinds: Mutex::default() })
    }

    /// Only the first call reads the workers. One that is still joining is of no kind.
    pub fn kinds(
        &self,
        workers: &[&Member],
        setting: &Setting<'_>,
    ) -> Result<Vec<Kind>, KubeError> {
        let mut known = self.kinds.lock();
        if let Some(kinds) = &*known {
            return Ok(kinds.clone());
        }
        let mut kinds = BTreeMap::<_, Kind>::new();
        for (worker, set_up) in
            workers.iter().zip(in_parallel(workers, |it| self.set_up(it, setting)))
        {
            if let Some(set_up) = set_up? {
                kinds.entry(set_up).or_default().push(worker.machine.name.clone());
            }
        }
        Ok(known.insert(kinds.into_values().collect()).clone())
    }

    /// Equal for two workers that differ only in their names and addresses.
    fn set_up(
        &self,
        worker: &Member,
        setting: &Setting<'_>,
    ) -> Result<Option<Vec<String>>, KubeError> {
        let machine = &worker.machine;
        if Note::load(machine)?.is_some() {
            return Ok(None);
        }
        let kubelet = Kubelet::on(machine)?;
        let mut flags = kubelet.flags();
        let node = self.nodes.get(&worker.node);
        let reported = node.and_then(|it| it.status.addresses.first());
        let own = Names { node: &worker.node, address: reported.map_or("", |it| &it.address) };
        let mut anonymous = Adaptation::new(own, Names::default(), &serde_json::Value::Null);
        for address in flags.get("--node-ip").into_iter().flat_map(|it| it.split(',')) {
            anonymous.add_address(address, "");
        }
        flags.retain(|flag, _| !heritage::OWN_FLAGS.contains(&flag.as_str()));

        let mut texts = vec![kubelet.configuration()];
        texts.extend(flags.iter().map(|(flag, value)| format!("{flag}={value}")));
        let own_paths = OwnUnit::of(&kubelet).map_or(vec![kubelet.configuration()], |it| it.paths);
        let (mut paths, mut copied) = (own_paths.clone(), Vec::new());
        paths.extend(setting.layout().of_static_pods(machine)?);
        paths.extend(files::of_kubelet(machine, &kubelet)?);
        paths.extend(files::below(
            machine,
            setting.patches.as_deref().unwrap_or(estate::USUAL_PATCHES),
        )?);
        for (path, file) in files::read(machine, paths)? {
            let content = text(&file.content);
            // Only these are adapted. Any other that names its own node cannot be everybody's.
            if path.starts_with(MANIFESTS) {
                texts.push(anonymous.manifest(&content));
            } else if own_paths.contains(&path) {
                texts.push(content);
            } else {
                copied.extend([path, content]);
            }
        }
        texts.extend(machine.host.glob(&format!("{MANIFESTS}/*"))?);
        texts.extend(server::of_kubelet(machine)?);
        Ok(Some(texts.iter().map(|text| anonymous.kubelet_file(text)).chain(copied).collect()))
    }
}
