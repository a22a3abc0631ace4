//! The conclusion of a run on a cluster: the cause, the state of the nodes, and the next command.

mod cause;
mod nodes;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use nodes::Overview;
use refit_config::schedule::Postponement;
use refit_event::conclusion::{Block, Conclusion, ConclusionKind, Section};
use refit_event::{Event, Sink};
use refit_module::{Flag, Invocation, RunEnd};
use refit_value::source::Diagnostic;

use super::question::Question;
use super::session::ClusterState;
use crate::kubectl::Kubectl;
use crate::last_run::{LastRun, Trace};
use crate::members::Listed;
use crate::upgrade::{APPROVAL_VARIABLE, Upgrade, UpgradeRecord};
use crate::{Api, KubeError, Machine, Member, Survey, Unobserved};

/// What the tasks have left for the conclusion.
#[derive(Default)]
pub struct Closing {
    /// How a module says that the run ends.
    pub(super) given: Option<Conclusion>,
    reach: Option<Reach>,
    /// The run may change the cluster, so its ending is kept there.
    is_in_charge: bool,
    /// A restore has been agreed to.
    pub is_restore: bool,
    /// There was no terminal to ask at.
    pub awaits_consent: Option<&'static Question>,
    /// A restore was not told which of these backups to take. The newest is first.
    pub backup_choices: Option<Vec<String>>,
    /// For the hosts that the patching or the Plan takes in turn, whether each has had its turn.
    pub turns: BTreeMap<String, bool>,
    /// The hosts that the run has asked to be cordoned. An earlier run's cordon is not its to undo.
    pub cordoned: BTreeSet<String>,
    /// The name of the backup from before the hop under way.
    pub backup: Option<String>,
    /// How the run ends if it succeeds with no more than a rehearsal.
    pub rehearsed: Option<Conclusion>,
}

/// The way to the cluster. It is known before the inventory is matched to the Nodes, which may fail.
struct Reach {
    kubectl: Arc<Kubectl>,
    /// Those that answered.
    control_planes: Vec<Machine>,
    hosts: Vec<SurveyedHost>,
    /// Otherwise a Node without a host may be one of the inventory's workers.
    has_workers: bool,
}

struct SurveyedHost {
    name: String,
    node: String,
    is_control_plane: bool,
    is_reachable: bool,
}

impl Closing {
    pub fn note_survey(&mut self, survey: &Survey) {
        let host = |listed: &Listed<'_>| SurveyedHost {
            name: listed.name.to_owned(),
            node: (listed.identity.and_then(|identity| identity.certified_name.as_deref()))
                .unwrap_or(listed.name)
                .to_owned(),
            is_control_plane: listed.is_control_plane,
            is_reachable: listed.identity.is_some(),
        };
        self.reach = Some(Reach {
            kubectl: survey.kubectl.clone(),
            control_planes: survey.reachable_control_planes().into_iter().cloned().collect(),
            hosts: survey.listed().iter().map(host).collect(),
            has_workers: true,
        });
    }

    /// For a survey that left the workers out.
    pub fn note_control_planes(&mut self, survey: &Survey) {
        self.note_survey(survey);
        self.reach.iter_mut().for_each(|reach| reach.has_workers = false);
    }

    /// Gives each host the Node that it has been matched to.
    pub fn note_members(&mut self, members: &[Member]) {
        let nodes: BTreeMap<_, _> = members.iter().map(|it| (&it.machine.name, &it.node)).collect();
        for host in self.reach.iter_mut().flat_map(|reach| &mut reach.hosts) {
            if let Some(node) = nodes.get(&host.name) {
                host.node.clone_from(node);
            }
        }
    }

    /// From here on, this run is the cluster's last.
    pub fn take_charge(&mut self) {
        self.is_in_charge = true;
        let machines = self.reach.iter().flat_map(|reach| &reach.control_planes);
        LastRun::forget(&machines.collect::<Vec<_>>());
    }

    pub fn queue(&mut self, hosts: impl IntoIterator<Item = String>) {
        self.turns = hosts.into_iter().map(|host| (host, false)).collect();
    }
}

impl Reach {
    fn api(&self) -> Api<'_> {
        Api { kubectl: &self.kubectl, observer: &Unobserved, patience: Duration::ZERO }
    }

    /// Those that are still worth asking.
    fn control_planes(&self, end: &RunEnd<'_>) -> Vec<&Machine> {
        let lost = cause::lost_hosts(end);
        self.control_planes.iter().filter(|it| !lost.contains(it.name.as_str())).collect()
    }
}

