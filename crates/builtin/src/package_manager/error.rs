//! Why a package manager failed. Its output is matched here, and callers match on the [`Fault`].

use refit_host::HostError;
use refit_module::{Failure, Ran};

use super::sources::SourceEntry;

/// How apt, dpkg, zypper, dnf, yum and rpm say that another program is at work.
const LOCK_HELD: &[&str] = &[
    "Could not get lock",
    "lock was locked by",
    "is locked by",
    "already locked by",
    "Existing lock",
    "Failed to obtain rpm transaction lock",
];

const SIGNS: [(Fault, &[&str]); 4] = [
    (Fault::DpkgInterrupted, &["dpkg was interrupted"]),
    // In the words of gpgv, Sequoia and rpm.
    (Fault::KeyExpired, &["EXPKEYSIG", "Expired on", "is not live", "is not alive", "key expired"]),
    (Fault::KeyUnknown, &["NO_PUBKEY", "Missing key"]),
    // Object stores answer 403 for what they do not have.
    (Fault::NotOnServer, &[" 404 ", " 403 ", "File not found"]),
];

#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    /// With the line that names the holder.
    LockHeld(String),
    NoSuchPackage(String),
    /// An earlier dpkg was killed, and apt installs nothing until its work is finished.
    DpkgInterrupted,
    KeyExpired,
    KeyUnknown,
    /// The repository, or a file of it, does not exist.
    NotOnServer,
}

impl Fault {
    pub(super) fn of(ran: &Ran) -> Option<Self> {
        if ran.exit.success() {
            return None;
        }
        let has = |line: &str, signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
        let mut lines = ran.stdout.lines().chain(ran.stderr.lines());
        if let Some(holder) = lines.find(|line| has(line, LOCK_HELD)) {
            return Some(Self::LockHeld(holder.into()));
        }
        let causes = causes(ran);
        let unknown = causes.iter().find_map(|it| it.strip_prefix("E: Unable to locate package "));
        if let Some(name) = unknown {
            return Some(Self::NoSuchPackage(name.into()));
        }
        let text = format!(" {}", causes.join("\n "));
        SIGNS.into_iter().find(|(_, signs)| has(&text, signs)).map(|(fault, _)| fault)
    }
}

#[derive(Debug)]
pub enum PackageError {
    /// The program ran and failed. `step` names the command, as in `apt-get update`.
    Exited { step: &'static str, fault: Option<Fault>, ran: Box<Ran> },
    /// Anything else, such as a lost connection or a lock that stayed held.
    Other(Failure),
}

impl PackageError {
    pub(super) fn exited(step: &'static str, ran: Ran) -> Self {
        Self::Exited { step, fault: Fault::of(&ran), ran: Box::new(ran) }
    }

    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Exited { fault, .. } => fault.as_ref(),
            Self::Other(_) => None,
        }
    }

    /// Whether the program complains of this repository, by its id or by a part of its URL.
    pub fn blames(&self, entry: &SourceEntry, url_part: &str) -> bool {
        let Self::Exited { ran, .. } = self else { return false };
        let names = |id| complaint(ran).contains(&format!("'{id}'"));
        complaint(ran).contains(url_part) || entry.id().is_some_and(names)
    }

    /// `what` could not be done, followed by the lines that give the cause.
    pub fn with_causes(self, what: &str) -> Failure {
        self.worded(|_, ran| match last(&causes(ran), 8) {
            [] => format!("{what}: it exited with {}", ran.exit.rc()),
            lines => format!("{what}: {}", cause_first(lines)),
        })
    }

    /// `what` could not be done, followed by the program's last line.
    pub(crate) fn with_last_line(self, what: &str) -> Failure {
        self.worded(|_, ran| {
            format!("{what}: {}", complaint(ran).lines().last().unwrap_or("it printed nothing"))
        })
    }

    /// A failure with the caller's message, and the program's `rc`, `stdout` and `stderr`.
    pub(crate) fn worded(self, message: impl FnOnce(Option<Fault>, &Ran) -> String) -> Failure {
        match self {
            Self::Exited { fault, ran, .. } => {
                Failure::new(message(fault, &ran)).with_all(ran.values())
            }
            Self::Other(failure) => failure,
        }
    }
}

/// The managers give the cause first and a summary last, so the message has more than one line.
impl From<PackageError> for Failure {
    fn from(error: PackageError) -> Self {
        match error {
            PackageError::Exited { step, .. } => error.worded(|_, ran| {
                let end = cause_first(last(&complaint(ran).lines().collect::<Vec<_>>(), 12));
                format!("{step} failed with exit code {}: {end}", ran.exit.rc())
            }),
            PackageError::Other(failure) => failure,
        }
    }
}

impl From<Failure> for PackageError {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}

impl From<HostError> for PackageError {
    fn from(error: HostError) -> Self {
        Self::Other(error.into())
    }
}

pub(super) fn succeeded(step: &'static str, ran: Ran) -> Result<Ran, PackageError> {
    if ran.exit.success() { Ok(ran) } else { Err(PackageError::exited(step, ran)) }
}

fn complaint(ran: &Ran) -> &str {
    if ran.stderr.trim().is_empty() { ran.stdout.trim() } else { ran.stderr.trim() }
}

/// Standard error, after the failed downloads and unmet dependencies that apt prints on standard
/// output. The rest of that is left out, since "Fetched 404 B" is no fault.
fn causes(ran: &Ran) -> Vec<&str> {
    let is_cause = |line: &&str| {
        line.starts_with("Err:") || line.starts_with("  4") || line.contains("Depends:")
    };
    ran.stdout.lines().filter(is_cause).chain(ran.stderr.lines()).map(str::trim).collect()
}

/// The first error, and under it the other lines. Warnings and progress often come before it.
fn cause_first(lines: &[&str]) -> String {
    const ERRORS: [&str; 5] = ["E: ", "Error", "error", "dpkg: error", "Problem"];
    let is_error = |line: &&str| ERRORS.iter().any(|sign| line.trim_start().starts_with(sign));
    let start = lines.iter().position(is_error).unwrap_or(0);
    // dpkg and dnf give the reason on the line after a heading.
    let is_heading = lines.get(start).is_some_and(|line| line.trim_end().ends_with(':'));
    let end = lines.len().min(start + 1 + usize::from(is_heading));
    let cause: Vec<_> = lines[start..end].iter().map(|line| line.trim()).collect();
    [&[cause.join(" ").as_str()], &lines[..start], &lines[end..]].concat().join("\n  ")
}

fn last<T>(items: &[T], most: usize) -> &[T] {
    &items[items.len().saturating_sub(most)..]
}
