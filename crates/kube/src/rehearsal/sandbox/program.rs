//! One program in a sandbox, with a root of its own that `container.sh` builds.

use std::time::Duration;

use refit_host::{Attributes, quote};

use super::Sandbox;
use crate::KubeError;
use crate::program::output;
use crate::rehearsal::{Halt, last_words};

const UNSHARE: &str =
    "exec unshare --mount --propagation slave --pid --ipc --uts --fork --kill-child sh inside\n";
const KILLED: i32 = 128 + 9;
const STOPPING: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub enum Root {
    /// The node's own files, without /run, /tmp and what pods have mounted.
    Node,
    /// An image's folders on the node, the top one first.
    Layers(Vec<String>),
}

/// What is written to any but `Scratch` stays in memory, and goes with the program.
#[derive(Clone)]
pub enum Mount {
    /// A file or folder of the node. Its sockets refuse connections. If absent, an empty folder.
    Node {
        from: String,
        at: String,
        is_read_only: bool,
    },
    /// A folder under [`Sandbox::scratch`].
    Scratch {
        from: String,
        at: String,
    },
    Empty {
        at: String,
    },
    File {
        at: String,
        content: Vec<u8>,
    },
    /// Hides a file, which would be copied into memory if the program wrote to it.
    Absent {
        at: String,
    },
}

pub struct Program<'a> {
    pub name: &'a str,
    pub root: Root,
    /// Applied in this order.
    pub mounts: Vec<Mount>,
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The user's id, then those of its groups, the main one first. By default root.
    pub user: Option<(u64, Vec<u64>)>,
}

pub struct Running<'a> {
    sandbox: &'a Sandbox<'a>,
    name: String,
    folder: String,
}

impl Sandbox<'_> {
    pub fn start(&self, program: &Program<'_>) -> Result<Running<'_>, Halt> {
        let folder = self.new_folder(program.name)?;
        let write = |name: &str, content: Vec<u8>| {
            let readable = Attributes::with_mode(0o644);
            self.machine.host.write(&format!("{folder}/{name}"), content, readable)
        };
        let mut steps = match &program.root {
            Root::Node => vec!["show / /; empty /run; empty /tmp; kernel; cgroups".to_owned()],
            Root::Layers(layers) => vec![call(&["layers", &layers.join(":")]), "kernel".to_owned()],
        };
        let mut seals = Vec::new();
        for (index, mount) in program.mounts.iter().enumerate() {
            steps.push(match mount {
                Mount::Node { from, at, is_read_only } => {
                    seals.extend(is_read_only.then(|| call(&["seal", at])));
                    call(&["show", from, at])
                }
                Mount::Scratch { from, at } => call(&["share", from, at]),
                Mount::Empty { at } => call(&["empty", at]),
                Mount::Absent { at } => call(&["hide", at]),
                Mount::File { at, content } => {
                    let name = format!("file{index}");
                    write(&name, content.clone())?;
                    call(&["put", &name, at])
                }
            });
        }
        steps.extend(seals);

        let (user, groups) = program.user.clone().unwrap_or((0, Vec::new()));
        let main = groups.first().copied().unwrap_or(0);
        let groups: Vec<_> = groups.iter().map(|id| format!("+{id}")).collect();
        // With a plus sign, chroot looks up no name in the new root.
        let (user, groups) = (format!("+{user}:+{main}"), groups.join(","));
        let argv = program.argv.iter().map(String::as_str);
        steps.push(call(&["enter", &user, &groups].into_iter().chain(argv).collect::<Vec<_>>()));

        let variables = (program.env.iter().filter(|(name, _)| is_identifier(name)))
            .map(|(name, value)| format!("export {name}={}", quote(value)));
        write("variables", variables.collect::<Vec<_>>().join("\n").into())?;
        write(
            "inside",
            format!("{}\n{}\n", include_str!("container.sh"), steps.join("\n")).into(),
        )?;
        self.run_script(&folder, UNSHARE.to_owned())?;
        Ok(Running { sandbox: self, name: program.name.to_owned(), folder })
    }
}

