//! `ansible-galaxy`. Unlike `refit roles install`, it keeps what is installed and writes no lock.

mod hand_over;
mod install;
mod list;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{ArgAction, Parser, Subcommand};
use refit_config::{Config, expand_path};
use refit_python::Release;
use refit_value::source::{Diagnostic, Problem};

use super::version;
use crate::flags::GalaxyFlags;
use crate::plain;

/// Ansible's exit code for arguments that parse, but cannot be used.
const BAD_OPTIONS: u8 = 5;

/// Installs and lists roles and collections. This is refit, which passes other actions to Ansible's own program
#[derive(Parser)]
#[command(name = "ansible-galaxy", version, propagate_version = true)]
#[command(infer_long_args = true, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    subject: Subject,
    /// Accepted, and without effect
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Subject {
    /// Roles; the word may be left out
    #[command(subcommand)]
    Role(RoleAction),
    /// Collections
    #[command(subcommand)]
    Collection(CollectionAction),
}

#[derive(Subcommand)]
enum RoleAction {
    /// Install roles; without the word `role` and -p, a file's collections too
    Install(install::Roles),
    /// List the installed roles
    List {
        #[command(flatten)]
        args: list::Roles,
        #[command(flatten)]
        unused: GalaxyFlags,
    },
}

#[derive(Subcommand)]
enum CollectionAction {
    /// Install collections
    Install(install::Collections),
    /// List the installed collections
    List {
        #[command(flatten)]
        args: list::Collections,
        #[command(flatten)]
        unused: GalaxyFlags,
    },
}

pub fn main(name: &str) -> ExitCode {
    let mut arguments: Vec<OsString> = env::args_os().collect();
    let first = arguments.iter().skip(1).find(|it| !it.as_encoded_bytes().starts_with(b"-"));
    let is_role_implied = first.is_some_and(|word| word != "role" && word != "collection");
    if is_role_implied {
        arguments.insert(1, "role".into());
    }
    let ending = match Cli::try_parse_from(arguments) {
        Ok(cli) => run(cli.subject, is_role_implied),
        Err(error) => match error.kind() {
            ErrorKind::DisplayVersion => version::print(name),
            ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument => {
                hand_over::if_installed(name).map(|()| {
                    drop(error.print());
                    plain::note(&format!("\n{}", hand_over::ABSENT));
                    ExitCode::from(2)
                })
            }
            _ => error.exit(),
        },
    };
    let ending = ending.or_else(|error| {
        if error.problem != Problem::Unsupported {
            return Err(error);
        }
        hand_over::if_installed(name)?;
        Err(error.help(hand_over::ABSENT))
    });
    ending.unwrap_or_else(|error| fail(&format!("{error:#}"), 1))
}

fn run(subject: Subject, is_role_implied: bool) -> Result<ExitCode, Diagnostic> {
    let config = Config::load()?;
    match subject {
        Subject::Role(RoleAction::Install(args)) => args.run(&config, is_role_implied),
        Subject::Role(RoleAction::List { args, .. }) => args.run(&config),
        Subject::Collection(CollectionAction::Install(args)) => args.run(&config),
        Subject::Collection(CollectionAction::List { args, .. }) => args.run(&config),
    }
}

/// The folders of `-p`, each of which may be several with colons, and then the configured ones.
fn search_path(given: &[String], configured: &[PathBuf]) -> Vec<PathBuf> {
    let current = env::current_dir().unwrap_or_default();
    let given = given.iter().flat_map(|it| it.split(':')).map(|it| expand_path(it, &current));
    let mut folders = Vec::new();
    for folder in given.chain(configured.iter().cloned()) {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

/// With the folders where pip puts the collections of the `ansible` package.
fn collections_path(given: &[String], config: &Config) -> Vec<PathBuf> {
    let python = config.collections_scan_sys_path.then(Release::installed).flatten();
    let import_path = python.map(|it| it.import_path).unwrap_or_default();
    search_path(given, &[config.collections_path.clone(), import_path].concat())
}

fn say(line: &str) -> Result<(), Diagnostic> {
    plain::print(format!("{line}\n").as_bytes())
}

fn warn(warning: &str) {
    plain::note(&format!("[WARNING]: {warning}"));
}

fn fail(error: &str, exit_code: u8) -> ExitCode {
    plain::note(&format!("[ERROR]: {error}"));
    exit_code.into()
}
