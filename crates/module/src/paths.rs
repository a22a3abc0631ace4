//! Paths and arguments, as a program of the task would see them on the node.

use refit_config::expand_variables;
use refit_host::Command;
use refit_value::bytes;

use super::{Context, Failure};

impl Context<'_> {
    /// Expands `$VAR`, then `~`. The task's `environment` counts, its `HOME` included.
    pub fn path(&self, path: &str) -> Result<String, Failure> {
        Self::require_utf8("the path", path)?;
        self.expand(path)
    }

    /// The path for a module that transfers a file. As in Ansible, its `~` ignores the task's
    /// `environment`.
    pub fn transfer_path(&self, path: &str) -> Result<String, Failure> {
        self.path(&self.host()?.expand_home(path)?)
    }

    pub fn expand(&self, word: &str) -> Result<String, Failure> {
        if !word.contains(['$', '~']) {
            return Ok(word.to_owned());
        }
        let host = self.host()?;
        let session = host.session()?;
        let of_task = |name: &str| {
            self.environment.iter().rfind(|(own, _)| own == name).map(|(_, value)| value)
        };
        let word = expand_variables(word, |name| of_task(name).or(session.env.get(name)).cloned());
        let in_own_home = word.strip_prefix('~').filter(|it| it.is_empty() || it.starts_with('/'));
        Ok(match (of_task("HOME"), in_own_home) {
            (Some(home), Some("")) => home.clone(),
            (Some(home), Some(rest)) => format!("{}{rest}", home.trim_end_matches('/')),
            _ => host.expand_home(&word)?,
        })
    }

    pub fn require_utf8_arguments(command: &Command) -> Result<(), Failure> {
        command.argv.iter().try_for_each(|word| Self::require_utf8("an argument", word))
    }

    /// Paths and arguments travel to the node as UTF-8. Other bytes would arrive changed, and name
    /// another file.
    fn require_utf8(what: &str, text: &str) -> Result<(), Failure> {
        if !bytes::has_raw_bytes(text) {
            return Ok(());
        }
        let shown = bytes::from_text(text).escape_ascii().to_string();
        Err(Failure::new(format!("{what} is not UTF-8: {shown}")))
    }
}
