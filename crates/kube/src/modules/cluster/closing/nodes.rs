//! The state of every node when a run ends.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use refit_event::conclusion::{Block, Section};
use refit_module::RunEnd;

use super::{Closing, cause};
use crate::cordon::Cordon;
use crate::program::in_parallel;
use crate::seen::SeenNode;
use crate::upgrade::{NodeState, Upgrade};
use crate::{Machine, Version};

/// With more nodes than this, those that are alike share a row.
const MOST_ROWS: usize = 20;
const MOST_NAMES: usize = 5;

#[derive(Default)]
pub struct Overview {
    /// The cluster was reached at some time in the run.
    is_surveyed: bool,
    /// The API server answers now.
    pub is_current: bool,
    /// The version that the upgrade's progress is measured against.
    hop: Option<Version>,
    rows: Vec<Row>,
}

struct Row {
    /// The host's name, or the Node's if the inventory lacks it.
    name: String,
    is_listed: bool,
    is_control_plane: bool,
    is_reachable: bool,
    /// It has a cordon of refit's that this run asked for.
    has_own_cordon: bool,
    seen: SeenNode,
    /// The versions in a control plane's manifests.
    components: BTreeSet<Version>,
    progress: Option<Progress>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Done,
    Unfinished,
    ToDo,
    LeftOut,
}

impl Overview {
    pub fn take(closing: &Closing, upgrade: Option<&Upgrade>, end: &RunEnd<'_>) -> Self {
        let Some(reach) = &closing.reach else { return Self::default() };
        let is_current = reach.api().nodes().is_ok();
        let mut seen = reach.kubectl.seen.all();
        let asked = if end.exit_code == 0 { Vec::new() } else { reach.control_planes(end) };
        let mut components: BTreeMap<_, _> =
            asked.iter().map(|it| &it.name).zip(in_parallel(&asked, |it| versions(it))).collect();
        let lost = cause::lost_hosts(end);
        let failed: BTreeSet<_> = end.failures.iter().map(|failure| &failure.host).collect();
        let hop = upgrade.map(hop_under_way);
        let states: BTreeMap<_, _> =
            upgrade.iter().flat_map(|it| &it.nodes).map(|node| (&node.name, node)).collect();

        let mut rows = Vec::new();
        for host in &reach.hosts {
            let Some(seen) = seen.remove(&host.node) else { continue };
            let progress = match (hop.zip(states.get(&host.name)), closing.turns.get(&host.name)) {
                _ if seen.unfinished.is_some() => Some(Progress::Unfinished),
                (Some((hop, state)), _) => Some(Progress::of(state, hop)),
                // A node that is given back after a failed drain has had its turn too.
                (None, Some(true)) if !failed.contains(&host.name) => Some(Progress::Done),
                (None, Some(_)) => Some(Progress::ToDo),
                (None, None) => None,
            };
            rows.push(Row {
                name: host.name.clone(),
                is_listed: true,
                is_control_plane: host.is_control_plane,
                is_reachable: host.is_reachable && !lost.contains(host.name.as_str()),
                has_own_cordon: seen.cordon.is_ours(None) && closing.cordoned.contains(&host.name),
                seen,
                components: components.remove(&host.name).unwrap_or_default(),
                progress,
            });
        }
        rows.extend(seen.into_iter().filter(|_| reach.has_workers).map(|(name, seen)| Row {
            name,
            is_listed: false,
            is_control_plane: false,
            is_reachable: true,
            has_own_cordon: false,
            seen,
            components: BTreeSet::new(),
            progress: None,
        }));
        Self { is_surveyed: true, is_current, hop, rows }
    }

    pub fn section(&self) -> Option<Section> {
        if self.rows.is_empty() {
            let unknown = "The API server has not answered, so their state is unknown.";
            let blocks = vec![Block::Paragraph(unknown.into())];
            return self.is_surveyed.then(|| Section::new("Nodes", blocks));
        }
        let stale = "The API server does not answer. This is how the run last saw them.";
        let mut blocks = Vec::from_iter((!self.is_current).then(|| Block::Paragraph(stale.into())));
        blocks.push(self.table());
        blocks
            .extend(self.cordons().or_else(|| Some(Block::Paragraph("None is cordoned.".into()))));
        Some(Section::new(if self.is_current { "Nodes" } else { "Nodes, as last known" }, blocks))
    }

    /// What must be said even of a run that succeeded.
    pub fn remarks(&self) -> Vec<Block> {
        let stale = "The API server does not answer now, so this is as last known.";
        let not_ready = self.names(|row| !row.seen.is_ready);
        let not_ready =
            (!not_ready.is_empty()).then(|| format!("NotReady: {}.", some_of(&not_ready)));
        let sentences = (!self.is_current).then(|| stale.to_owned()).into_iter().chain(not_ready);
        sentences.map(Block::Paragraph).chain(self.cordons()).collect()
    }

