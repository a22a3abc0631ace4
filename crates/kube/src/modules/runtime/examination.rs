//! Whether a node's configuration survives the new containerd.

use refit_module::{Context, Failure, Scratch};

use super::Target;
use crate::containerd::{Difference, Installation, Judge, Judgement, Settings, version_of};
use crate::modules::images::{ANSWER_TIME, connect, socket_of};
use crate::{KubeError, Machine, Version};

/// The name under which such images are refused, and discarded.
const SCHEMA_1: &str = "schema-1-images";

pub struct Examination<'a> {
    pub cx: &'a Context<'a>,
    pub machine: &'a Machine,
    pub installation: &'a Installation,
    pub target: &'a Target,
}

impl Examination<'_> {
    pub fn running_version(&self) -> Result<Version, KubeError> {
        version_of(self.machine, &self.installation.running).ok_or_else(|| {
            let what = format!("the version of containerd on {}", self.machine.name);
            KubeError::unreadable(what, "`containerd --version` names none")
        })
    }

    /// Fails for anything that `program` would lose, unless the user discards it.
    pub fn before(&self, program: &str) -> Result<Judgement, Failure> {
        let (from, to) = (self.running_version()?, self.target.version()?);
        let old = (self.installation.running.as_str(), from);
        let mut judgement = self.judging(|judge| judge.compare(old, (program, to)))?;
        let mut lost = std::mem::take(&mut judgement.differences);

        let socket = socket_of(self.cx, self.target.socket.as_ref())?;
        let status = connect(self.cx, &socket, ANSWER_TIME)?.status();
        let status = status.map_err(|error| Failure::new(format!("{socket}: {error}")))?;
        let is_systemd = Settings::cgroup_driver_in_status(&status.configuration);
        if is_systemd.is_some_and(|it| it != judgement.settings.uses_systemd_cgroups()) {
            let account = "was edited after containerd started, so a restart would change the \
                           cgroup driver";
            lost.push(Difference { name: "SystemdCgroup".into(), account: account.into() });
        }
        if to.major >= 2 {
            match self.installation.schema_1_images(self.machine, &socket) {
                Ok(images) if images.is_empty() => {}
                Ok(images) => {
                    let account = format!("could not be pulled again; push them anew: {images}");
                    lost.push(Difference { name: SCHEMA_1.into(), account });
                }
                Err(error) => self.cx.warn(format!("schema 1 images were not looked for: {error}")),
            }
        }
        self.refuse(lost)?;
        Ok(judgement)
    }

    /// Of the installed program and the node's files, which a package may have added to.
    pub fn after(&self, settings: &Settings, defaults: &Settings) -> Result<(), Failure> {
        let (program, version) = (self.installation.program(), self.target.version()?);
        let now = self.judging(|judge| judge.settings((&program, version)))?;
        self.refuse(settings.differences(&now, defaults))
    }

    fn judging<T>(
        &self,
        ask: impl FnOnce(&Judge<'_>) -> Result<T, KubeError>,
    ) -> Result<T, Failure> {
        let Self { cx, machine, installation, .. } = *self;
        let (scratch, hide) =
            (Scratch::new(cx, None, true)?, |it: &str| cx.sink().learn_secret(it));
        Ok(ask(&Judge { machine, installation, scratch: &scratch.path, hide: &hide })?)
    }

    fn refuse(&self, differences: Vec<Difference>) -> Result<(), Failure> {
        let (discarded, refused): (Vec<_>, Vec<_>) =
            differences.into_iter().partition(|it| self.target.discard.contains(&it.name));
        let line = |it: Difference| format!("`{}` {}", it.name, it.account);
        discarded.into_iter().for_each(|it| self.cx.warn(format!("discarded: {}", line(it))));
        if refused.is_empty() {
            return Ok(());
        }
        let what = format!(
            "containerd {} would not keep what is in force on {} ({})",
            self.target.version()?,
            self.machine.name,
            self.installation.configuration
        );
        let advice = "Change these first, or name them in `containerd_discard`.".to_owned();
        let causes = refused.into_iter().map(line).chain([advice]).collect();
        Err(KubeError::Blocked { what, causes }.into())
    }
}
