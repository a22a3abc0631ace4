//! Where passwords come from: files, scripts and the terminal.

use std::io::{self, IsTerminal};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use refit_value::encoding::as_utf8;
use refit_value::source::Diagnostic;
use refit_value::source::bounded::{self, MAX_TEXT_BYTES};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Vault, is_encrypted};
use crate::expand_path;

/// The id of a password that was given none.
pub const DEFAULT_ID: &str = "default";

#[derive(Clone)]
pub struct Password {
    pub id: String,
    pub secret: Vec<u8>,
}

impl Password {
    /// The secrets to try. Ansible counts a file's byte-order mark as part of the password, so the
    /// exact bytes come first, and then the password without the mark.
    pub(super) fn readings(&self) -> Vec<Vec<u8>> {
        let mut readings = vec![self.secret.clone(), without_mark(&self.secret)];
        readings.dedup();
        readings
    }
}

fn without_mark(secret: &[u8]) -> Vec<u8> {
    let text = as_utf8(secret);
    if *text == *secret { secret } else { text.trim_ascii() }.to_vec()
}

/// A vault id, and where its password comes from.
#[derive(Clone, Debug)]
pub struct Identity {
    pub id: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A file that holds the password, or an executable that prints it.
    File(PathBuf),
    Prompt,
    /// A prompt that asks twice.
    NewPrompt,
    /// The same, for the password that replaces another.
    RekeyPrompt,
}

impl Origin {
    /// The flags that do without this prompt.
    pub fn alternative(&self) -> &'static str {
        match self {
            Self::RekeyPrompt => "--new-vault-password-file or --new-vault-id ID@FILE",
            _ => "--vault-password-file or --vault-id ID@FILE",
        }
    }
}

impl Identity {
    /// Reads `ID@SOURCE` or `SOURCE`, where the source is a path or the word `prompt`.
    pub fn parse(text: &str, default_id: &str) -> Self {
        let (id, source) = text.split_once('@').unwrap_or(("", text));
        let origin = match source {
            "prompt" | "prompt_ask_vault_pass" => Origin::Prompt,
            path => Origin::File(expand_path(path, Path::new(""))),
        };
        Self { id: if id.is_empty() { default_id } else { id }.into(), origin }
    }

    /// A password file may itself be encrypted, with one of the `earlier` passwords.
    pub(super) fn read(&self, earlier: &Vault) -> Result<Password, Diagnostic> {
        let label = if self.id == DEFAULT_ID { String::new() } else { format!(" ({})", self.id) };
        let instead = self.origin.alternative();
        let ask = |what| ask(&format!("{what} password{label}: "), instead).map(String::into_bytes);
        let secret = match &self.origin {
            Origin::File(path) => self.read_file(path, earlier)?,
            Origin::Prompt => {
                ask("Vault").or_else(|error| piped_line().ok_or(error))?.trim_ascii().to_vec()
            }
            Origin::NewPrompt | Origin::RekeyPrompt => {
                let secret = ask("New vault")?;
                if secret != ask("Confirm new vault")? {
                    return Err(Diagnostic::invalid("the two passwords differ"));
                }
                secret.trim_ascii().to_vec()
            }
        };
        if secret.is_empty() {
            return Err(Diagnostic::invalid(format!("the vault password{label} is empty")));
        }
        Ok(Password { id: self.id.clone(), secret })
    }

    fn read_file(&self, path: &Path, earlier: &Vault) -> Result<Vec<u8>, Diagnostic> {
        let is_client =
            path.file_stem().is_some_and(|stem| stem.as_encoded_bytes().ends_with(b"-client"));
        let arguments: &[&str] = if is_client { &["--vault-id", &self.id] } else { &[] };
        let secret = read_or_run(path, arguments)?;
        if !is_encrypted(&secret) {
            return Ok(secret);
        }
        let plain = earlier.decrypt(&secret).map_err(|error| unusable(path, error))?;
        Ok(trim_line_ends(&plain).to_vec())
    }
}

/// Asks on the terminal without echo. With no terminal it fails, and says what to use `instead`.
pub fn ask(prompt: &str, instead: &str) -> Result<String, Diagnostic> {
    require_terminal(prompt, instead)?;
    rpassword::prompt_password(prompt).map_err(|error| cannot_ask(prompt, error, instead))
}

/// The line of `echo PASSWORD | ...`. A CI runner may leave standard input open and silent, so the
/// wait is short.
fn piped_line() -> Option<Vec<u8>> {
    let stdin = Some(io::stdin()).filter(|stdin| !stdin.is_terminal())?;
    let patience = Timespec { tv_sec: 2, tv_nsec: 0 };
    poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&patience))
        .ok()
        .filter(|ready| *ready > 0)?;
    stdin.lines().next()?.ok().map(String::into_bytes)
}

pub fn require_terminal(prompt: &str, instead: &str) -> Result<(), Diagnostic> {
    if io::stdin().is_terminal() || io::stderr().is_terminal() {
        return Ok(());
    }
    Err(cannot_ask(prompt, "there is no terminal", instead))
}

fn cannot_ask(prompt: &str, cause: impl std::fmt::Display, instead: &str) -> Diagnostic {
    let what = prompt.trim_end_matches([':', ' ']);
    Diagnostic::invalid(format!("cannot ask for `{what}`: {cause}; use {instead}"))
}

/// The connection or become password that a file holds, or that an executable prints.
pub fn read_password_file(path: &Path) -> Result<String, Diagnostic> {
    let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
    match String::from_utf8(without_mark(&read_or_run(path, &[])?)) {
        Ok(password) if password.is_empty() => Err(unusable(path, "it is empty")),
        Ok(password) => Ok(password),
        Err(_) => Err(unusable(path, "it is not UTF-8")),
    }
}

fn read_or_run(path: &Path, arguments: &[&str]) -> Result<Vec<u8>, Diagnostic> {
    let failed = |error: io::Error| unusable(path, error);
    let metadata = path.metadata().map_err(failed)?;
    if !metadata.is_file() || metadata.permissions().mode() & 0o111 == 0 {
        return Ok(bounded::read(path, MAX_TEXT_BYTES).map_err(failed)?.trim_ascii().to_vec());
    }
    let mut script = Command::new(std::path::absolute(path).map_err(failed)?);
    let output = bounded::output(script.args(arguments)).map_err(|error| {
        unusable(path, format!("it is executable, but does not run: {error}"))
            .help("if it is not a script, remove the executable bit")
    })?;
    if !output.status.success() {
        return Err(unusable(path, format!("the script failed ({})", output.status)));
    }
    Ok(trim_line_ends(&output.stdout).to_vec())
}

fn trim_line_ends(mut bytes: &[u8]) -> &[u8] {
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = bytes {
        bytes = rest;
    }
    bytes
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::invalid(format!("cannot use the password file {}: {cause}", path.display()))
}
