//! Modules and plugins that run through the ansible-core on `PATH`.

mod actions;
mod callbacks;
mod connections;
mod doc;
mod modules;
mod plugins;
mod pool;
mod sources;
mod versions;
mod warm;

use crate::support::ansible::{with_ansible, without_ansible};

/// A playbook of these tasks.
fn play(tasks: &str) -> String {
    let tasks = textwrap::indent(&textwrap::dedent(tasks), "  ");
    format!("- hosts: all\n  gather_facts: false\n  tasks:{tasks}")
}
