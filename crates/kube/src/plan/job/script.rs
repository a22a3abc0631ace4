//! Calls of the functions in `node.sh`.

use std::fmt::Write;
use std::time::Duration;

use refit_host::{Command, quote};

pub struct Script {
    lines: Vec<String>,
}

impl Script {
    pub fn new(plan: &str) -> Self {
        Self { lines: Vec::new() }.then(&["use_plan", plan])
    }

    pub fn call(&mut self, words: &[&str]) {
        self.lines.push(line(words));
    }

    pub fn then(mut self, words: &[&str]) -> Self {
        self.call(words);
        self
    }

    pub fn write(&mut self, path: &str, mode: u32, content: &[u8]) {
        let mut escaped = String::new();
        for byte in content {
            match byte {
                b'a'..=b'z' | b'A'..=b'Z' | b' ' => escaped.push(char::from(*byte)),
                _ => _ = write!(escaped, "\\{byte:03o}"),
            }
        }
        self.call(&["secret_file", path, &format!("{mode:o}"), &escaped]);
    }

    /// Defines what `perform` runs.
    pub fn step<'a>(
        &mut self,
        variables: impl Iterator<Item = (&'a str, &'a str)>,
        argv: &[String],
    ) {
        self.lines.push("step() {".to_owned());
        variables.for_each(|(name, value)| self.call(&["export", &format!("{name}={value}")]));
        self.lines.push(format!("exec {}\n}}", line(argv)));
    }

    pub fn command(&self, id: Option<String>, timeout: Option<Duration>) -> Command {
        // The shell reads a group to its end before it runs any of it.
        let calls = self.lines.join("\n");
        let stdin = format!("{}\n{{\n{calls}\n}} </dev/null\n", include_str!("node.sh")).into();
        Command { id, stdin, timeout, ..Command::new(["/bin/sh", "-s"]) }
    }
}

pub fn line(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}
