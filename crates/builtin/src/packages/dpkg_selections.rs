use std::time::Duration;

use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params};

use crate::package_manager::{Runner, dpkg};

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
        let before = dpkg::selection(cx, name)?.ok_or_else(|| {
            Failure::new(format!("Failed to find package '{name}' to perform selection '{after}'."))
        })?;
        if before != after {
            let select = || dpkg::select(&Runner::new(cx, self.lock_timeout), name, after);
            cx.change(|| select().map_err(|error| error.with_last_line("dpkg failed")))?;
        }
        Ok(Outcome::new(cx.changed()).with("before", before).with("after", after))
    }
}