/// Emits the conclusion, and keeps it in the cluster. The Lease must still be held.
pub fn conclude(state: &ClusterState, end: &RunEnd<'_>, sink: &dyn Sink) {
    let mut closing = std::mem::take(&mut *state.closing.lock());
    let upgrade = state.upgrade.lock();
    let given = closing.given.take();
    let has_succeeded = end.exit_code == 0;
    match &given {
        Some(plan) if plan.kind == ConclusionKind::Plan => {
            return sink.emit(Event::Conclusion(plan));
        }
        _ if has_succeeded && (end.check || closing.reach.is_none()) => return,
        _ => {}
    }
    let overview = Overview::take(&closing, upgrade.as_ref(), end);
    let account =
        Account { state, closing: &closing, upgrade: upgrade.as_ref(), overview, end, sink };
    if has_succeeded {
        return sink.emit(Event::Conclusion(&account.success()));
    }
    let (cause, next) = match (given, account.gate()) {
        (None, Some(held)) => held,
        (given, _) => (given.unwrap_or_else(|| cause::of(end, sink)), end.invocation.clone()),
    };
    let next = match closing.awaits_consent {
        Some(question) => next.with_variable(question.variable, true),
        None => next,
    };
    // First, since the sink learns from it which texts are secrets.
    sink.emit(Event::Conclusion(&account.with_work_left(cause.clone(), &next)));
    if closing.is_in_charge {
        account.keep(cause, next);
    }
}

struct Account<'a> {
    state: &'a ClusterState,
    closing: &'a Closing,
    upgrade: Option<&'a Upgrade>,
    overview: Overview,
    end: &'a RunEnd<'a>,
    sink: &'a dyn Sink,
}

