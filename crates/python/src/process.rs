//! The Python process, and one exchange with it.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use refit_value::map;
use refit_value::{Map, Value};

use super::{Error, wire};

/// It ends by itself when its input closes, which happens however refit ends.
pub struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
    /// How many of the run's folders it has been told of.
    pub folders_entered: usize,
}

impl Process {
    pub fn start(interpreter: &[String]) -> Result<Self, Error> {
        let (program, arguments) = interpreter.split_first().ok_or(Error::NotInstalled)?;
        tracing::debug!(target: "refit::python::process", "starting {program} for ansible-core");
        let mut child = Command::new(program)
            .args(arguments)
            .args(["-c", include_str!("bridge/boot.py")])
            .env("ANSIBLE_FORCE_COLOR", "0")
            // Ctrl-C lets the running tasks finish, and they may need it.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| Error::Broken(format!("cannot start {program}: {error}")))?;
        let output = child.stdout.take().ok_or_else(|| Error::Broken("it has no output".into()))?;
        let mut process = Self { child, output: BufReader::new(output), folders_entered: 0 };
        // Each may import those before it.
        process.exchange(map! {
            "refit_channel" => include_str!("bridge/refit_channel.py"),
            "refit_plugins" => include_str!("bridge/refit_plugins.py"),
            "refit_modules" => include_str!("bridge/refit_modules.py"),
            "refit_main" => include_str!("bridge/refit_main.py"),
        })?;
        Ok(process)
    }

    pub fn exchange(&mut self, message: Map) -> Result<Map, Error> {
        self.try_exchange(&message.into()).ok_or_else(|| Error::Broken(self.last_words()))
    }

    fn try_exchange(&mut self, message: &Value) -> Option<Map> {
        let mut line = serde_json::to_string(&wire::encode(message)).ok()? + "\n";
        self.child.stdin.as_mut()?.write_all(line.as_bytes()).ok()?;
        line.clear();
        self.output.read_line(&mut line).ok()?;
        wire::decode(&Value::from_json(&line).ok()?).as_map().cloned()
    }

    fn last_words(&mut self) -> String {
        drop(self.child.kill());
        let mut printed = String::new();
        drop(self.child.stderr.take().map(|mut stderr| stderr.read_to_string(&mut printed)));
        drop(self.child.wait());
        printed.trim().lines().last().unwrap_or("it ended without an answer").to_owned()
    }
}
