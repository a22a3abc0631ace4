use std::time::Duration;

use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params};

use super::apt::is_package_name;
use super::when_unlocked;

/// Sets what dpkg is to do with a package, such as holding its version.
#[derive(Params)]
pub struct DpkgSelections {
    /// The package.
    name: String,
    /// The selection.
    selection: Selection,
    /// The longest wait for another program to release the lock. Only refit has this.
    #[param(default = 60)]
    lock_timeout: Duration,
}

#[derive(Choice)]
enum Selection {
    Install,
    Hold,
    Deinstall,
    Purge,
}

refit_module::register!(DpkgSelections);

impl Module for DpkgSelections {
    const NAMES: &[&str] = &["ansible.builtin.dpkg_selections"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (name, after) = (&self.name, self.selection.as_str());
        let listed = cx.probe(["dpkg", "--get-selections", "--", name])?.stdout;
        let before =
            listed.split_whitespace().nth(1).filter(|_| is_package_name(name)).ok_or_else(
                || {
                    Failure::new(format!(
                        "Failed to find package '{name}' to perform selection '{after}'."
                    ))
                },
            )?;
        if before != after {
            let mut command = cx.system_command(["dpkg", "--set-selections"])?;
            command.stdin = format!("{name} {after}\n").into_bytes();
            let select = || cx.run(command.clone());
            cx.change(|| when_unlocked(cx, self.lock_timeout, select)?.or_fail("dpkg failed"))?;
        }
        Ok(Outcome::new(cx.changed()).with("before", before).with("after", after))
    }
}