impl Account<'_> {
    fn success(&self) -> Conclusion {
        let cluster = self.state.cluster.lock().clone();
        let unmanaged: Vec<_> =
            cluster.iter().flat_map(|it| &it.unmanaged_nodes).map(String::as_str).collect();
        let done =
            |headline| Conclusion { kind: ConclusionKind::Done, headline, sections: Vec::new() };
        let upgraded = self.upgrade.and_then(|it| upgraded(it, &unmanaged)).map(done);
        let mut conclusion =
            upgraded.or_else(|| self.closing.rehearsed.clone()).unwrap_or_else(|| {
                let command = self.end.invocation.command.join(" ");
                done(format!("Done: {} succeeded.", command.trim_start_matches("run ")))
            });
        let mut blocks = self.overview.remarks();
        if let Some(command) = self.uncordon() {
            blocks.extend([Block::Paragraph("To uncordon:".into()), command]);
        }
        if !blocks.is_empty() {
            conclusion.sections.insert(0, Section::untitled(blocks));
        }
        conclusion
    }

    /// A gate that waits for a person. After Ctrl-C or a failure the approval would skip a command
    /// that has not succeeded, or a question that nobody has answered.
    fn gate(&self) -> Option<(Conclusion, Invocation)> {
        let is_held = matches!(self.end.postponement, Some(Postponement::Gate(_)));
        let is_cut_short = self.end.is_interrupted || !self.end.failures.is_empty();
        let gate = self.upgrade?.record.held_at.filter(|_| is_held && !is_cut_short)?;
        let headline = format!("Stopped: {} waits for approval.", gate.describe());
        let cause = Conclusion { kind: ConclusionKind::Stopped, headline, sections: Vec::new() };
        Some((cause, self.end.invocation.clone().with_variable(APPROVAL_VARIABLE, gate)))
    }

    fn with_work_left(&self, mut conclusion: Conclusion, next: &Invocation) -> Conclusion {
        let has_failed = conclusion.kind == ConclusionKind::Failed;
        let offer = |title, text: &str, command| {
            Section::new(title, vec![Block::Paragraph(text.to_owned()), command])
        };
        let sections = &mut conclusion.sections;
        sections.extend(self.overview.section());
        if has_failed && !self.end.failures.is_empty() {
            let text = if self.state.has_cluster_diagnostics.load(Ordering::Relaxed) {
                "What failed, and the journals, pod logs and events that were saved:"
            } else {
                "What failed, with its output:"
            };
            let command = Block::Command(self.end.invocation.failed_logs());
            sections.push(offer("Evidence", text, command));
        }
        sections.extend(self.restore().filter(|_| has_failed).map(|command| {
            let text = "Only if the control plane cannot be repaired. It loses what was written \
                        to the cluster since the backup, and asks first:";
            offer("The way back", text, command)
        }));
        sections.extend(self.uncordon().map(|it| offer("The way back", "To uncordon:", it)));

        let does = if next.restarts {
            "does what is left"
        } else {
            "runs it again from the start, your own tasks included"
        };
        let advice = match (self.closing.awaits_consent, &self.end.postponement) {
            (Some(question), _) => format!("This accepts the loss, and {}s:", question.word),
            _ if has_failed => format!("Remove the cause. Then this {does}:"),
            (_, Some(Postponement::Gate(_))) if self.gate().is_some() => {
                format!("This approves, and {does}:")
            }
            (_, Some(Postponement::Window(_))) => format!("Once the window is open, this {does}:"),
            _ => format!("This {does}:"),
        };
        let mut blocks = Vec::from_iter(reads_pipe(next).then(|| {
            Block::Paragraph("The run read from a pipe, which you must give again.".into())
        }));
        match &self.closing.backup_choices {
            Some(names) => blocks.extend(self.backup_choices(names, next)),
            None => blocks.extend([Block::Paragraph(advice), Block::Command(next.line(self.sink))]),
        }
        sections.push(Section::new("Next", blocks));
        conclusion
    }

    /// These only check, since the run may carry a consent that was meant for another backup.
    fn backup_choices(&self, names: &[String], next: &Invocation) -> Vec<Block> {
        const MOST_OFFERED: usize = 5;
        let advice = if names.is_empty() {
            "Find a backup with a snapshot of etcd, and name the folder that holds it in `backup_dir`."
        } else {
            "Choose a backup; the newest is first. Each command says what its restore would lose, \
             and changes nothing. To restore, run it again without --check:"
        };
        let commands = names.iter().take(MOST_OFFERED).map(|name| {
            let restore = next.clone().for_real().with_variable("restore_backup", name);
            Block::Command(format!("{} --check", restore.line(self.sink)))
        });
        [Block::Paragraph(advice.to_owned())].into_iter().chain(commands).collect()
    }

    fn restore(&self) -> Option<Block> {
        self.upgrade?.interrupted().find(|node| node.is_control_plane())?;
        let restore = self.end.invocation.clone().for_playbook("restore_control_plane");
        let restore = restore.with_variable("restore_backup", self.closing.backup.as_ref()?);
        Some(Block::Command(restore.line(self.sink)))
    }

    fn uncordon(&self) -> Option<Block> {
        let hosts = Some(self.overview.only_cordoned()).filter(|hosts| !hosts.is_empty())?;
        let uncordon = self.end.invocation.clone().for_playbook("uncordon_workers");
        Some(Block::Command(uncordon.clearing("node_selector").limited_to(&hosts).line(self.sink)))
    }

    fn keep(&self, cause: Conclusion, next: Invocation) {
        let Some(reach) = &self.closing.reach else { return };
        let api = reach.api();
        let lease = self.state.lease.lock();
        let held = lease.as_ref().filter(|_| self.overview.is_current).map(|it| it.confirm(api));
        if matches!(held, Some(Err(KubeError::LeaseLost(_)))) {
            return;
        }
        let has_begun = self.upgrade.is_some_and(|upgrade| upgrade.hop.is_some());
        let marks = self.overview.has_marks().then_some(Trace::Marks);
        let left = if has_begun { Some(Trace::Record) } else { marks };
        let last = LastRun::new(next, self.sink).because_of(cause, self.sink);
        let last = LastRun { left, is_restore: self.closing.is_restore, ..last };
        let mut is_kept = last.save(&reach.control_planes(self.end));
        // The record is read anew, since the run may have removed it before it failed.
        if has_begun
            && matches!(held, Some(Ok(())))
            && let Ok(Some(record)) = UpgradeRecord::load(api)
        {
            is_kept |= UpgradeRecord { last_run: Some(last), ..record }.save(api).is_ok();
        }
        if !is_kept {
            let warning = "no control plane could note why the run ended, so `refit cluster \
                           status` will not tell";
            self.sink.emit(Event::Diagnostic(&Diagnostic::warning(warning)));
        }
    }
}

/// Nothing if the run only planned the upgrade.
fn upgraded(upgrade: &Upgrade, unmanaged: &[&str]) -> Option<String> {
    let target = upgrade.record.target;
    let left: Vec<_> = upgrade.nodes.iter().filter(|node| node.needs(target)).collect();
    let names: Vec<_> = left.iter().map(|node| node.name.as_str()).collect();
    match left[..] {
        [] if unmanaged.is_empty() => Some(format!("Done: every node runs {target}.")),
        [] => Some(format!(
            "Done: every managed node runs {target}. Left out as unmanaged: {}.",
            nodes::some_of(unmanaged)
        )),
        _ if left.iter().any(|node| node.is_chosen) => None,
        _ => Some(format!(
            "Done: the chosen nodes run {target}. Still to be upgraded: {}.",
            nodes::some_of(&names)
        )),
    }
}

/// As with `-e @<(secrets)` or `plan apply -`.
fn reads_pipe(invocation: &Invocation) -> bool {
    let values = invocation.flags.iter().filter_map(Flag::text);
    values.chain(invocation.command.iter().map(String::as_str)).any(|word| {
        let path = word.rsplit('@').next().unwrap_or(word);
        matches!(path, "-" | "/dev/stdin") || path.starts_with("/dev/fd/")
    })
}
