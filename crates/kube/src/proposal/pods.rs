//! What the drains do to each workload.

use std::collections::{BTreeMap, HashMap};

use refit_event::conclusion::{Block, Section};

use super::{abridged, counted, paragraph, table};
use crate::Cluster;
use crate::drain::{Harm, Impact, Moved};

/// With more workloads than this, those that stay up are counted by namespace.
const MOST_ROWS: usize = 25;

pub fn gist(impact: &Impact) -> String {
    let pods: usize = impact.workloads.iter().map(|it| it.leaving).sum();
    if pods == 0 {
        return "Pods: none is evicted".to_owned();
    }
    let down = impact.workloads.iter().filter(|it| it.is_down()).count();
    let hurt = impact.workloads.iter().filter(|it| !it.is_down() && !it.harms.is_empty()).count();
    let down = if down == 0 { "no workload".to_owned() } else { counted(down, "workload") };
    let hurt = (hurt > 0).then(|| format!(", and {hurt} will lose replicas, data or work"));
    format!("Pods: {pods} evicted; {down} will be down{}", hurt.unwrap_or_default())
}

pub fn sections(impact: &Impact, cluster: &Cluster) -> Vec<Section> {
    let hosts: HashMap<_, _> =
        cluster.members.iter().map(|it| (it.node.as_str(), it.machine.name.as_str())).collect();
    let place = |nodes: &[String]| {
        abridged(nodes.iter().map(|node| hosts.get(node.as_str()).copied().unwrap_or(node)))
    };
    let mut harmed = BTreeMap::<_, Vec<String>>::new();
    for workload in &impact.workloads {
        for harm in &workload.harms {
            let (kind, detail) = describe(harm, workload, &place);
            harmed.entry(kind).or_default().push(format!("{}{detail}", workload.title()));
        }
    }
    let harmed: Vec<_> = (harmed.into_iter())
        .flat_map(|((_, what), items)| [paragraph(what), Block::List(items)])
        .collect();
    let moving: Vec<_> = impact.workloads.iter().filter(|it| !it.is_down()).collect();

    let mut sections = Vec::new();
    if !harmed.is_empty() {
        sections.push(Section::new("Pods that will be down or lose something", harmed));
    }
    if !moving.is_empty() {
        let caveat = "This goes by where pods run now. A pod that lands on a node that is yet to \
                      be drained moves again, and each hop drains anew.";
        sections.push(Section::new("Pods that will move", vec![moves(&moving), paragraph(caveat)]));
    }
    sections
}

/// The heading with its rank, and what follows the workload's name.
fn describe(
    harm: &Harm,
    workload: &Moved,
    place: &impl Fn(&[String]) -> String,
) -> ((u8, &'static str), String) {
    let pods = counted(workload.pods, "pod");
    match harm {
        Harm::Deleted(nodes) => (
            (0, "Deleted for good, since no controller starts them again:"),
            format!(" on {}", place(nodes)),
        ),
        Harm::OnlyPod(nodes) => (
            (1, "Down until their only ready pod has started again:"),
            format!(" on {}", place(nodes)),
        ),
        Harm::Together(nodes) => (
            (2, "Down, since all their pods are evicted at once and no budget holds one back:"),
            format!(": {pods} on {}", place(nodes)),
        ),
        Harm::Stranded { pods: stranded, why } => (
            (3, "With nowhere to go, and so Pending until their node is back:"),
            format!(": {stranded} of {pods} ({why})"),
        ),
        Harm::LosesData(volumes) => {
            ((4, "Lose what is in their emptyDir volumes:"), format!(": {}", volumes.join(", ")))
        }
        Harm::Interrupted => (
            (5, "Interrupted, and started again if the Job has retries left:"),
            format!(": {} of {pods}", workload.leaving),
        ),
    }
}

fn moves(workloads: &[&Moved]) -> Block {
    if workloads.len() <= MOST_ROWS {
        let row = |it: &&Moved| [it.title(), format!("{} of {}", it.leaving, it.pods)];
        return table(["Workload", "Pods"], workloads.iter().map(row));
    }
    let mut namespaces = BTreeMap::<&str, (usize, usize)>::new();
    for workload in workloads {
        let (count, pods) = namespaces.entry(&workload.namespace).or_default();
        *count += 1;
        *pods += workload.leaving;
    }
    let mut rows: Vec<_> = namespaces.into_iter().map(|(name, it)| (name.to_owned(), it)).collect();
    rows.sort_by_key(|(_, (_, pods))| std::cmp::Reverse(*pods));
    if rows.len() > MOST_ROWS {
        let rest = rows.split_off(MOST_ROWS - 1);
        let sums = rest.iter().fold((0, 0), |sum, (_, it)| (sum.0 + it.0, sum.1 + it.1));
        rows.push((format!("{} more", rest.len()), sums));
    }
    let rows = rows.into_iter().map(|(name, it)| [name, it.0.to_string(), it.1.to_string()]);
    table(["Namespace", "Workloads", "Pods"], rows)
}
