use std::collections::BTreeMap;

use refit_builtin::is_jump_host;
use refit_event::Event;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use crate::maintenance::patching::{self, History, PURPOSE, Stage, Turn};
use crate::maintenance::{Note, boot};
use crate::modules::cluster::session::Session;
use crate::objects::Node;
use crate::upgrade::Pace;
use crate::{KubeError, Member};

/// Decides which nodes to patch, the longest unpatched first, and shows that. Returns the `hosts`
/// in their order and the `batch_sizes`; those that are `due` to be drained; whether an earlier
/// run is `resumed`, whose health baseline then stands; and the hosts that it left `out_of_service`.
#[derive(Params)]
pub struct PatchPlan {
    /// For each host that may be changed, the result of `refit.k8s.os_updates`.
    updates: Map,
    /// The inventory's group etcd. A worker among them goes alone, as a control plane does.
    etcd: Vec<String>,
    /// How many workers go at a time.
    #[param(default = 1)]
    max_parallel_workers: Pace,
}

/// What a node lacks.
struct Lack {
    packages: usize,
    needs_reboot: bool,
}

refit_module::register!(PatchPlan);

impl Module for PatchPlan {
    const NAMES: &[&str] = &["refit.k8s.patch_plan"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (members, nodes) = (&session.cluster.members, session.api().nodes()?);
        let (mut turns, mut lacks) = (Vec::new(), BTreeMap::new());
        for member in members {
            let host = &member.machine.name;
            let node = (nodes.iter().find(|node| node.name() == member.node))
                .ok_or_else(|| KubeError::UnknownNode(member.node.clone()))?;
            let note = Note::of(node).filter(|note| note.purpose == PURPOSE);
            let Some((_, found)) = self.updates.named().find(|(name, _)| name == host) else {
                if note.is_some() {
                    cx.warn(format!(
                        "an earlier run left {host} unfinished, and this run leaves it out"
                    ));
                }
                continue;
            };
            let lack = Lack::of(member, node, note.as_ref(), found)?;
            if lack.is_none() && note.is_none() {
                continue;
            }
            session.verdict(Note::own(node, PURPOSE).map(drop))?;
            if lack.is_some() && is_jump_host(&*member.machine.host)? {
                return Err(Failure::new(format!(
                    "refit runs on {host}, and cannot reboot it; leave it out with --limit"
                )));
            }
            if let Some(note) = &note {
                session.shared.baseline.lock().clone_from(&note.baseline);
            }
            lacks.extend(lack.map(|lack| (host.clone(), lack)));
            turns.push(Turn {
                host: host.clone(),
                goes_alone: member.is_control_plane || self.etcd.contains(host),
                zone: node.zone().to_owned(),
                stage: Stage::of(node, note.as_ref()),
                patched: History::of(node).patched,
            });
        }

        let workers = members.iter().filter(|member| !member.is_control_plane).count();
        let batches = patching::batches(turns, self.max_parallel_workers.of(workers));
        let message = describe(&batches, &lacks);
        cx.sink().emit(Event::Note { verbosity: 0, host: None, message: &message });
        let turns = || batches.iter().flatten();
        session.shared.closing.lock().queue(turns().map(|turn| turn.host.clone()));
        let out_of_service = turns().filter(|turn| turn.stage == Stage::OutOfService);
        Ok(Outcome::unchanged()
            .with("hosts", turns().map(|turn| &turn.host).collect::<Value>())
            .with("batch_sizes", batches.iter().map(Vec::len).collect::<Value>())
            .with("due", lacks.keys().collect::<Value>())
            .with("resumed", turns().any(|turn| turn.stage != Stage::Untouched))
            .with("out_of_service", out_of_service.map(|turn| &turn.host).collect::<Value>()))
    }
}

impl Lack {
    /// Nothing if the node need not be drained.
    fn of(
        member: &Member,
        node: &Node,
        note: Option<&Note>,
        found: &Value,
    ) -> Result<Option<Self>, KubeError> {
        let packages = found.get("packages").and_then(Value::as_list).map_or(0, <[Value]>::len);
        let asks = found.get("reboot_required").is_some_and(Value::is_truthy);
        if packages == 0 && !asks {
            return Ok(None);
        }
        let boot_id = boot::id(&member.machine)?;
        let needs_reboot = asks && History::of(node).futile_reboot.as_ref() != Some(&boot_id);
        // After its one reboot a node is only brought back. Newer packages wait for the next run.
        let is_over = note.is_some_and(|note| note.has_had_reboot(&boot_id));
        Ok((!is_over && (packages > 0 || needs_reboot)).then_some(Self { packages, needs_reboot }))
    }
}

fn describe(batches: &[Vec<Turn>], lacks: &BTreeMap<String, Lack>) -> String {
    if batches.is_empty() {
        return "Nothing to patch: no chosen node has a package to install or needs a reboot."
            .to_owned();
    }
    let mut lines = vec!["Plan: the longest unpatched first".to_owned()];
    for (index, batch) in batches.iter().enumerate() {
        for turn in batch {
            let lack = lacks.get(&turn.host);
            let facts = [
                (turn.stage != Stage::Untouched).then(|| "left unfinished".to_owned()),
                lack.filter(|lack| lack.packages > 0)
                    .map(|lack| format!("{} to install", lack.packages)),
                lack.filter(|lack| lack.needs_reboot).map(|_| "reboot pending".to_owned()),
                Some(turn.patched.map_or("no patch on record".to_owned(), |time| {
                    format!("patched {}", time.format("%F %R UTC"))
                })),
            ];
            let facts: Vec<_> = facts.into_iter().flatten().collect();
            lines.push(format!("  {}. {}: {}", index + 1, turn.host, facts.join(", ")));
        }
    }
    lines.join("\n")
}
