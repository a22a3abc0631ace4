//! Why a control plane's containers die. The runtime is asked, since it answers while the API is down.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::machine::printed;
use super::{Clue, Kind, last_words};
use crate::cri::{self, Connection, Container, State};
use crate::edits::STATIC_PODS;
use crate::{Machine, Version};

const ETCD: &str = "etcd";
const API_SERVER: &str = "kube-apiserver";
const ANSWER_TIME: Duration = Duration::from_secs(5);
/// A container that has run this long has got over what ended the one before it.
const RECOVERED: Duration = Duration::from_mins(1);
/// How the kubelet says that it cannot even start a pod's container. Its other lines about that
/// print the whole container, with its environment.
const REFUSALS: [&str; 4] = [
    " with ErrImage",
    " with CreateContainer",
    " with InvalidImageName",
    "MountVolume.SetUp failed",
];

/// The components that are dead now, but not those that only followed etcd or the API server.
pub fn dead(machine: &Machine) -> Vec<Clue> {
    let has_manifest = |name: &&str| matches!(machine.manifest(name), Ok(Some(_)));
    let components: Vec<_> = STATIC_PODS.into_iter().filter(has_manifest).collect();
    let runtime = if components.is_empty() { None } else { Runtime::of(machine) };
    let Some(runtime) = runtime else { return Vec::new() };
    let containers = runtime.containers();
    let (mut clues, mut base_started) = (Vec::new(), 0);
    for name in components {
        let container = newest(&containers, name);
        let had_its_chance = container.filter(|it| it.created > base_started);
        clues.extend(had_its_chance.and_then(|it| runtime.death_of(it)));
        if [ETCD, API_SERVER].contains(&name) {
            let Some(running) = container.filter(|it| it.state == State::Running) else { break };
            base_started = base_started.max(running.created);
        }
    }
    clues
}

/// The component's last container, running or not. Nothing too if the runtime does not answer.
pub fn container_of(machine: &Machine, component: &str) -> Option<Container> {
    let containers = Runtime::of(machine)?.containers();
    let id = newest(&containers, component)?.id.clone();
    containers.into_iter().find(|it| it.id == id)
}

/// Follows the pods that kubeadm starts. When it rolls one back, the kubelet removes the container
/// and its log, so the last words must be read before that.
pub struct Vigil<'a> {
    runtime: Runtime<'a>,
    began: Instant,
    old_pods: BTreeSet<String>,
    /// By component, with when its container was last seen dead.
    deaths: BTreeMap<&'static str, (Clue, Instant)>,
}

impl<'a> Vigil<'a> {
    pub fn begin(machine: &'a Machine) -> Option<Self> {
        let runtime = Runtime::of(machine)?;
        let old_pods = runtime.containers().into_iter().map(|it| it.pod_uid).collect();
        Some(Self { runtime, began: Instant::now(), old_pods, deaths: BTreeMap::new() })
    }

    /// Gives the deaths that are news.
    pub fn look(&mut self) -> Vec<Clue> {
        let mut containers = self.runtime.containers();
        containers.retain(|it| !self.old_pods.contains(&it.pod_uid));
        let mut news = Vec::new();
        for name in STATIC_PODS {
            let Some(container) = newest(&containers, name) else { continue };
            if let Some(clue) = self.runtime.death_of(container) {
                let before = self.deaths.insert(name, (clue.clone(), Instant::now()));
                news.extend(before.is_none_or(|(known, _)| known != clue).then_some(clue));
            } else if container.state == State::Running {
                self.deaths.retain(|other, (_, seen)| *other != name || seen.elapsed() < RECOVERED);
            }
        }
        news
    }

    /// kubeadm goes on only when a component is up, so the last that died is the one that it
    /// waited for.
    pub fn clues(&self) -> Vec<Clue> {
        let deaths = STATIC_PODS.into_iter().rev().filter_map(|name| self.deaths.get(name));
        let mut deaths = deaths.map(|(clue, _)| clue.clone());
        let mut clues = Vec::from_iter(deaths.next().or_else(|| self.refusal()));
        clues.extend(deaths.map(|clue| Clue { kind: Kind::Circumstance, ..clue }));
        clues
    }

    fn refusal(&self) -> Option<Clue> {
        let machine = self.runtime.machine;
        let since = format!("--since=-{}s", self.began.elapsed().as_secs());
        let journal =
            ["journalctl", "--no-pager", "-o", "cat", "-n", "5000", "-u", "kubelet", &since];
        printed(machine, &journal).lines().rev().find_map(|line| {
            let name = STATIC_PODS.into_iter().find(|name| line.contains(&format!("{name}-")))?;
            let words =
                REFUSALS.iter().any(|sign| line.contains(sign)).then(|| last_words(line))??;
            let text = format!("the kubelet on {} cannot start {name}: {words}", machine.name);
            Some(Clue::new(Kind::ControlPlane, text))
        })
    }
}

fn newest<'a>(containers: &'a [Container], component: &str) -> Option<&'a Container> {
    let own = containers.iter().filter(|it| it.name == component && it.pod.starts_with(component));
    own.max_by_key(|it| it.created)
}

struct Runtime<'a> {
    machine: &'a Machine,
    socket: String,
}

impl<'a> Runtime<'a> {
    fn of(machine: &'a Machine) -> Option<Self> {
        Some(Self { machine, socket: cri::kubelets_socket(&*machine.host).ok()?? })
    }

    fn connect(&self) -> Option<Connection> {
        Connection::open(&*self.machine.host, &self.socket, ANSWER_TIME).ok()
    }

    fn containers(&self) -> Vec<Container> {
        self.connect().and_then(|cri| cri.containers("kube-system").ok()).unwrap_or_default()
    }

    /// Nothing if it runs, or was stopped by the kubelet or a reboot.
    fn death_of(&self, container: &Container) -> Option<Clue> {
        if container.state != State::Exited {
            return None;
        }
        let end = self.connect()?.ending(&container.id).ok()?;
        let how = match (end.reason.as_str(), end.code) {
            ("OOMKilled", _) => "is killed for lack of memory (OOMKilled)".to_owned(),
            ("Unknown", _) | (_, 0 | 137 | 143) => return None,
            (_, code) => format!("exits with code {code}"),
        };
        let log = printed(self.machine, &["tail", "-n", "1000", "--", &end.log]);
        let words = last_words(&log).or(Some(end.message)).filter(|words| !words.is_empty());
        let words = words.map(|words| format!(": {words}")).unwrap_or_default();
        let (name, host) = (&container.name, &self.machine.name);
        let version = Version::of_image(&end.image).map(|it| format!(" {it}")).unwrap_or_default();
        let kind = match name.as_str() {
            ETCD => Kind::Etcd,
            // A leader exits on purpose when the API server is away.
            _ if words.to_lowercase().replace(' ', "").contains("leaderelectionlost") => {
                Kind::Circumstance
            }
            _ => Kind::ControlPlane,
        };
        Some(Clue::new(kind, format!("{name}{version} on {host} {how}{words}")))
    }
}
