//! Flags become checked settings; one file a command.

mod bundled;
mod check;
mod cluster;
mod completions;
mod doc;
mod exec;
mod flags;
mod init;
mod inventory;
mod launch;
mod listing;
mod logs;
mod man_pages;
mod pipeline;
mod plain;
mod plan;
mod report;
mod resume;
mod roles;
mod run;
mod runs;
mod scan;
mod signals;
mod vault;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
// Its modules register themselves, once it is linked.
use refit_builtin as _;
use refit_engine::Ending;
use refit_value::source::Diagnostic;

/// Runs Ansible playbooks over SSH, and upgrades kubeadm clusters
#[derive(Parser)]
#[command(name = "refit", version, propagate_version = true)]
#[command(infer_long_args = true, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run playbooks, as ansible-playbook does
    Run(run::Args),
    /// Find the mistakes in playbooks or roles, without connecting
    Check(check::Args),
    /// Run one module on some hosts, as ansible does
    Exec(exec::Args),
    /// Show an inventory, as ansible-inventory does
    Inventory(inventory::Args),
    /// Encrypt and decrypt files and strings, as ansible-vault does
    Vault(vault::Args),
    /// List past and running runs, or prune them
    Runs(runs::Args),
    /// Print what the tasks of a run printed
    Logs(logs::Args),
    /// Write a run, or its slices, as one HTML page
    Report(report::Args),
    /// Continue a run that failed or was interrupted
    Resume(resume::Args),
    /// Find what a Kubernetes version removes, in saved manifests
    Scan(scan::Args),
    /// Run upgrade.cattle.io/v1 Plans over SSH
    Plan(plan::Args),
    /// Look at a kubeadm cluster
    #[command(subcommand)]
    Cluster(cluster::Command),
    /// Install and list shared roles and collections
    Roles(roles::Args),
    /// Describe a module, a role or a playbook
    Doc(doc::Args),
    /// Write out the bundled playbooks and roles, with an inventory
    Init(init::Args),
    /// Print a script that completes refit's commands in a shell
    Completions(completions::Args),
    /// Write the man pages
    #[command(hide = true)]
    ManPages(man_pages::Args),
}

impl Command {
    fn run(self) -> Result<ExitCode, Diagnostic> {
        match self {
            Self::Run(args) => args.run(),
            Self::Check(args) => args.run(),
            Self::Exec(args) => args.run(),
            Self::Inventory(args) => args.run(),
            Self::Vault(args) => args.run(),
            Self::Runs(args) => args.run(),
            Self::Logs(args) => args.run(),
            Self::Report(args) => args.run(),
            Self::Resume(args) => args.run(),
            Self::Scan(args) => args.run(),
            Self::Plan(args) => args.run(),
            Self::Cluster(command) => command.run(),
            Self::Roles(args) => args.run(),
            Self::Doc(args) => args.run(),
            Self::Init(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::ManPages(args) => args.run(),
        }
    }
}

fn main() -> ExitCode {
    refit_host::intercept_main().unwrap_or_else(run)
}

fn run() -> ExitCode {
    let command = Cli::parse_from(arguments()).command;
    refit_record::trace::start().and_then(|()| command.run()).unwrap_or_else(|error| {
        plain::note(&format!("error: {error:#}"));
        Ending::exit_code_for(&error).into()
    })
}

/// The command line. Called by the name of one of Ansible's commands, refit acts as that command.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let program = arguments.first().and_then(|program| Path::new(program).file_name()?.to_str());
    let command = match program {
        Some("ansible-playbook") => "run",
        Some("ansible") => "exec",
        Some("ansible-inventory") => "inventory",
        Some("ansible-vault") => "vault",
        _ => return arguments,
    };
    arguments.insert(1, command.into());
    arguments
}
