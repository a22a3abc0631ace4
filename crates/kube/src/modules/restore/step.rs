use std::time::Duration;

use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params};

use super::params::own_machine;
use crate::modules::images::connect;
use crate::restore::{Part, Work};

const PATIENCE: Duration = Duration::from_mins(2);

/// Takes a prepared node one step further, unless an earlier run did.
#[derive(Params)]
pub struct RestoreStep {
    /// The node's part.
    part: Part,
    /// `stop` ends a control plane's kubelet and static pods, an external etcd's member, and a
    /// worker's kubelet if it is to be replaced. `replace` moves etcd's data aside, and puts the
    /// backup's data and files in place. `start` starts an external etcd's member. `finish` notes
    /// that the restore is over.
    step: Step,
    /// A control plane's CRI socket, for `stop`.
    #[param(default = "")]
    socket: String,
}

#[derive(Choice, Clone, Copy)]
enum Step {
    Stop,
    Replace,
    Start,
    Finish,
}

refit_module::register!(RestoreStep);

impl Module for RestoreStep {
    const NAMES: &[&str] = &["refit.k8s.restore_step"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let work = Work { machine: &own_machine(cx)?, part: &self.part };
        let changed = cx.change(|| match self.step {
            Step::Stop => work.stop(|component| self.end_pod(cx, component)),
            Step::Replace => cx.shielded("the restore of the files", || Ok(work.replace()?)),
            Step::Start => Ok(work.start()?),
            Step::Finish => Ok(work.finish()?),
        })?;
        Ok(Outcome::new(changed == Some(true)))
    }
}

impl RestoreStep {
    /// Through the runtime, because the kubelet may be what is broken.
    fn end_pod(&self, cx: &Context<'_>, component: &str) -> Result<(), Failure> {
        let failure = |error| Failure::new(format!("{component} cannot be stopped: {error}"));
        let runtime = || connect(cx, &self.socket, PATIENCE);
        let labels = [
            ("io.kubernetes.pod.namespace", "kube-system"),
            ("tier", "control-plane"),
            ("component", component),
        ];
        for pod in runtime()?.pods(&labels).map_err(failure)? {
            runtime()?.stop_pod(&pod).map_err(failure)?;
        }
        Ok(())
    }
}
