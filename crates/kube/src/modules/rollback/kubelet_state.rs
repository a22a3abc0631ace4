use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use crate::modules::cluster::session::Session;
use crate::rehearsal::kubelet::SetUp;

/// A kubelet refuses to start on one of these whose format or checksum it does not know. They hold
/// only what is given to pods. The device manager's file is not among them: that is skipped if it
/// cannot be read.
const CHECKPOINTS: [&str; 6] = [
    "cpu_manager_state",
    "memory_manager_state",
    "dra_manager_state",
    "pod_status_manager_state",
    "allocated_pods_state",
    "actuated_pods_state",
];

/// Renames the checkpoints of a drained node's stopped kubelet to NAME.before-rollback, so that an
/// older kubelet makes its own. Returns the `files`.
#[derive(Params)]
pub struct KubeletStateAside {}

refit_module::register!(KubeletStateAside);

impl Module for KubeletStateAside {
    const NAMES: &[&str] = &["refit.k8s.kubelet_state_aside"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let machine = &session.member()?.machine;
        if !cx.check && machine.kubelet_is_running() {
            return Err(Failure::new("the kubelet runs, and would write its checkpoints again"));
        }
        let (set_up, mut files) = (SetUp::on(session.member()?)?, Vec::new());
        let folder = set_up.as_ref().and_then(SetUp::root_folder).unwrap_or("/var/lib/kubelet");
        for path in CHECKPOINTS.map(|name| format!("{folder}/{name}")) {
            if machine.host.stat(&path)?.is_some() {
                let aside = format!("{path}.before-rollback");
                session.change(|| Ok(machine.host.rename(&path, &aside)?))?;
                files.push(path);
            }
        }
        Ok(Outcome::new(cx.changed()).with("files", files))
    }
}