fn call(words: &[&str]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// A shell can set no other variable.
fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Running<'_> {
    fn read(&self, name: &str) -> Result<Option<String>, Halt> {
        Ok(self.sandbox.machine.read(&format!("{}/{name}", self.folder))?)
    }

    /// Its exit code, once it has ended by itself.
    pub fn exit(&self) -> Result<Option<i32>, Halt> {
        let Some(status) = self.read("status")? else {
            return self.sandbox.confirm_open().map(|()| None);
        };
        let name = &self.name;
        if self.read("entered")?.is_none() {
            let said = last_words(&self.log()?);
            return Err(Halt::Impossible(format!("{name} cannot be isolated: {said}")));
        }
        match status.parse().map_err(|error| KubeError::unreadable("an exit code", error))? {
            KILLED => Err(Halt::Impossible(format!(
                "{name} was killed, most likely because {} MiB of memory are too few",
                self.sandbox.memory_limit >> 20
            ))),
            code => Ok(Some(code)),
        }
    }

    pub fn wait(&self, timeout: Duration) -> Result<Option<i32>, Halt> {
        self.sandbox.poll(timeout, || self.exit())
    }

    /// The end of what it has printed.
    pub fn log(&self) -> Result<String, Halt> {
        let log = format!("{}/log", self.folder);
        Ok(output(&*self.sandbox.machine.host, &["tail", "--bytes=256K", &log])?)
    }

    /// The first line that it has printed with these words, from them on.
    pub fn first_said(&self, words: &str) -> Result<Option<String>, Halt> {
        let log = format!("{}/log", self.folder);
        let argv = ["sh", "-c", r#"grep -a -m1 -sF -e "$1" "$0" || true"#, &log, words];
        let line = output(&*self.sandbox.machine.host, &argv)?;
        Ok(line.find(words).map(|start| line[start..].to_owned()))
    }

    /// In bytes, without the files that it has mapped, which the kernel can take back.
    pub fn memory(&self) -> Result<f64, Halt> {
        let script = r#"grep RssAnon: "/proc/$(cat "$0/pid")/status" | tr -cd 0-9"#;
        let kibibytes = output(&*self.sandbox.machine.host, &["sh", "-c", script, &self.folder]);
        self.confirm_running()?;
        let kibibytes = kibibytes?.trim().parse::<f64>();
        Ok(kibibytes.map_err(|error| KubeError::unreadable("RssAnon", error))? * 1024.0)
    }

    /// The halt for a fault of this program, with its last words.
    pub fn failure(&self, what: impl Into<String>) -> Halt {
        match self.log() {
            Ok(log) => Halt::failed(&self.name, what, last_words(&log)),
            Err(halt) => halt,
        }
    }

    /// Fails if it has ended.
    pub fn confirm_running(&self) -> Result<(), Halt> {
        self.exit()?.map_or(Ok(()), |code| Err(self.failure(format!("exits with code {code}"))))
    }

    /// Kills it, and waits until it has ended.
    pub fn stop(&self) -> Result<(), Halt> {
        self.end_with("KILL")
    }

    /// Lets it put its data in order first.
    pub fn shut_down(&self) -> Result<(), Halt> {
        self.end_with("TERM")
    }

    fn end_with(&self, signal: &str) -> Result<(), Halt> {
        // Once there is a status, the id may be another process's.
        let script = r#"cd "$0" && { [ -e status ] || kill -s "$1" "$(cat pid)" || [ -e pid ]; }"#;
        self.sandbox.poll(STOPPING, || self.read("pid"))?;
        output(&*self.sandbox.machine.host, &["sh", "-c", script, &self.folder, signal])?;
        match self.sandbox.poll(STOPPING, || self.read("status"))? {
            Some(_) => Ok(()),
            None => Err(self.failure(format!("does not end on SIG{signal}"))),
        }
    }
}
