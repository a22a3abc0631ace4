use refit_host::{Command, quote};
use refit_module::{Context, Detaching, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::source::bounded::{
    self, MAX_DATA_BYTES, WINDOWS_SCRIPT, starts_as_windows_script,
};

use super::execution::{conclude, launch, no_command};
use super::guards::{Guards, given};
use super::words;

/// `sh -c` with a folder, a file name and the script as input. The node copies, runs and removes it in one command,
/// so nothing is left over or repeated if refit is interrupted.
const COPY: &str = r#"r_d=$(mktemp -d "$0/script.XXXXXX") || exit; r_f=$r_d/$1; shift
trap 'rm -rf "$r_d"' EXIT; trap 'exit 143' TERM
cat >"$r_f" && chmod 700 "$r_f" || exit"#;

/// Runs a script of the jump host on the node.
#[derive(Params)]
pub struct Script {
    /// The script's path and its arguments, written after the module's name.
    #[param(name = "_raw_params")]
    free_form: Option<String>,
    /// The script's path and its arguments.
    cmd: Option<String>,
    #[param(flatten)]
    guards: Guards,
    /// The program to run the script with.
    executable: Option<String>,
    /// Decrypt the script if it is vaulted.
    #[param(default = true)]
    decrypt: bool,
}

refit_module::register!(Script);

impl Module for Script {
    const NAMES: &[&str] = &["ansible.builtin.script"];
    const DETACHING: Detaching = Detaching::Refused;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if let Some((pattern, state)) = self.guards.objection(cx)? {
            let option = if state == "exists" { "creates" } else { "removes" };
            return Ok(Outcome::skipped(format!("{pattern} {state}, matching {option} option")));
        }
        let line = self.free_form.as_ref().or(self.cmd.as_ref()).map_or("", |line| line.trim());
        if line.is_empty() {
            return Err(no_command("cmd"));
        }
        let (name, arguments) = words::split_first(line)?;
        let path = cx.templar.find_file("files", &name)?;
        if cx.check {
            let unknown = || Outcome::skipped("Check mode is not supported for this task.");
            return Ok(if self.guards.can_foresee() { Outcome::new(true) } else { unknown() });
        }
        let script = if self.decrypt {
            cx.files.bytes(&path)?
        } else {
            bounded::read(&path, MAX_DATA_BYTES)
                .map_err(|error| Failure::new(format!("{}: {error}", path.display())))?
        };
        if given(self.executable.as_deref()).is_none() && starts_as_windows_script(&script) {
            cx.warn(format!("{}: {WINDOWS_SCRIPT}", path.display()));
        }
        let runner = match given(self.executable.as_deref()) {
            Some(executable) => format!("r_run() {{ {executable} \"$@\"; }}"),
            None => format!(
                "r_run() {{ if [ -x \"$1\" ]; then \"$@\"; else {} \"$@\"; fi; }}",
                interpreter(&script)
            ),
        };
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let wrapper = format!("{COPY}\n{runner}\nr_run \"$r_f\"{arguments}");
        let argv = ["/bin/sh", "-c", &wrapper, &cx.host()?.session()?.folder, &file_name]
            .map(str::to_owned);
        let ran = launch(
            cx,
            line,
            Command { stdin: script, cwd: self.guards.folder(cx)?, ..Command::new(argv) },
        )?;
        conclude(&ran, ran.untrimmed_values())
    }
}

/// What the script's first line names, for a folder that does not allow execution.
fn interpreter(script: &[u8]) -> String {
    let line = script.strip_prefix(b"#!").and_then(|rest| rest.split(|byte| *byte == b'\n').next());
    let line = String::from_utf8_lossy(line.unwrap_or(b"/bin/sh"));
    line.trim().splitn(2, ' ').map(quote).collect::<Vec<_>>().join(" ")
}
