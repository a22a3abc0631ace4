//! The command line, as clap parses it.

use clap::{Parser, Subcommand};

use crate::flags::LaunchFlags;
use crate::{
    check, cluster, completions, doc, exec, init, inventory, logs, man_pages, plan, report, resume,
    roles, run, runs, scan, vault,
};

/// Runs Ansible playbooks over SSH, and upgrades kubeadm clusters
#[derive(Parser)]
#[command(name = "refit", version, propagate_version = true)]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run playbooks, as ansible-playbook does
    Run {
        #[command(flatten)]
        args: run::Args,
        #[command(flatten)]
        flags: LaunchFlags,
    },
    /// Find the mistakes in playbooks or roles, without connecting
    Check(check::Args),
    /// Run one module on some hosts, as ansible does
    Exec {
        #[command(flatten)]
        args: exec::Args,
        #[command(flatten)]
        flags: LaunchFlags,
    },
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
    #[command(subcommand)]
    Plan(plan::Command),
    /// Look at a kubeadm cluster
    #[command(subcommand)]
    Cluster(cluster::Command),
    /// Install and list shared roles and collections
    Roles(roles::Args),
    /// Describe a module, a collection, a role or a playbook
    Doc(doc::Args),
    /// Write out the bundled playbooks and roles, with an inventory
    Init(init::Args),
    /// Print a script that completes refit's commands in a shell
    Completions(completions::Args),
    /// Write the man pages
    #[command(hide = true)]
    ManPages(man_pages::Args),
}
