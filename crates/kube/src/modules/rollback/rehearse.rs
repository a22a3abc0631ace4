use refit_module::{Context, Module, ModuleResult, Outcome, Params};
use refit_value::Map;

use crate::modules::binaries::Origin;
use crate::modules::cluster::session::Session;
use crate::rehearsal::kubelet::{SetUp, Trial, Verdict};
use crate::rehearsal::{Halt, Needs, Sandbox};
use crate::{KubeError, Version};

/// Starts an earlier release's kubelet with the node's flags and files as they are, where it can
/// reach and change nothing. Fails if it refuses them.
#[derive(Params)]
pub struct RehearseRollback {
    /// The release.
    version: Version,
    /// Where the kubelet comes from, as for `binary_fetch`.
    source: Map,
    /// The folder on the node in which the scratch folder is made.
    #[param(default = "/var/lib")]
    dir: String,
}

refit_module::register!(RehearseRollback);

impl Module for RehearseRollback {
    const NAMES: &[&str] = &["refit.k8s.rehearse_rollback"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (member, version) = (session.member()?, self.version);
        let Some(set_up) = SetUp::on(member)? else {
            cx.warn(
                "the kubelet could not be tried, since systemd does not show how it is started",
            );
            return Ok(Outcome::unchanged());
        };
        cx.status(&format!("trying the kubelet of {version}"));
        let (memory, disk, addresses) = (256 << 20, 300 << 20, Vec::new());
        let needs = Needs { name: "kubelet", folder: &self.dir, memory, disk, addresses };
        let verdict = match Sandbox::open(&member.machine, cx, &needs) {
            Ok(sandbox) => {
                let (sandbox, program) = (&sandbox, &format!("{}/kubelet", sandbox.scratch()));
                Origin::require(cx, self.source)?.copy_program(cx, "kubelet", version, program)?;
                Trial { sandbox, program, version, configuration: None, retired_flags: &[] }
                    .run(&set_up)
            }
            Err(halt) => Err(halt),
        };
        let host = &member.machine.name;
        let (what, cause) = match verdict {
            Ok(Verdict::Accepted) => return Ok(Outcome::unchanged()),
            Ok(Verdict::Ignores(words)) => {
                cx.warn(format!("kubelet {version} ignores a setting: {words}"));
                return Ok(Outcome::unchanged());
            }
            Ok(Verdict::Unknown(why)) => {
                cx.warn(format!("kubelet {version} could not be tried in full: {why}"));
                return Ok(Outcome::unchanged());
            }
            Ok(Verdict::Refused(words)) | Err(Halt::Failed { words, .. }) => {
                (format!("in the rehearsal on {host}, kubelet {version} does not start"), words)
            }
            Err(Halt::Impossible(why)) => (format!("the rehearsal cannot run on {host}"), why),
            Err(Halt::Error(error)) => return Err(error.into()),
        };
        session.verdict(Err(KubeError::Blocked { what, causes: vec![cause] }))
    }
}
