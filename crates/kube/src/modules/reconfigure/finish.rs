use refit_event::conclusion::{Block, Conclusion, ConclusionKind, Section};
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::Planned;
use super::take_back::undos;
use crate::Machine;
use crate::modules::cluster::session::Session;
use crate::program::in_parallel;
use crate::proposal::{abridged, paragraph};
use crate::reconfigure::{AHEAD, File, Stage, Undo};

/// Ends a rollout. After a good one it writes kubeadm's ConfigMaps, if every node has the change.
/// After one that was taken back it fails, with the cause. Either way the nodes forget their old files.
#[derive(Params)]
pub struct ReconfigureFinish {
    /// The hosts that the run may change.
    hosts: Vec<String>,
}

refit_module::register!(ReconfigureFinish);

impl Module for ReconfigureFinish {
    const NAMES: &[&str] = &["refit.k8s.reconfigure_finish"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (session, planned) = (Session::of(cx)?, cx.run_state::<Planned>());
        let all: Vec<_> = session.cluster.reachable().map(|member| &member.machine).collect();
        let own: Vec<_> = all.iter().copied().filter(|it| self.hosts.contains(&it.name)).collect();
        let undos = undos(&session, &self.hosts)?;
        let failed = undos.iter().find_map(|(it, undo)| Some((&it.name, undo.failure.as_ref()?)));
        if let Some((host, why)) = failed {
            let names = |is_back: bool| {
                let chosen =
                    undos.iter().filter(|(_, it)| (it.stage == Stage::TakenBack) == is_back);
                chosen.map(|(machine, _)| &machine.name).collect::<Vec<_>>()
            };
            let failure = format!("The change failed on {host}: {why}");
            if !names(false).is_empty() {
                let left = abridged(names(false));
                return Err(Failure::new(format!("{failure}\nNot taken back yet: {left}.")));
            }
            put(&session, &own, |_| vec![Undo::removal()])?;
            let back = format!(
                "Taken back: {}. The nodes and kubeadm's ConfigMaps are as they were.",
                abridged(names(true))
            );
            // Otherwise the run would end with the node's own failure, which says nothing of this.
            let (cause, more) = why.split_once('\n').unwrap_or((why, ""));
            let more = (!more.is_empty()).then(|| Block::Quote(more.to_owned()));
            session.shared.conclude(Conclusion {
                kind: ConclusionKind::Failed,
                headline: format!("The change failed on {host}: {cause}"),
                sections: vec![Section::untitled(
                    more.into_iter().chain([paragraph(&back)]).collect(),
                )],
            });
            return Err(Failure::new(format!("{failure}\n{back}")));
        }

        let (rollout, changes) = (planned.rollout()?, planned.changes.lock().clone());
        let records = |it: &Machine| changes.get(&it.name).map(|it| it.records.clone());
        put(&session, &own, |machine| records(machine).unwrap_or_default())?;
        // Before the ConfigMaps, so that no node is ever taken back behind them.
        put(&session, &own, |_| vec![Undo::removal()])?;
        if !rollout.changed.is_empty() && planned.lagging.lock().is_empty() {
            session.change(|| rollout.store(session.api()))?;
            put(&session, &all, |_| vec![File::plain(AHEAD.to_owned(), None)])?;
        }
        Ok(Outcome::new(cx.changed()))
    }
}

/// Writes or removes those of each machine's files that differ.
fn put(
    session: &Session<'_>,
    machines: &[&Machine],
    files: impl Fn(&Machine) -> Vec<File> + Sync,
) -> Result<(), Failure> {
    let due = in_parallel(machines, |&machine| {
        let due = files(machine).into_iter().filter(|it| !it.is_on(machine).unwrap_or(false));
        due.map(|file| (machine, file)).collect::<Vec<_>>()
    })
    .concat();
    if !due.is_empty() {
        let write =
            || in_parallel(&due, |(machine, file)| file.put_on(machine)).into_iter().collect();
        session.change::<()>(write)?;
    }
    Ok(())
}
