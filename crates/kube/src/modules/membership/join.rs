use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params, RunScoped};
use refit_value::Map;

use crate::control_plane::Watch;
use crate::maintenance::boot;
use crate::membership::join::{Census, Joiner, Note, Setting, Wishes};
use crate::modules::cluster::board;
use crate::modules::cluster::session::Session;
use crate::modules::settings::{given, grouped};
use crate::objects::{NOT_READY_TAINT, Node};
use crate::{Api, KubeError, cause, kubeadm};

/// Takes one step of the join of the task's host. Each can be repeated.
#[derive(Params)]
pub struct Join {
    /// `join` runs kubeadm with a token of its own, and undoes a join that fails. `settle` gives the
    /// node its labels and waits for it. `finish` removes the note by which a later run resumes.
    step: Step,
    /// Any of `node_name`, `address`, `cri_socket`, `like` (the only peer to take edits from) and
    /// `replaces` (the removed host whose labels and taints it gets).
    wishes: Map,
    /// A folder of kubeadm patches on the peers, which the node gets too.
    patches: Option<String>,
    /// The checks of kubeadm whose errors are only warnings.
    ignore_preflight_errors: Vec<String>,
    /// How long the step may take.
    #[param(default = 900)]
    timeout: Duration,
}

#[derive(Choice, Clone, Copy)]
enum Step {
    Join,
    Settle,
    Finish,
}

#[derive(Params)]
pub struct WishParams {
    /// The Node's name. By default the hostname.
    node_name: Option<String>,
    /// By default the one from which the host reaches a control plane.
    address: Option<String>,
    /// The runtime's socket.
    cri_socket: Option<String>,
    /// The only peer to take edits from.
    like: Option<String>,
    /// The removed host or Node whose labels and taints it gets.
    replaces: Option<String>,
}

impl From<WishParams> for Wishes {
    fn from(params: WishParams) -> Self {
        let WishParams { node_name: node, address, cri_socket: socket, like, replaces } = params;
        Self { node, address, socket, like, replaces }
    }
}

pub fn patches(folder: Option<&String>) -> Option<String> {
    given(folder).map(|folder| folder.trim_end_matches('/').to_owned())
}

/// The plan takes the census, and the steps share it.
#[derive(Default)]
pub struct SharedCensus(pub Mutex<Option<Arc<Census>>>);

impl RunScoped for SharedCensus {}

impl SharedCensus {
    /// A resumed run does not repeat the plan.
    fn get(&self, api: Api<'_>) -> Result<Arc<Census>, KubeError> {
        let mut known = self.0.lock();
        match &*known {
            Some(census) => Ok(census.clone()),
            None => Ok(known.insert(Arc::new(Census::take(api)?)).clone()),
        }
    }
}

refit_module::register!(Join);

impl Module for Join {
    const NAMES: &[&str] = &["refit.k8s.join"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let wishes = grouped::<WishParams>("wishes", self.wishes.clone())?.into();
        let (api, patches) = (session.api(), patches(self.patches.as_ref()));
        let census = cx.run_state::<SharedCensus>().get(api)?;
        let mut setting = Setting::load(&session.cluster, api, census, patches)?;
        setting.refresh(api, &cx.step.host, &wishes)?;
        let Some(joiner) = Joiner::of(&setting, &cx.step.host, wishes)? else {
            return Ok(Outcome::unchanged());
        };
        match self.step {
            Step::Join => self.join(cx, &session, &setting, &joiner)?,
            Step::Settle => self.settle(cx, &session, &setting, &joiner)?,
            Step::Finish => {
                session.change(|| Note::remove(joiner.machine))?;
                session.shared.closing.lock().turns.insert(joiner.host().to_owned(), true);
            }
        }
        Ok(Outcome::new(cx.changed()).with("node", &joiner.node))
    }
}

impl Join {
    fn join(
        &self,
        cx: &Context<'_>,
        session: &Session<'_>,
        setting: &Setting<'_>,
        joiner: &Joiner<'_>,
    ) -> Result<(), Failure> {
        let api = session.api();
        session.shared.closing.lock().note_members(&[joiner.as_member()]);
        if joiner.is_joined(api)? {
            return Ok(joiner.delete_tokens(api)?);
        }
        KubeError::unless_blocked("the host cannot join", joiner.refusals(api, setting)?)?;
        if joiner.note.is_some() {
            cx.progress("undoing the join that an earlier run left halfway");
            session.change(|| joiner.undo(api, setting))?;
        }
        let heritage = joiner.heritage(setting)?;
        KubeError::unless_blocked("the host cannot join", heritage.refusals.clone())?;
        let baseline = session.shared.baseline.lock().clone();
        let prepare = || {
            joiner.prepare(
                api,
                setting,
                &heritage,
                baseline,
                &self.ignore_preflight_errors,
                self.timeout,
            )
        };
        let Some((command, token)) = session.change(prepare)? else { return Ok(()) };
        cx.sink().learn_secret(&token);
        let ran = cx.shielded("kubeadm", || {
            cx.run_watched(&joiner.machine.host, command, &mut |_, _| {})
        })?;
        if ran.exit.success() {
            return Ok(joiner.delete_tokens(api)?);
        }

        let mut said = kubeadm::verdict(&ran.stderr);
        said.extend(ran.exit.timed_out.then_some("it has not ended within `join_timeout`"));
        let is_of_a_check = ran.stderr.contains(kubeadm::FAILED_CHECK);
        let clues = if is_of_a_check { Vec::new() } else { cause::of_machine(joiner.machine) };
        let sequel = match session.change(|| joiner.undo(api, setting)) {
            Ok(_) => "The join is undone.".to_owned(),
            Err(failure) => format!("The next run must undo the join: {}", failure.message),
        };
        let failed = format!("kubeadm join failed: {}\n{sequel}", said.join("\n  "));
        Err(Failure::new(cause::account(&failed, &clues))
            .with("rc", ran.exit.rc())
            .with("changed", true))
    }

    fn settle(
        &self,
        cx: &Context<'_>,
        session: &Session<'_>,
        setting: &Setting<'_>,
        joiner: &Joiner<'_>,
    ) -> Result<(), Failure> {
        let (api, node) = (session.api(), &joiner.node);
        let heritage = joiner.heritage(setting)?;
        session.change(|| joiner.complete(api, &heritage, self.timeout))?;
        // It takes no pod until a controller has lifted the taint, some seconds after it is Ready.
        let tainted = |node: &Node| {
            let has_it = node.spec.taints.iter().any(|taint| taint.key == NOT_READY_TAINT);
            (node.is_ready() && has_it).then(|| format!("it still has the taint {NOT_READY_TAINT}"))
        };
        boot::await_ready(api, joiner.machine, node, tainted, self.timeout)?;
        if joiner.is_control_plane {
            let (mut watch, explain) =
                (Watch::new(node, Some(setting.version)), || cause::of_machine(joiner.machine));
            let wait = api.wait(format!("the control plane of {node}"), self.timeout);
            wait.explained_by(&explain).until(|| watch.missing(api))?;
        }
        board::show_versions(cx, [(&joiner.machine.name, Some(setting.version))]);
        Ok(())
    }
}
