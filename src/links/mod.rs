//! What refit does when it is started through a link that has the name of one of Ansible's programs.

mod galaxy;
pub mod syntax_check;
mod version;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;
use refit_value::source::Diagnostic;

use crate::cli::{Cli, Command};

#[derive(Clone, Copy)]
pub struct Link {
    name: &'static str,
    /// refit's own command that takes the same arguments.
    command: Option<&'static str>,
}

const LINKS: [Link; 5] = [
    Link { name: "ansible", command: Some("exec") },
    Link { name: "ansible-galaxy", command: None },
    Link { name: "ansible-inventory", command: Some("inventory") },
    Link { name: "ansible-playbook", command: Some("run") },
    Link { name: "ansible-vault", command: Some("vault") },
];

impl Link {
    pub fn in_use() -> Option<Self> {
        let program = env::args_os().next()?;
        let name = Path::new(&program).file_name()?;
        LINKS.into_iter().find(|link| name == link.name)
    }

    pub fn act(
        self,
        run: fn(Command) -> Result<ExitCode, Diagnostic>,
    ) -> Result<ExitCode, Diagnostic> {
        let Some(command) = self.command else { return Ok(galaxy::main(self.name)) };
        let mut arguments: Vec<_> = env::args_os().collect();
        arguments.insert(1, command.into());
        match Cli::try_parse_from(arguments) {
            Ok(cli) => run(cli.command),
            Err(error) if error.kind() == ErrorKind::DisplayVersion => version::print(self.name),
            Err(error) => error.exit(),
        }
    }
}
