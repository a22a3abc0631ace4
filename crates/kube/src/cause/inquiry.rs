//! Follows a symptom through the API: from a budget or a workload to its pods, and on to their Nodes.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Deserialize;

use super::pod::{Pod, State, Trouble, registrys_answer};
use super::{Clue, Kind, MOST_EXAMINED, best, disk, last_words, machine};
use crate::objects::{Budget, Node, objects};
use crate::program::text;
use crate::selector::LabelSelector;
use crate::{Api, Cluster};

const PRESSURES: [&str; 4] =
    ["DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable"];

objects! {
    struct Event {
        involved_object: Involved,
        reason: String,
        message: String,
        last_timestamp: Option<String>,
        /// Newer sources set only this.
        #[serde(rename = "eventTime")]
        first_seen: Option<String>,
    }
    struct Involved {
        kind: String,
        name: String,
    }
}

impl Event {
    /// All are in UTC, so they compare as text.
    fn time(&self) -> &str {
        self.last_timestamp.as_deref().or(self.first_seen.as_deref()).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub struct Inquiry<'a> {
    api: Api<'a>,
    cluster: Option<&'a Cluster>,
    ignored_nodes: Option<&'a BTreeSet<String>>,
}

impl<'a> Inquiry<'a> {
    pub fn new(api: Api<'a>) -> Self {
        Self { api: api.impatient(), cluster: None, ignored_nodes: None }
    }

    /// Goes on from a Node to its machine, and passes over the pods of Nodes that do not count.
    pub fn within(self, cluster: &'a Cluster, ignored_nodes: &'a BTreeSet<String>) -> Self {
        Self { cluster: Some(cluster), ignored_nodes: Some(ignored_nodes), ..self }
    }

    pub fn of_node(self, name: &str) -> Vec<Clue> {
        self.api.node(name).map(|node| self.of_known_node(&node)).unwrap_or_default()
    }

    fn of_known_node(self, node: &Node) -> Vec<Clue> {
        let mut clues = self.conditions(node);
        if let Some(cluster) = self.cluster.filter(|_| !clues.is_empty()) {
            clues.extend(machine::of_node(cluster, node.name()));
        }
        clues
    }

