use refit_module::{Context, Detaching, Failure, Module, ModuleResult, Params};
use refit_value::Map;

use super::execution::{Execution, no_command};
use super::shell::Shell;
use super::words;

/// Runs a program, without a shell.
#[derive(Params)]
pub struct Command {
    #[param(flatten)]
    execution: Execution,
    /// The command as a list of words.
    argv: Vec<String>,
    /// Expand `$VAR` and `~` in the words.
    #[param(default = true)]
    expand_argument_vars: bool,
    /// Has no effect here; use `shell`.
    executable: Option<String>,
}

refit_module::register!(Command);

impl Module for Command {
    const NAMES: &[&str] = &["ansible.builtin.command"];
    const DETACHING: Detaching = Detaching::OnNode;

    fn run_for_plugin(mut arguments: Map, cx: &Context<'_>) -> ModuleResult {
        if arguments.take("_uses_shell").and_then(|it| it.to_bool()) == Some(true) {
            return Shell::from_arguments("shell", arguments)?.run(cx);
        }
        Self::from_arguments("command", arguments)?.run(cx)
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if let Some(executable) = &self.executable {
            cx.warn(format!(
                "`executable` is no longer supported by `command`, so {executable} is not used; `shell` takes it"
            ));
        }
        let words = match (self.execution.line(), self.argv.is_empty()) {
            (Some(line), true) => words::split(line)?,
            (None, false) => self.argv,
            (None, true) => return Err(no_command("cmd, argv")),
            (Some(_), false) => {
                return Err(
                    Failure::new("parameters are mutually exclusive: cmd|argv").with("rc", 256)
                );
            }
        };
        let argv = if self.expand_argument_vars { expand(cx, &words)? } else { words.clone() };
        self.execution.run(cx, argv, words.into())
    }
}

fn expand(cx: &Context<'_>, words: &[String]) -> Result<Vec<String>, Failure> {
    words.iter().map(|word| cx.expand(word)).collect()
}
