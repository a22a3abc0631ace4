//! Running the programs that administer a node.

use refit_host::{Command, HostError};

use crate::{Context, Failure, Ran};

impl Context<'_> {
    /// An environment variable, as a command of this task would see it.
    pub fn node_variable(&self, name: &str) -> Result<Option<String>, Failure> {
        let session = self.host()?.session()?;
        let of_task = self.environment.iter().rfind(|(own, _)| own == name).map(|(_, value)| value);
        Ok(of_task.or(session.env.get(name)).cloned())
    }

    /// A command with the `sbin` folders on its `PATH` and the C locale, so that its output can be
    /// parsed.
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

    /// Runs a [`Self::system_command`] that changes nothing.
    pub fn probe(&self, argv: impl IntoIterator<Item = impl Into<String>>) -> Result<Ran, Failure> {
        self.query(self.system_command(argv)?)
    }

    /// Like [`Self::probe`], for a program that the node may lack. Gives its stdout if it
    /// succeeded.
    pub fn probe_optional(
        &self,
        argv: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Option<String>, Failure> {
        match self.host()?.capture(&self.in_task(self.system_command(argv)?)) {
            Ok(ran) => Ok(ran.exit.success().then(|| String::from_utf8_lossy(&ran.stdout).into())),
            Err(HostError::File(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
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

/// A command line, built option by option.
#[derive(Clone)]
pub struct Arguments(Vec<String>);

impl Arguments {
    pub fn of(program: &str) -> Self {
        Self(vec![program.into()])
    }

    pub fn words(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.extend(words.into_iter().map(Into::into));
        self
    }

    pub fn flag(self, flag: &str, is_set: bool) -> Self {
        self.words(is_set.then_some(flag))
    }

    pub fn option(self, name: &str, value: Option<impl ToString>) -> Self {
        self.words(value.into_iter().flat_map(|value| [name.to_owned(), value.to_string()]))
    }

    /// Adds `--` and the operands, so that one that starts with a dash is not taken for an option.
    pub fn operands(self, operands: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.words(["--"]).words(operands)
    }

    /// Whether any argument has been added.
    pub fn has_any(&self) -> bool {
        self.0.len() > 1
    }
}

impl IntoIterator for Arguments {
    type Item = String;
    type IntoIter = std::vec::IntoIter<String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Refuses text that would add a line of its own to a configuration file.
pub fn one_line(name: &str, text: &str) -> Result<(), Failure> {
    if text.contains(['\n', '\r']) {
        return Err(Failure::new(format!("{name} cannot hold a line break")));
    }
    Ok(())
}
