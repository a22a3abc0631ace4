use refit_host::quote;
use refit_module::{Context, Detaching, Failure, Module, ModuleResult, Params};

use super::execution::{Execution, no_command};
use super::guards::given;

/// Runs a command through a shell.
#[derive(Params)]
pub struct Shell {
    #[param(flatten)]
    execution: Execution,
    /// The command as a list of words, which are quoted for the shell.
    argv: Vec<String>,
    /// The shell to use instead of `/bin/sh`.
    executable: Option<String>,
    /// Refused, as in Ansible: the shell always expands. `command` takes it.
    expand_argument_vars: Option<bool>,
}

refit_module::register!(Shell);

impl Module for Shell {
    const NAMES: &[&str] = &["ansible.builtin.shell"];
    const DETACHING: Detaching = Detaching::OnNode;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if self.expand_argument_vars.is_some() {
            return Err(Failure::new(
                "Unsupported parameters for (shell) module: expand_argument_vars",
            ));
        }
        let script = match self.execution.line() {
            Some(line) => line.to_owned(),
            None if self.argv.is_empty() => {
                return Err(no_command("cmd, argv"));
            }
            None => self.argv.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "),
        };
        let of_host = cx.variable("ansible_shell_executable")?.map(|path| path.to_string());
        let shell = given(self.executable.as_deref())
            .or(of_host.as_deref())
            .unwrap_or(&cx.config.executable);
        self.execution.run(
            cx,
            vec![shell.to_owned(), "-c".to_owned(), script.clone()],
            script.into(),
        )
    }
}
