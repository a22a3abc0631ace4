use refit_module::{Context, Failure, Module, ModuleResult, Params};
use refit_value::Value;

use super::session::Session;
use crate::cause::{self, last_words, quote};

/// For a `rescue`: fails again, with the cause of the rescued failure in the first line. That is
/// its message, and the last words of its command.
#[derive(Params)]
pub struct Stop {
    /// What the failed task is a part of, such as a hook. The message then names it and the task.
    during: Option<String>,
    /// Add what is wrong with the node: a reboot, a full disk, or a dead kubelet, runtime or static pod.
    examine: bool,
}

refit_module::register!(Stop);

impl Module for Stop {
    const NAMES: &[&str] = &["refit.k8s.stop"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let Some(task) = cx.variable("ansible_failed_task")? else {
            return Err(Failure::new("Another node failed."));
        };
        let mut message = if task.get("no_log").is_some_and(Value::is_truthy) {
            "its output is hidden by no_log".to_owned()
        } else {
            in_its_own_words(cx)
        };
        if let Some(during) = self.during {
            let name = |key| task.get(key).and_then(Value::as_str).filter(|it| !it.is_empty());
            let name = name("name").or_else(|| name("action")).unwrap_or_default();
            message = format!("{during} failed at \"{name}\": {message}");
        }
        if self.examine
            && let Ok(session) = Session::of(cx)
            && let Ok(member) = session.member()
        {
            let machine = &member.machine;
            let boot_id = session.shared.boot_ids.lock().get(&machine.name).cloned();
            let clues = cause::of_reboot(machine, boot_id.as_deref())
                .map_or_else(|| cause::of_machine(machine), |reboot| vec![reboot]);
            message = cause::in_hindsight(&message, clues);
        }
        Err(Failure::new(message))
    }
}

fn in_its_own_words(cx: &Context<'_>) -> String {
    // Each is read alone, since output that is not whole is an error to read.
    let read = |expression: &str| cx.variable(expression).ok().flatten();
    let failed_item = "(ansible_failed_result.results | selectattr('failed', 'defined') \
                       | selectattr('failed') | first)";
    let is_loop = read(&format!("{failed_item}.failed")).is_some();
    let result = if is_loop { failed_item } else { "ansible_failed_result" };
    let [message, stderr, stdout] = ["msg", "stderr", "stdout"].map(|key| {
        let value = read(&format!("{result}.{key}")).filter(|value| !value.is_null());
        value.map(|value| value.to_string().trim().to_owned()).unwrap_or_default()
    });
    let output = if stderr.is_empty() { stdout } else { stderr };
    // A message of several lines, or with those words, has told of the output already.
    let words = last_words(&output).filter(|it| !message.contains('\n') && !message.contains(it));
    let Some(words) = words else {
        return if message.is_empty() { "the task gave no reason".to_owned() } else { message };
    };
    let lead = if message.is_empty() { words } else { format!("{message}: {words}") };
    let mut quoted = quote(&output);
    quoted.retain(|_| output.contains('\n'));
    [vec![lead], quoted].concat().join("\n")
}
