use refit_module::{Choice, Context, Module, ModuleResult, Outcome, Params};

use crate::health::Baseline;
use crate::membership::{Departure, Leaver, Stage};
use crate::modules::cluster::session::Session;

/// Takes one step of the removal of the task's host, which may be dead. Each can be repeated.
#[derive(Params)]
pub struct Removal {
    /// `begin` records the removal, with the Node's labels and taints, and `abandon` takes that
    /// back. After `commit` there is no way back. `leave_etcd` ends the API server and removes the member. `delete_node` stops the
    /// kubelet first. `reset` erases the node's files. `finish` leaves the record to a replacement.
    step: Step,
}

#[derive(Choice, Clone, Copy)]
enum Step {
    Begin,
    Abandon,
    Commit,
    LeaveEtcd,
    DeleteNode,
    Reset,
    Finish,
}

refit_module::register!(Removal);

impl Module for Removal {
    const NAMES: &[&str] = &["refit.k8s.removal"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, host) = (session.api(), &*cx.step.host);
        let leaver = Leaver::of(&session.cluster, host, &api.nodes()?, &Departure::all(api)?)?;
        let is_due = match self.step {
            Step::LeaveEtcd => leaver.is_control_plane,
            Step::Reset => leaver.fault.is_none(),
            _ => true,
        };
        let baseline = session.shared.baseline.lock().clone();
        if is_due {
            session.change(|| match self.step {
                Step::Begin => leaver.record(api, baseline, Stage::Begun),
                Step::Commit => leaver.record(api, baseline, Stage::Emptied),
                Step::Abandon => leaver.unfinished().map_or(Ok(()), |it| it.forget(api)),
                Step::LeaveEtcd => leaver.leave_etcd(api),
                Step::DeleteNode => leaver.delete_node(api),
                Step::Reset => leaver.reset(api),
                Step::Finish => leaver.record(api, Baseline::new(), Stage::Finished),
            })?;
        }
        if matches!(self.step, Step::Finish) {
            session.shared.closing.lock().turns.insert(host.to_owned(), true);
        }
        Ok(Outcome::new(cx.changed()))
    }
}
