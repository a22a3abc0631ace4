use refit_module::{Context, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use crate::KubeError;
use crate::maintenance::Note;
use crate::maintenance::patching::{self, Stage, Turn};
use crate::modules::cluster::session::Session;
use crate::upgrade::Pace;

/// Orders work that goes node by node: what an earlier run left unfinished, then the control planes,
/// then the workers. Returns the `hosts` in their order and the `batch_sizes`; those that have work
/// `due`; whether an earlier run is `resumed`, whose health baseline then stands; the hosts that it
/// left `out_of_service`; and the `steps` for `refit.k8s.propose`.
#[derive(Params)]
pub struct MaintenancePlan {
    /// What the work is, as in `refit.k8s.maintenance`.
    purpose: String,
    /// For each host that may be changed, a line on what it lacks. It is empty if that is nothing.
    work: Map,
    /// The inventory's group etcd. A worker among them goes alone, as a control plane does.
    etcd: Vec<String>,
    /// How many workers go at a time.
    #[param(default = 1)]
    max_parallel_workers: Pace,
}

refit_module::register!(MaintenancePlan);

impl Module for MaintenancePlan {
    const NAMES: &[&str] = &["refit.k8s.maintenance_plan"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (members, nodes) = (&session.cluster.members, session.api().nodes()?);
        let work_of = |host: &str| self.work.get(host).map(ToString::to_string);
        let mut turns = Vec::new();
        for member in members {
            let host = &member.machine.name;
            let node = (nodes.iter().find(|node| node.name() == member.node))
                .ok_or_else(|| KubeError::UnknownNode(member.node.clone()))?;
            let note = Note::of(node).filter(|note| note.purpose == self.purpose);
            match (work_of(host), &note) {
                (None, Some(_)) => {
                    cx.warn(format!(
                        "an earlier run left {host} unfinished, and this run leaves it out"
                    ));
                    continue;
                }
                (work, None) if work.as_ref().is_none_or(String::is_empty) => continue,
                (_, Some(note)) => session.shared.baseline.lock().clone_from(&note.baseline),
                (_, None) => drop(session.verdict(Note::own(node, &self.purpose).map(drop))?),
            }
            turns.push(Turn {
                host: host.clone(),
                goes_alone: member.is_control_plane || self.etcd.contains(host),
                zone: node.zone().to_owned(),
                stage: Stage::of(node, note.as_ref()),
                patched: None,
            });
        }

        let workers = members.iter().filter(|member| !member.is_control_plane).count();
        let batches = patching::batches(turns, self.max_parallel_workers.of(workers));
        let turns = || batches.iter().flatten();
        session.shared.closing.lock().queue(turns().map(|turn| turn.host.clone()));
        let work = |turn: &Turn| work_of(&turn.host).filter(|work| !work.is_empty());
        let step = |index: usize, turn: &Turn| {
            let begun = (turn.stage != Stage::Untouched).then(|| "left unfinished".to_owned());
            let facts: Vec<_> = begun.into_iter().chain(work(turn)).collect();
            format!("{}. {}: {}", index + 1, turn.host, facts.join(", "))
        };
        let steps = (batches.iter().enumerate())
            .flat_map(|(index, batch)| batch.iter().map(move |turn| step(index, turn)));
        let hosts = |is_wanted: &dyn Fn(&Turn) -> bool| -> Value {
            turns().filter(|turn| is_wanted(turn)).map(|turn| &turn.host).collect()
        };
        Ok(Outcome::unchanged()
            .with("hosts", hosts(&|_| true))
            .with("batch_sizes", batches.iter().map(Vec::len).collect::<Value>())
            .with("due", hosts(&|turn| work(turn).is_some()))
            .with("resumed", turns().any(|turn| turn.stage != Stage::Untouched))
            .with("out_of_service", hosts(&|turn| turn.stage == Stage::OutOfService))
            .with("steps", steps.collect::<Value>()))
    }
}
