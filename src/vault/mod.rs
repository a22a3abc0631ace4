//! `refit vault`, as `ansible-vault`.

mod keys;
mod storage;
mod strings;

use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use keys::{EncryptFlags, KeyFlags, Keys};
use refit_config::Config;
use refit_config::vault::{Identity, Origin, is_encrypted};
use refit_value::source::Diagnostic;
use storage::{STANDARD_STREAM, edit, read, write};

use super::plain;

/// Encrypt, decrypt and edit files and strings with Ansible Vault
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,

    #[arg(short, long, action = clap::ArgAction::Count, hide = true, global = true)]
    verbose: u8,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Write a new encrypted file in the editor
    Create {
        file: PathBuf,
        /// Start the editor even with no terminal
        #[arg(long)]
        skip_tty_check: bool,
        #[command(flatten)]
        keys: EncryptFlags,
    },
    /// Change encrypted files in the editor
    Edit {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        keys: EncryptFlags,
    },
    /// Print encrypted files
    View {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        keys: KeyFlags,
    },
    /// Encrypt files in place
    Encrypt {
        #[command(flatten)]
        files: Conversion,
        #[command(flatten)]
        keys: EncryptFlags,
    },
    /// Decrypt files in place
    Decrypt {
        #[command(flatten)]
        files: Conversion,
        #[command(flatten)]
        keys: KeyFlags,
    },
    /// Encrypt strings, to paste into YAML
    #[command(name = "encrypt_string", alias = "encrypt-string")]
    EncryptString(strings::EncryptString),
    /// Encrypt files anew with another password
    Rekey(Rekey),
}

#[derive(Debug, clap::Args)]
struct Conversion {
    /// `-` is standard input
    #[arg(default_value = STANDARD_STREAM)]
    files: Vec<PathBuf>,

    /// Write here, and leave the file as it is; `-` is standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
struct Rekey {
    #[arg(required = true)]
    files: Vec<PathBuf>,

    /// The new password: from a file or script, or `prompt`
    #[arg(long, value_name = "[ID@]SOURCE")]
    new_vault_id: Option<String>,

    /// A file that holds the new password
    #[arg(long, value_name = "FILE", conflicts_with = "new_vault_id")]
    new_vault_password_file: Option<String>,

    #[command(flatten)]
    keys: EncryptFlags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let config = &plain::load_config()?;
        match self.action {
            Action::Create { file, skip_tty_check, keys } => {
                if !skip_tty_check && !stdout().is_terminal() {
                    return Err(Diagnostic::invalid("the editor needs a terminal")
                        .help("--skip-tty-check starts it all the same"));
                }
                create(&file, &keys.load(config, Origin::NewPrompt)?, config)?;
            }
            Action::Edit { files, keys } => {
                let keys = keys.load(config, Origin::Prompt)?;
                files.iter().try_for_each(|file| change(file, &keys, config))?;
            }
            Action::View { files, keys } => {
                let keys = keys.load(config)?;
                files.iter().try_for_each(|file| view(file, &keys))?;
            }
            Action::Encrypt { files, keys } => {
                let keys = keys.load(config, Origin::NewPrompt)?;
                files.apply("Encryption", |file| encrypt(file, &keys))?;
            }
            Action::Decrypt { files, keys } => {
                let keys = keys.load(config)?;
                files.apply("Decryption", |file| Ok(keys.open(file)?.0))?;
            }
            Action::EncryptString(strings) => strings.run(config)?,
            Action::Rekey(rekey) => rekey.run(config)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Conversion {
    /// Converts every file before it writes any, so that a wrong password changes none.
    fn apply(
        &self,
        what: &str,
        convert: impl Fn(&Path) -> Result<Vec<u8>, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        if self.output.is_some() && self.files.len() > 1 {
            return Err(Diagnostic::invalid("--output takes only one input file"));
        }
        let converted: Vec<_> =
            self.files.iter().map(|it| convert(it)).collect::<Result<_, _>>()?;
        for (file, content) in self.files.iter().zip(converted) {
            write(self.output.as_ref().unwrap_or(file), &content)?;
        }
        if stdout().is_terminal() {
            plain::note(&format!("{what} successful"));
        }
        Ok(())
    }
}

impl Rekey {
    fn run(self, config: &Config) -> Result<(), Diagnostic> {
        let old = self.keys.load(config, Origin::Prompt)?;
        let file = self.new_vault_password_file.map(|path| format!("@{path}"));
        let parse = |text: &String| Identity::parse(text, &config.vault_identity);
        let mut identities: Vec<_> = self.new_vault_id.iter().chain(&file).map(parse).collect();
        if self.keys.chosen(config).is_some() {
            identities.extend(config.vault_identity_list.iter().map(parse));
        }
        let new = Keys::load(identities, self.keys.chosen(config), Origin::RekeyPrompt, config)?;
        let files = Conversion { files: self.files, output: None };
        files.apply("Rekey", |file| new.seal(&old.open(file)?.0, new.for_encrypting()?))
    }
}

fn encrypt(file: &Path, keys: &Keys) -> Result<Vec<u8>, Diagnostic> {
    let password = keys.for_encrypting()?;
    let plain = read(file)?;
    if is_encrypted(&plain) {
        return Err(Diagnostic::invalid(format!("{} is already encrypted", file.display())));
    }
    keys.seal(&plain, password)
}

fn view(file: &Path, keys: &Keys) -> Result<(), Diagnostic> {
    let (mut text, _) = keys.open(file)?;
    if !text.ends_with(b"\n") {
        text.push(b'\n');
    }
    plain::print(&text)
}

fn create(file: &Path, keys: &Keys, config: &Config) -> Result<(), Diagnostic> {
    if file.exists() {
        return Err(Diagnostic::invalid(format!("{} exists", file.display())).help("use `edit`"));
    }
    let password = keys.for_encrypting()?;
    storage::create_folder_of(file)?;
    write(file, &keys.seal(&edit(file, b"", &config.editor)?, password)?)
}

/// Keeps the file's password and id, unless `--encrypt-vault-id` names another.
fn change(file: &Path, keys: &Keys, config: &Config) -> Result<(), Diagnostic> {
    let (before, own) = keys.open(file)?;
    let password = if keys.has_choice() { keys.for_encrypting()? } else { &own };
    let after = edit(file, &before, &config.editor)?;
    if after == before && password.id == own.id {
        return Ok(());
    }
    write(file, &keys.seal(&after, password)?)
}
