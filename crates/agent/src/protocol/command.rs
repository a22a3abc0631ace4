use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Part;

/// Once a program has exited, what its children print is collected until they are silent for this long, as in Ansible.
pub const LINGER: Duration = Duration::from_secs(1);

/// Ansible waits for ever for a daemon that keeps printing. refit gives up after this long.
pub const LONGEST_LINGER: Duration = Duration::from_secs(20);

/// Or after so much output, so that a daemon cannot flood the log.
pub const MOST_LATE_BYTES: usize = 64 << 20;

/// A program to run on a node, without a shell. `env` and `stdin` may hold secrets.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Command {
    /// Starting a known id attaches to that command and replays its output, until the id is acknowledged.
    /// Without an id the command still survives a dropped connection, but is forgotten once it has ended.
    pub id: Option<String>,
    pub argv: Vec<String>,
    /// Added to the account's environment.
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    /// Lines of input that many commands share. They come before `stdin`, and an empty line follows them. The agent
    /// keeps such a program running, and has it fork for each command: see its `commands/server.rs`.
    pub preamble: Vec<Part>,
    #[serde(with = "serde_bytes")]
    pub stdin: Vec<u8>,
    /// After this long the node sends TERM, then KILL, to the command's process group.
    pub timeout: Option<Duration>,
}

impl Command {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { argv: argv.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub fn shell(script: impl Into<String>) -> Self {
        Self::new(["/bin/sh".to_owned(), "-c".to_owned(), script.into()])
    }

    /// Makes it an ordinary command, which starts a process of its own.
    pub fn inline_preamble(&mut self) {
        if !self.preamble.is_empty() {
            let parts = self.preamble.iter().map(|part| part.text.as_bytes());
            self.stdin = parts.chain([&b"\n"[..], &self.stdin[..]]).collect::<Vec<_>>().concat();
            self.preamble.clear();
        }
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Command").field("id", &self.id).finish_non_exhaustive()
    }
}

/// A finished command with all that it printed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Captured {
    pub exit: Exit,
    #[serde(with = "serde_bytes")]
    pub stdout: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub stderr: Vec<u8>,
}

/// How a command ended. The times are the node's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
    pub timed_out: bool,
    pub started: SystemTime,
    pub ended: SystemTime,
    /// Set if some of the output is missing. On the wire and in the results that nodes keep on
    /// disk, `Outcome::Partial` carries it.
    #[serde(skip)]
    pub shortfall: Option<Shortfall>,
}

/// Why a command's output is not all there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shortfall {
    StillPrinting,
    NotKept,
}

impl fmt::Display for Shortfall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::StillPrinting => {
                "a process that the command left behind kept printing; send its output to a file"
            }
            Self::NotKept => "the node had no room to keep it all",
        })
    }
}

impl Exit {
    /// The exit code, or minus the signal, as Ansible reports it.
    pub fn rc(&self) -> i32 {
        self.code.or(self.signal.map(i32::saturating_neg)).unwrap_or(-1)
    }

    pub fn success(&self) -> bool {
        self.code == Some(0) && !self.timed_out
    }
}
