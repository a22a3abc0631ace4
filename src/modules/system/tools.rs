//! Running the programs that administer a node.

use crate::host::Command;
use crate::modules::{Context, Failure};

impl Context<'_> {
    /// An environment variable, as a command of this task would see it.
    pub fn node_variable(&self, name: &str) -> Result<Option<String>, Failure> {
        let session = self.host()?.session()?;
        let of_task = self.environment.iter().rfind(|(own, _)| own == name).map(|(_, value)| value);
        Ok(of_task.or(session.env.get(name)).cloned())
    }

    /// A command that is also sought in the `sbin` folders, and that answers in English.
    pub fn system_command(
        &self,
        argv: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Command, Failure> {
        let path = self.node_variable("PATH")?.unwrap_or_else(|| "/usr/bin:/bin".into());
        let env = vec![
            ("PATH".into(), format!("{path}:/usr/local/sbin:/usr/sbin:/sbin")),
            ("LC_ALL".into(), "C".into()),
        ];
        Ok(Command { env, ..Command::new(argv) })
    }

    /// Makes a change by running a [`Self::system_command`], which must succeed.
    pub fn administer(
        &self,
        argv: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<(), Failure> {
        let command = self.system_command(argv)?;
        let what = format!("{} failed", command.argv.first().map_or("", String::as_str));
        self.change(|| self.run(command)?.or_fail(&what)).map(drop)
    }
}
