use refit_host::quote;
use refit_module::{Context, Detaching, Module, ModuleResult, Outcome, Params, Purpose};
use refit_value::Map;

use super::execution::conclude;
use super::guards::given;

/// Gives a line to the login shell. It works on a host that has nothing else.
#[derive(Params)]
pub struct Raw {
    /// The line, written after the module's name.
    #[param(name = "_raw_params")]
    line: String,
    /// A shell to pass the line to.
    executable: Option<String>,
    /// Ansible accepts any other parameter, `creates` among them, and acts on none.
    #[param(rest)]
    without_effect: Map,
}

refit_module::register!(Raw);

impl Module for Raw {
    const NAMES: &[&str] = &["ansible.builtin.raw"];
    const DETACHING: Detaching = Detaching::Refused;
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if !cx.environment.is_empty() {
            cx.warn("raw module does not support the environment keyword");
        }
        for name in self.without_effect.keys() {
            cx.remark(format!("`{name}` has no effect on raw, here or in Ansible"));
        }
        let line = match given(self.executable.as_deref()) {
            Some(shell) => format!("{shell} -c {}", quote(&self.line)),
            None => self.line,
        };
        let host = cx.host()?;
        let is_kept = host.keeps_raw_commands();
        let ticket =
            cx.journal.ticket(&host, if is_kept { Purpose::Task } else { Purpose::Request })?;
        let sent = if ticket.is_assumed_done { "" } else { &line };
        let ran = cx.change(|| {
            cx.logged_for_result(&line, |output| {
                host.run_raw(&ticket.id, sent, cx.time_left(None), output)
            })
        })?;
        ran.map_or_else(|| Ok(Outcome::new(true)), |ran| conclude(&ran, ran.untrimmed_values()))
    }
}
