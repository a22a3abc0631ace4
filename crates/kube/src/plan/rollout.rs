//! Which nodes a Plan has yet to run on, and in which batches.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::Resolved;
use super::progress::{Progress, Stage};
use super::resolve::LABEL_PREFIX;
use crate::cordon::Cordon;
use crate::objects::{NOT_READY_TAINT, Node, Taint};
use crate::{KubeError, Member};

/// The controller tolerates the first. The others are for the health gate to judge.
const PASSING_TAINTS: [&str; 3] =
    ["node.kubernetes.io/unschedulable", NOT_READY_TAINT, "node.kubernetes.io/unreachable"];
const MOST_VALUES_SHOWN: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    NotSelected,
    Disabled,
    Done,
    /// With the taint that the Plan does not tolerate.
    Tainted(String),
    Pending,
    Begun {
        progress: Progress,
        /// It is cordoned or changed, and so counts against `concurrency`.
        is_disturbed: bool,
    },
}

/// Of one Plan. The names are the user's for the machines.
#[derive(Clone, Debug, Default)]
pub struct Rollout {
    pub batches: Vec<Vec<String>>,
    /// What an earlier run left cordoned or changed. These go first.
    pub disturbed: Vec<String>,
    pub done: Vec<String>,
    /// The selected hosts that are left out, and why.
    pub skipped: Vec<(String, String)>,
}

impl Standing {
    pub fn of(node: &Node, resolved: &Resolved) -> Self {
        let (plan, labels) = (&resolved.plan, &node.metadata.labels);
        let label = labels.get(&format!("{LABEL_PREFIX}{}", plan.name));
        if label.is_some_and(|label| label == "disabled") {
            return Self::Disabled;
        }
        let progress = Progress::of(node, &plan.name);
        let is_cordoned = Cordon::of(node).is_ours(Some(&plan.purpose()));
        let is_selected = plan.node_selector.labels.matches(labels)
            && labels.contains_key("kubernetes.io/hostname");
        let repels = |taint: &&Taint| {
            taint.effect != "PreferNoSchedule"
                && !PASSING_TAINTS.contains(&taint.key.as_str())
                && !plan.tolerations.iter().any(|toleration| toleration.tolerates(taint))
        };
        match (progress, node.spec.taints.iter().find(repels)) {
            // It is seen through even if the script has changed its labels or taints.
            (Some(progress), _) if is_cordoned || progress.stage != Stage::Preparing => {
                Self::Begun { progress, is_disturbed: true }
            }
            _ if label == Some(&resolved.hash) => Self::Done,
            _ if !is_selected => Self::NotSelected,
            (_, Some(taint)) => Self::Tainted(describe(taint)),
            (Some(progress), None) => Self::Begun { progress, is_disturbed: false },
            (None, None) => Self::Pending,
        }
    }
}

impl Rollout {
    /// `chosen` are the hosts that the run may change.
    pub fn new(
        resolved: &Resolved,
        nodes: &[Node],
        members: &[Member],
        chosen: &[String],
    ) -> Result<Self, KubeError> {
        let plan = &resolved.plan;
        let (mut rollout, mut waiting, mut stranded) = (Self::default(), Vec::new(), Vec::new());
        let mut tainted = 0;
        for member in members {
            let Some(node) = nodes.iter().find(|node| node.name() == member.node) else { continue };
            let host = member.machine.name.clone();
            match Standing::of(node, resolved) {
                Standing::NotSelected => {}
                Standing::Done => rollout.done.push(host),
                Standing::Disabled => {
                    rollout.skipped.push((host, "its label is `disabled`".into()))
                }
                Standing::Tainted(taint) => {
                    tainted += 1;
                    rollout.skipped.push((host, format!("the Plan does not tolerate {taint}")));
                }
                Standing::Begun { is_disturbed: true, .. } if chosen.contains(&host) => {
                    rollout.disturbed.push(host);
                    waiting.push(member);
                }
                Standing::Begun { is_disturbed: true, .. } => {
                    stranded.push(host.clone());
                    rollout.skipped.push((host, "it is unfinished, but not chosen".into()));
                }
                _ if chosen.contains(&host) => waiting.push(member),
                _ => rollout.skipped.push((host, "it is not chosen".into())),
            }
        }

        let position = &plan.node_selector.position;
        if waiting.is_empty() && rollout.done.is_empty() && rollout.skipped.len() == tainted {
            let cause = if tainted == 0 {
                no_match(&plan.node_selector.text, nodes)
            } else {
                let lines = rollout.skipped.iter().map(|(host, why)| format!("\n  {host}: {why}"));
                format!("every node that it selects is tainted:{}", lines.collect::<String>())
            };
            return Err(plan.refusal(position, cause));
        }
        let width = plan.concurrency.saturating_sub(stranded.len());
        if width == 0 && plan.concurrency > 0 && waiting.len() > rollout.disturbed.len() {
            let cause = format!(
                "its concurrency is used up by {}, which an earlier run left unfinished and this \
                 run leaves out; include that, or label it {LABEL_PREFIX}{}=disabled",
                stranded.join(", "),
                plan.name
            );
            return Err(plan.refusal(&plan.position, cause));
        }

        // Control planes go alone, whatever the concurrency: two at once can cost etcd its quorum.
        for is_disturbed in [true, false] {
            let width = if is_disturbed { width.max(1) } else { width };
            for (is_control_plane, width) in [(true, width.min(1)), (false, width)] {
                let hosts: Vec<_> = (waiting.iter())
                    .filter(|member| member.is_control_plane == is_control_plane && width > 0)
                    .map(|member| member.machine.name.clone())
                    .filter(|host| rollout.disturbed.contains(host) == is_disturbed)
                    .collect();
                rollout.batches.extend(hosts.chunks(width.max(1)).map(<[String]>::to_vec));
            }
        }
        Ok(rollout)
    }

    pub fn hosts(&self) -> Vec<String> {
        self.batches.concat()
    }
}

fn describe(Taint { key, value, effect, .. }: &Taint) -> String {
    if value.is_empty() { format!("{key}:{effect}") } else { format!("{key}={value}:{effect}") }
}

fn no_match(selector: &str, nodes: &[Node]) -> String {
    let mut labels = BTreeMap::<_, BTreeSet<_>>::new();
    for (key, value) in nodes.iter().flat_map(|node| &node.metadata.labels) {
        labels.entry(key).or_default().insert(value);
    }
    let mut text = format!("its nodeSelector `{selector}` matches no node. The nodes have:");
    for (key, values) in labels {
        for value in values.iter().take(MOST_VALUES_SHOWN) {
            _ = write!(text, "\n  {key}={value}");
        }
        if values.len() > MOST_VALUES_SHOWN {
            _ = write!(text, ", and {} more values", values.len() - MOST_VALUES_SHOWN);
        }
    }
    if selector.contains("node-role.kubernetes.io/worker") {
        text += "\nkubeadm sets no worker role. To select the workers, use \
                 {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}";
    }
    text
}