    fn conditions(self, node: &Node) -> Vec<Clue> {
        let name = node.name();
        let mut clues = Vec::new();
        for condition in &node.status.conditions {
            let (kind, is_true) = (condition.r#type.as_str(), condition.status == "True");
            let state = match kind {
                "Ready" if !is_true => "is NotReady".to_owned(),
                _ if is_true && PRESSURES.contains(&kind) => format!("has {kind}"),
                _ => continue,
            };
            let said = |why: &str| {
                Clue::new(Kind::NodeCondition, with(&format!("Node {name} {state}"), why))
            };
            clues.push(if kind == "DiskPressure" {
                let member = self.cluster.and_then(|it| it.reachable().find(|it| it.node == name));
                let space = member.and_then(|member| disk::tightest(&member.machine));
                said(space.as_ref().unwrap_or(&condition.message))
                    .with_remedy(format!("make room on the disk of {name}"))
            } else {
                said(&condition.message)
            });
        }
        clues
    }

    /// A static pod's container is asked about on its machine, where its own API server is not needed.
    pub fn of_static_pod(self, name: &str) -> Vec<Clue> {
        let path = format!("/api/v1/namespaces/kube-system/pods/{name}");
        let Ok(Some(pod)) = self.api.get::<Pod>(&path) else { return Vec::new() };
        let found = self.cluster.map(|cluster| machine::of_node(cluster, &pod.spec.node_name));
        found.filter(|clues| !clues.is_empty()).unwrap_or_else(|| self.of_pods(&[pod]))
    }

    pub fn of_workload(self, namespace: &str, name: &str, selector: &LabelSelector) -> Vec<Clue> {
        let pods = self.pods(namespace, selector);
        let is_own = |owner: &Involved| match owner.kind.as_str() {
            "ReplicaSet" => owner.name.rsplit_once('-').is_some_and(|(stem, _)| stem == name),
            _ => owner.name == name,
        };
        let mut clues = self.of_pods(&pods);
        if clues.is_empty() {
            clues.extend(self.of_absent_pods(namespace, &pods, is_own));
        }
        clues
    }

    /// Why the budget allows no eviction. Nothing, if it allows one.
    pub fn of_budget(self, budget: &Budget) -> Vec<Clue> {
        let (id, status) = (budget.metadata.id(), &budget.status);
        let Some(selector) =
            budget.spec.selector.as_ref().filter(|_| status.disruptions_allowed == 0)
        else {
            return Vec::new();
        };
        let effect = format!(
            "budget {id} allows no eviction ({} of {} pods are healthy, and it wants {})",
            status.current_healthy, status.expected_pods, status.desired_healthy
        );
        let namespace = &budget.metadata.namespace;
        let pods = self.pods(namespace, selector);
        // With a number for minAvailable, a budget expects only the pods that exist. So it also
        // looks too strict while a pod cannot be created.
        let wants_all = status.desired_healthy >= status.expected_pods;
        let mut clues = if wants_all { Vec::new() } else { self.of_pods(&pods) };
        if clues.is_empty() {
            let owners = || pods.iter().flat_map(|pod| &pod.metadata.owner_references);
            let is_own = |owner: &Involved| owners().any(|it| it.name == owner.name);
            clues.extend(self.of_absent_pods(namespace, &pods, is_own));
        }
        let lead = match best(&clues) {
            Some(reason) => reason.clone().behind(&effect),
            None if wants_all => Clue::new(Kind::Budget, effect)
                .with_remedy("loosen the budget, add a replica, or see `drain_bypass_budgets`"),
            None => Clue::new(Kind::Budget, effect),
        };
        clues.insert(0, lead);
        clues
    }

    /// Why the pods with these labels are not ready.
    pub fn of_selected(self, namespace: &str, selector: &LabelSelector) -> Vec<Clue> {
        self.of_pods(&self.pods(namespace, selector))
    }

    fn pods(self, namespace: &str, selector: &LabelSelector) -> Vec<Pod> {
        let mut pods: Vec<Pod> =
            self.api.labelled("/api/v1", namespace, "pods", selector).unwrap_or_default();
        let is_ignored = |node: &String| self.ignored_nodes.is_some_and(|all| all.contains(node));
        pods.retain(|it| selector.matches(&it.metadata.labels) && !is_ignored(&it.spec.node_name));
        pods
    }

    fn of_pods(self, pods: &[Pod]) -> Vec<Clue> {
        let mut ailing: Vec<_> =
            pods.iter().filter_map(|pod| Some((pod, pod.trouble()?))).collect();
        ailing.sort_by_key(|(pod, trouble)| {
            let is_vague = matches!(trouble, Trouble::Unready { .. });
            (!pod.is_live(), is_vague, std::cmp::Reverse(pod.metadata.creation_timestamp.clone()))
        });
        // Replicas that fail alike are told once.
        ailing.dedup_by(|(_, a), (_, b)| {
            std::mem::discriminant(&*a) == std::mem::discriminant(&*b)
                && !matches!(a, Trouble::Unready { .. })
        });
        let mut clues = Vec::new();
        for (pod, trouble) in ailing.into_iter().take(MOST_EXAMINED) {
            let name = Some(&pod.spec.node_name).filter(|name| !name.is_empty());
            let node = name.and_then(|name| self.api.node(name).ok());
            let mut of_node = node.as_ref().map(|it| self.of_known_node(it)).unwrap_or_default();
            let has_successor = newest(pods) > pod.metadata.creation_timestamp.as_str();
            match trouble {
                // An evicted pod stays listed for days after its Node has recovered.
                Trouble::Ended { .. } if of_node.is_empty() && has_successor => continue,
                Trouble::Ended { .. } => {}
                Trouble::Unschedulable(why) if why.contains("taint") => {
                    of_node = self.tainted_nodes()
                }
                _ if node.is_some_and(|node| !node.is_ready()) => {}
                _ => of_node.iter_mut().for_each(|clue| clue.kind = Kind::Circumstance),
            }
            clues.extend(self.of_trouble(pod, &trouble));
            clues.extend(of_node);
        }
        clues
    }

    /// The Nodes that Kubernetes keeps pods away from. The pod may not fit them anyway.
    fn tainted_nodes(self) -> Vec<Clue> {
        let nodes = self.api.nodes().unwrap_or_default();
        let clues = nodes.iter().flat_map(|node| self.conditions(node)).take(MOST_EXAMINED);
        clues.map(|clue| Clue { kind: Kind::Circumstance, ..clue }).collect()
    }

    fn of_trouble(self, pod: &Pod, trouble: &Trouble<'_>) -> Option<Clue> {
        let said = |kind, state: &str, why: &str| {
            let node = &pod.spec.node_name;
            let place = if node.is_empty() { String::new() } else { format!(" on {node}") };
            Clue::new(kind, with(&format!("pod {}{place} {state}", pod.id()), why))
        };
        let warning = |is_wanted: &dyn Fn(&Event) -> bool| {
            let about = format!("involvedObject.uid%3D{}", pod.metadata.uid);
            self.last_warning(&pod.metadata.namespace, &about, is_wanted)
        };
        Some(match *trouble {
            Trouble::Ended { reason, message } => {
                said(Kind::Pod, &format!("was ended ({reason})"), message)
            }
            Trouble::Unschedulable(why) => {
                let why = why.split(" preemption: ").next().unwrap_or(why);
                said(Kind::Pod, "is Unschedulable", why)
            }
            Trouble::Image { image, waiting } => {
                let answer = |message: &str| registrys_answer(message, image).map(str::to_owned);
                let answer = answer(&waiting.message).or_else(|| {
                    answer(&warning(&|it| it.message.starts_with("Failed to pull"))?.message)
                });
                let state = format!("cannot pull {image} ({})", waiting.reason);
                said(Kind::Pod, &state, &answer.unwrap_or_default()).with_remedy(
                    "make the image available to the node, or correct its name or login",
                )
            }
            Trouble::Crash { container, end, is_replaced } => {
                let how = match end.reason.as_str() {
                    "OOMKilled" => "is OOMKilled".to_owned(),
                    _ => format!("exits with code {}", end.exit_code),
                };
                let state = if is_replaced { "is in CrashLoopBackOff" } else { "has crashed" };
                let words = self.words_of(pod, container, end, is_replaced).unwrap_or_default();
                said(Kind::Pod, state, &with(&format!("container {container} {how}"), &words))
            }
            Trouble::Refused(waiting) => {
                said(Kind::Pod, &format!("cannot start ({})", waiting.reason), &waiting.message)
            }
            Trouble::Unready { is_running } => {
                let event = warning(&|it| match it.reason.as_str() {
                    "Unhealthy" => is_running,
                    "FailedScheduling" => false,
                    _ => !is_running,
                })?;
                said(Kind::Event, &format!("is not ready ({})", event.reason), &event.message)
            }
        })
    }

    fn words_of(self, pod: &Pod, container: &str, end: &State, previous: bool) -> Option<String> {
        let (namespace, name) = (&pod.metadata.namespace, &pod.metadata.name);
        let path = format!(
            "/api/v1/namespaces/{namespace}/pods/{name}/log?container={container}\
             &previous={previous}&tailLines=500&limitBytes=1000000"
        );
        let log = self.api.run(&["get", "--raw", &path], Duration::from_secs(10)).ok();
        let log = log.map(|ran| text(&ran.stdout));
        // The kubelet's own words, for a container that it has removed.
        let log = log.filter(|log| !log.starts_with("unable to retrieve container logs"));
        log.and_then(|log| last_words(&log)).or_else(|| last_words(&end.message))
    }

    /// A quota or a webhook can keep a pod from being made at all.
    fn of_absent_pods(
        self,
        namespace: &str,
        pods: &[Pod],
        is_own: impl Fn(&Involved) -> bool,
    ) -> Option<Clue> {
        let is_wanted =
            |event: &Event| is_own(&event.involved_object) && event.time() >= newest(pods);
        let event = self.last_warning(namespace, "reason%3DFailedCreate", &is_wanted)?;
        let Involved { kind, name } = &event.involved_object;
        let why = event.message.rsplit_once("is forbidden: ").map_or(&*event.message, |it| it.1);
        Some(Clue::new(Kind::Pod, format!("{kind} {namespace}/{name} cannot create a pod: {why}")))
    }

    fn last_warning(
        self,
        namespace: &str,
        selector: &str,
        is_wanted: &dyn Fn(&Event) -> bool,
    ) -> Option<Event> {
        let path = format!(
            "/api/v1/namespaces/{namespace}/events?fieldSelector=type%3DWarning,{selector}"
        );
        let events: Vec<Event> = self.api.list(&path).ok()?;
        events.into_iter().filter(is_wanted).max_by(|a, b| a.time().cmp(b.time()))
    }
}

/// When the last of the pods was made.
fn newest(pods: &[Pod]) -> &str {
    pods.iter().map(|pod| pod.metadata.creation_timestamp.as_str()).max().unwrap_or_default()
}

fn with(what: &str, why: &str) -> String {
    if why.is_empty() { what.to_owned() } else { format!("{what}: {why}") }
}
