//! When each node was last patched, and so whose turn it is.

use std::collections::VecDeque;

use chrono::{DateTime, SecondsFormat, Utc};

use super::{Note, annotate};
use crate::objects::Node;
use crate::{Api, KubeError};

/// The purpose of the notes and cordons of patching.
pub const PURPOSE: &str = "patch";
const PATCHED: &str = "refit/patched";
pub const FUTILE_REBOOT: &str = "refit/futile-reboot";

#[derive(Clone, Debug, Default)]
pub struct History {
    /// When the node last had nothing left to install.
    pub patched: Option<DateTime<Utc>>,
    /// A boot that refit caused, and in which the system still asked for a reboot.
    pub futile_reboot: Option<String>,
}

impl History {
    pub fn of(node: &Node) -> Self {
        let annotations = &node.metadata.annotations;
        Self {
            patched: annotations.get(PATCHED).and_then(|time| time.parse().ok()),
            futile_reboot: annotations.get(FUTILE_REBOOT).cloned(),
        }
    }

    pub fn save(self, api: Api<'_>, node: &str) -> Result<(), KubeError> {
        let patched = self.patched.map(|time| time.to_rfc3339_opts(SecondsFormat::Secs, true));
        annotate(api, node, &[(PATCHED, patched), (FUTILE_REBOOT, self.futile_reboot)])
    }
}

/// How far an earlier run got with a node. The furthest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    OutOfService,
    Begun,
    Untouched,
}

impl Stage {
    pub fn of(node: &Node, note: Option<&Note>) -> Self {
        match note {
            Some(note) if note.holds_back(node) => Self::OutOfService,
            Some(_) => Self::Begun,
            None => Self::Untouched,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Turn {
    pub host: String,
    /// A control plane, or a worker that runs etcd.
    pub goes_alone: bool,
    pub zone: String,
    pub stage: Stage,
    pub patched: Option<DateTime<Utc>>,
}

/// Control planes and workers share one queue, or a short window would never reach the workers.
///
/// A control plane goes alone, and so does the first worker. Other batches keep to one zone and
/// stage. Workers that are out of service go together: none could pass the health gate alone.
pub fn batches(mut turns: Vec<Turn>, size: usize) -> Vec<Vec<Turn>> {
    turns.sort_by_key(|turn| (turn.stage, turn.patched));
    let mut queue = VecDeque::from(turns);
    let (mut batches, mut has_tried_worker) = (Vec::new(), false);
    while let Some(first) = queue.pop_front() {
        let is_repair = first.stage == Stage::OutOfService;
        let room = match (first.goes_alone, is_repair, has_tried_worker) {
            (false, true, _) => usize::MAX,
            (false, false, true) => size,
            _ => 1,
        };
        has_tried_worker |= !first.goes_alone;
        let mut batch = vec![first];
        while batch.len() < room
            && let Some(index) = queue.iter().position(|turn| {
                !turn.goes_alone
                    && turn.stage == batch[0].stage
                    && (is_repair || turn.zone == batch[0].zone)
            })
        {
            batch.extend(queue.remove(index));
        }
        batches.push(batch);
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is `HOST/DAY/ZONE`. `!` marks a node that is begun, and `!!` one out of service.
    fn order(nodes: &str, size: usize) -> String {
        let turn = |word: &str| {
            let mut parts = word.trim_start_matches('!').split('/');
            let host = parts.next().unwrap().to_owned();
            let day = parts.next().and_then(|day| day.parse::<i64>().ok());
            Turn {
                goes_alone: host.starts_with("cp"),
                host,
                zone: parts.next().unwrap_or_default().to_owned(),
                stage: [Stage::Untouched, Stage::Begun, Stage::OutOfService]
                    [word.matches('!').count()],
                patched: day.and_then(|day| DateTime::from_timestamp(day * 86_400, 0)),
            }
        };
        let hosts = |batch: Vec<Turn>| batch.into_iter().map(|it| it.host).collect::<Vec<_>>();
        let batches = batches(nodes.split(' ').map(turn).collect(), size);
        batches.into_iter().map(|batch| hosts(batch).join("+")).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_longest_unpatched_goes_first_whatever_its_role() {
        assert_eq!(order("cp1/9 cp2/2 w1/5 w2 w3/1", 1), "w2 w3 cp2 w1 cp1");
        assert_eq!(order("cp1 cp2 w1 w2", 1), "cp1 cp2 w1 w2");
    }

    #[test]
    fn only_workers_of_one_zone_share_a_batch() {
        let nodes = "cp1/3/a cp2/4/a w1/1/a w2/2/a w3/5/b w4/6/a w5/7/a w6/8/b";
        assert_eq!(order(nodes, 2), "w1 w2+w4 cp1 cp2 w3+w6 w5");
    }

    #[test]
    fn unfinished_nodes_come_before_all() {
        assert_eq!(order("cp1 w1/1/a !w2/2/a !!w3/3/a !!w4/4/b", 1), "w3+w4 w2 cp1 w1");
    }
}