    /// The workers that the run has cordoned with no work unfinished, as `drain_workers` does.
    pub fn only_cordoned(&self) -> Vec<String> {
        let hosts = self.names(|row| {
            let is_idle = row.progress != Some(Progress::Unfinished);
            row.has_own_cordon && is_idle && row.is_reachable && !row.is_control_plane
        });
        hosts.into_iter().map(str::to_owned).collect()
    }

    pub fn has_marks(&self) -> bool {
        self.rows.iter().any(|row| row.has_own_cordon || row.seen.unfinished.is_some())
    }

    fn names(&self, is_wanted: impl Fn(&Row) -> bool) -> Vec<&str> {
        let rows = self.rows.iter().filter(|row| row.is_listed && is_wanted(row));
        rows.map(|row| row.name.as_str()).collect()
    }

    /// Names them all, however many they are.
    fn cordons(&self) -> Option<Block> {
        let mut setters = IndexMap::<_, Vec<&str>>::new();
        for row in &self.rows {
            if let Some(setter) = setter(&row.seen.cordon) {
                setters.entry(setter).or_default().push(&row.name);
            }
        }
        let parts: Vec<_> =
            setters.iter().map(|(by, names)| format!("{} by {by}", names.join(", "))).collect();
        (!parts.is_empty())
            .then(|| Block::Paragraph(format!("Still cordoned: {}.", parts.join("; "))))
    }

    fn table(&self) -> Block {
        let has_progress = self.rows.iter().any(|row| row.progress.is_some());
        let mut groups = IndexMap::<_, Vec<&str>>::new();
        for row in &self.rows {
            let is_alone = self.rows.len() <= MOST_ROWS || row.is_control_plane;
            let key = (is_alone.then_some(&row.name), row.cells(has_progress));
            groups.entry(key).or_default().push(&row.name);
        }
        let progress = self.hop.map_or("Work".to_owned(), |hop| format!("To {hop}"));
        let headings = ["Node".to_owned(), "Kubelet".to_owned()].into_iter();
        let headings = headings.chain(has_progress.then_some(progress)).chain(["State".to_owned()]);
        let rows =
            groups.into_iter().map(|((_, cells), names)| [vec![some_of(&names)], cells].concat());
        Block::Table { headings: headings.collect(), rows: rows.collect() }
    }
}

impl Row {
    fn cells(&self, has_progress: bool) -> Vec<String> {
        let SeenNode { kubelet, is_ready, cordon, .. } = &self.seen;
        let components: Vec<_> = self.components.iter().map(Version::to_string).collect();
        let is_mixed = self.components.iter().any(|version| Some(*version) != *kubelet);
        let states = [
            Some(if *is_ready { "Ready" } else { "NotReady" }.to_owned()),
            (*cordon != Cordon::None).then(|| "cordoned".to_owned()),
            (!self.is_reachable).then(|| "unreachable".to_owned()),
            is_mixed.then(|| format!("control plane {}", components.join(" and "))),
            (!self.is_listed).then(|| "not in the inventory".to_owned()),
        ];
        let cells = [
            Some(kubelet.map_or("-".to_owned(), String::from)),
            has_progress.then(|| self.progress.map_or("-", Progress::word).to_owned()),
            Some(states.into_iter().flatten().collect::<Vec<_>>().join(", ")),
        ];
        cells.into_iter().flatten().collect()
    }
}

impl Progress {
    fn of(node: &NodeState, hop: Version) -> Self {
        match () {
            () if node.is_interrupted => Self::Unfinished,
            () if !node.needs(hop) => Self::Done,
            () if node.is_chosen => Self::ToDo,
            () => Self::LeftOut,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Unfinished => "unfinished",
            Self::ToDo => "to do",
            Self::LeftOut => "left out",
        }
    }
}

/// The first hop that a chosen node has not finished.
fn hop_under_way(upgrade: &Upgrade) -> Version {
    let mut hops = upgrade.plan.iter().map(|hop| hop.version);
    let is_left = |hop: &Version| {
        // A node that is begun needs every hop, the finished ones too.
        Some(*hop) >= upgrade.hop && upgrade.nodes.iter().any(|it| it.is_chosen && it.needs(*hop))
    };
    hops.find(is_left).unwrap_or(upgrade.record.target)
}

fn versions(machine: &Machine) -> BTreeSet<Version> {
    let found = machine.control_plane_versions().unwrap_or_default();
    found.into_iter().map(|(_, version)| version).collect()
}

fn setter(cordon: &Cordon) -> Option<String> {
    match cordon {
        Cordon::None => None,
        Cordon::Ours(claim) => Some(format!("refit ({})", claim.purpose)),
        Cordon::Theirs(_) => Some(cordon.to_string()),
    }
}

/// Such as `w1, w2, w3, w4, w5 and 495 more`.
pub fn some_of(names: &[&str]) -> String {
    match names.split_at_checked(MOST_NAMES) {
        Some((shown, left @ [_, ..])) => format!("{} and {} more", shown.join(", "), left.len()),
        _ => names.join(", "),
    }
}
