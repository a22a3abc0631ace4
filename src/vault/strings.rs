//! `refit vault encrypt_string`

use std::path::{Path, PathBuf};

use refit_config::Config;
use refit_config::vault::{self, Origin};
use refit_value::source::Diagnostic;

use super::keys::EncryptFlags;
use super::storage::{STANDARD_STREAM, read, write};
use crate::plain;

/// As `ansible-vault` indents, which fits under a key at any usual depth.
const INDENT: &str = "          ";

#[derive(Debug, clap::Args)]
pub struct EncryptString {
    /// With none, or with `-`, standard input is encrypted
    strings: Vec<String>,

    /// The variable's name, once for each string
    #[arg(short, long)]
    name: Vec<String>,

    /// The variable's name for standard input
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,

    /// Ask for the name and the string
    #[arg(short, long, conflicts_with = "stdin_name")]
    prompt: bool,

    /// Show the string while it is typed
    #[arg(long)]
    show_input: bool,

    /// Write to this file
    #[arg(long, value_name = "FILE", default_value = STANDARD_STREAM)]
    output: PathBuf,

    #[command(flatten)]
    keys: EncryptFlags,
}

impl EncryptString {
    pub fn run(self, config: &Config) -> Result<(), Diagnostic> {
        let keys = self.keys.load(config, Origin::NewPrompt)?;
        let password = keys.for_encrypting()?;
        let mut yaml = String::new();
        for (name, plain) in self.inputs()? {
            if plain.is_empty() {
                return Err(Diagnostic::invalid("the string to encrypt is empty"));
            }
            if !name.is_empty() {
                yaml.extend([&name, ": "]);
            }
            yaml.push_str("!vault |\n");
            for line in String::from_utf8_lossy(&keys.seal(&plain, password)?).lines() {
                yaml.extend([INDENT, line, "\n"]);
            }
        }
        write(&self.output, yaml.as_bytes())
    }

    /// Each string with its name, which may be empty.
    fn inputs(&self) -> Result<Vec<(String, Vec<u8>)>, Diagnostic> {
        let (dashes, strings): (Vec<_>, Vec<_>) =
            self.strings.iter().partition(|it| *it == STANDARD_STREAM);
        let mut names = self.name.iter().cloned();
        let mut inputs = Vec::new();
        if self.prompt {
            vault::require_terminal("String to encrypt", "--stdin-name")?;
            let name =
                names.next().map_or_else(|| ask_aloud("Variable name (may be empty):"), Ok)?;
            let text = if self.show_input {
                ask_aloud("String to encrypt:")?
            } else {
                vault::ask("String to encrypt (hidden): ", "--stdin-name")?
            };
            inputs.push((name, text.into_bytes()));
        } else if strings.is_empty() || !dashes.is_empty() || self.stdin_name.is_some() {
            let spare = || strings.is_empty().then(|| names.next()).flatten();
            let name = self.stdin_name.clone().or_else(spare).unwrap_or_default();
            inputs.push((name, read(Path::new(STANDARD_STREAM))?));
        }
        inputs.extend(
            strings.iter().map(|text| (names.next().unwrap_or_default(), text.as_bytes().into())),
        );
        Ok(inputs)
    }
}

fn ask_aloud(question: &str) -> Result<String, Diagnostic> {
    plain::note(question);
    let answer = std::io::stdin().lines().next().transpose();
    let answer =
        answer.map_err(|error| Diagnostic::invalid(format!("cannot read the answer: {error}")))?;
    Ok(answer.unwrap_or_default())
}
