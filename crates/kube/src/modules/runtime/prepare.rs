use refit_builtin::package_manager::open_scratch;
use refit_module::{Cause, Context, Failure, Module, ModuleResult, Outcome, Params};

use super::examination::Examination;
use super::note::Note;
use super::source::{Packaging, Source};
use super::{Target, reported};
use crate::containerd::trial::{self, Verdict};
use crate::containerd::{Installation, Judgement};
use crate::modules::cluster::session::Session;
use crate::rehearsal::Halt;
use crate::{KubeError, Machine};

/// Brings a release of containerd to the node, and has it judge the node's configuration. It
/// installs nothing, and in check mode keeps nothing. Returns the `work` that the node lacks, and
/// what is `kept` in force.
#[derive(Params)]
pub struct ContainerdPrepare {
    #[param(flatten)]
    target: Target,
    /// Also start it with that configuration, where it can reach and change nothing.
    #[param(default = true)]
    rehearse: bool,
}

refit_module::register!(ContainerdPrepare);

impl Module for ContainerdPrepare {
    const NAMES: &[&str] = &["refit.k8s.containerd_prepare"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (session, version) = (Session::of(cx)?, self.target.version()?);
        let (work, kept) = match self.prepare(cx, &session) {
            Err(failure) if cx.check && matches!(failure.cause, Cause::Failed) => {
                let what = session.member()?.machine.name.clone();
                session.verdict(Err(KubeError::Blocked { what, causes: vec![failure.message] }))?;
                (format!("blocked on the way to {version}"), String::new())
            }
            other => other?,
        };
        let is_changed = cx.changed() || (cx.check && !work.is_empty());
        Ok(Outcome::new(is_changed).with("work", work).with("kept", kept))
    }
}

impl ContainerdPrepare {
    fn prepare(
        &self,
        cx: &Context<'_>,
        session: &Session<'_>,
    ) -> Result<(String, String), Failure> {
        let (member, to) = (session.member()?, self.target.version()?);
        let (machine, host) = (&member.machine, &member.machine.name);
        // Its containerd may be down, and was judged before it was touched.
        if let Some(note) = Note::load(machine, to)? {
            note.settings.secrets().iter().for_each(|it| cx.sink().learn_secret(it));
            return Ok((format!("{} to {to}", note.from), note.settings.summary()));
        }
        if reported(session.api(), member)? == Some(to) {
            return Ok(Default::default());
        }
        let installation = &Installation::on(machine)?;
        let examination = Examination { cx, machine, installation, target: &self.target };
        let from = examination.running_version()?;
        if from == to {
            return Ok(Default::default());
        }
        if from > to {
            return Err(Failure::new(format!(
                "{host} runs containerd {from} already; refit does not downgrade it, so {to} is \
                 refused"
            )));
        }

        let mut settings = self.target.source(cx)?;
        // /tmp is often mounted noexec.
        let scratch = cx.check.then(|| open_scratch(cx, Some("/var/cache".into()))).transpose()?;
        if let Some(scratch) = &scratch {
            settings.cache_dir.clone_from(&scratch.path);
        }
        let packaging = Packaging::of(cx, machine, installation)?;
        let source = Source { cx, machine, installation, packaging: packaging.as_ref(), settings };
        if !source.is_staged(to) {
            if cx.check {
                source.stage(from, to)?;
            }
            cx.change(|| source.stage(from, to))?;
        }
        let program = source.staged_program(to);
        let judgement = examination.before(&program)?;
        if self.rehearse {
            self.try_out(cx, machine, installation, &program, &judgement)?;
        }
        let way =
            packaging.map_or("the release archive".into(), |it| format!("the package {}", it.name));
        let mut work = format!("{from} to {to}, from {way}");
        if !judgement.edits.is_empty() {
            work =
                format!("{work}; {} {}", installation.configuration, judgement.edits.join(" and "));
        }
        Ok((work, judgement.settings.summary()))
    }

    fn try_out(
        &self,
        cx: &Context<'_>,
        machine: &Machine,
        installation: &Installation,
        program: &str,
        judgement: &Judgement,
    ) -> Result<(), Failure> {
        let (host, version) = (&machine.name, self.target.version()?);
        cx.status(&format!("trying containerd {version}"));
        match trial::run(machine, cx, installation, program, judgement.rewritten.as_deref()) {
            Ok(Verdict::Starts) => Ok(()),
            Ok(Verdict::Unknown(words)) => {
                cx.warn(format!("containerd {version} could not be tried in isolation: {words}"));
                Ok(())
            }
            Ok(Verdict::Refused(words)) | Err(Halt::Failed { words, .. }) => {
                Err(Failure::new(format!(
                    "in the rehearsal on {host}, containerd {version} does not serve CRI with {}: \
                     {words}",
                    installation.configuration
                )))
            }
            Err(Halt::Impossible(why)) => Err(Failure::new(format!(
                "the rehearsal cannot run on {host}: {why}. `upgrade_rehearsal: false` leaves it out"
            ))),
            Err(Halt::Error(error)) => Err(error.into()),
        }
    }
}
