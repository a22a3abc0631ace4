//! Turns a run's flags back into a command line.
//!
//! The process's own arguments would not do, since `refit resume` takes most from the journal. Each
//! group is taken apart field by field, so that a new flag cannot be forgotten.

use std::env;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use refit_module::{Flag, FlagKind, FlagValue, Invocation};
use refit_record::Format;

use crate::flags::{ConnectionFlags, LaunchFlags, PipelineFlags, SiteFlags, VaultFlags};

/// Collects flags of one kind.
pub struct Flags<'a> {
    all: &'a mut Vec<Flag>,
    kind: FlagKind,
}

impl<'a> Flags<'a> {
    pub fn of(invocation: &'a mut Invocation, kind: FlagKind) -> Self {
        Self { all: &mut invocation.flags, kind }
    }

    pub fn switch(self, name: &str, is_on: bool) -> Self {
        self.add(name, is_on.then_some(FlagValue::None))
    }

    pub fn values(self, name: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        self.add(name, values.into_iter().map(|value| FlagValue::Text(value.to_string())))
    }

    pub fn paths<'p>(self, name: &str, paths: impl IntoIterator<Item = &'p PathBuf>) -> Self {
        self.values(name, paths.into_iter().map(|path| path.display()))
    }

    fn add(self, name: &str, values: impl IntoIterator<Item = FlagValue>) -> Self {
        let kind = self.kind;
        self.all.extend(values.into_iter().map(|value| Flag {
            name: name.to_owned(),
            value,
            kind,
        }));
        self
    }
}

/// The program as it was typed, since `refit` may not be on the `PATH`.
pub fn program() -> String {
    let typed = env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let name = typed.file_name().unwrap_or_default().to_string_lossy();
    // Under these names it takes no command.
    let own = if name.starts_with("ansible") { env::current_exe().unwrap_or(typed) } else { typed };
    own.to_string_lossy().into_owned()
}

/// Makes the command work in a shell whose folder is `typed_in`.
pub fn set_shell_folder(invocation: &mut Invocation, typed_in: &Path) {
    invocation.is_elsewhere = typed_in != Path::new(&invocation.directory);
    if invocation.is_elsewhere && invocation.program.contains('/') {
        invocation.program = typed_in.join(&invocation.program).to_string_lossy().into_owned();
    }
}

/// A command of this process that has these flags, and nothing to run yet.
pub fn of_site(site: &SiteFlags) -> Invocation {
    let directory = env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
    let mut invocation = Invocation { program: program(), directory, ..Invocation::default() };
    let SiteFlags { variables, inventory, connection, vault } = site;
    Flags::of(&mut invocation, FlagKind::Site).values("-i", &inventory.inventory);
    Flags::of(&mut invocation, FlagKind::Variables).values("-e", &variables.extra_vars);
    Flags::of(&mut invocation, FlagKind::Work).values("--limit", &inventory.limit);
    add_connection(&mut invocation, connection);
    let VaultFlags { vault_id, vault_password_file, ask_vault_pass } = vault;
    Flags::of(&mut invocation, FlagKind::Site)
        .values("--vault-id", vault_id)
        .values("--vault-password-file", vault_password_file)
        .switch("--ask-vault-pass", *ask_vault_pass);
    invocation
}

pub fn of_launch(flags: &LaunchFlags) -> Invocation {
    let LaunchFlags {
        verbose,
        check,
        diff,
        forks,
        module_path,
        flush_cache,
        stream,
        format,
        site,
        pipeline,
    } = flags;
    let mut invocation = of_site(site);
    Flags::of(&mut invocation, FlagKind::Site).paths("-M", module_path).values("--forks", forks);
    Flags::of(&mut invocation, FlagKind::Work)
        .switch("--check", *check)
        .switch("--diff", *diff)
        .switch("--flush-cache", *flush_cache)
        .switch("--stream", *stream)
        .values("--format", (*format == Some(Format::Json)).then_some("json"))
        .switch(&format!("-{}", "v".repeat(usize::from(*verbose))), *verbose > 0);
    add_pipeline(&mut invocation, pipeline);
    invocation
}

fn add_connection(invocation: &mut Invocation, flags: &ConnectionFlags) {
    let ConnectionFlags {
        user,
        connection,
        private_key,
        timeout,
        ssh_common_args,
        ssh_extra_args,
        sftp_extra_args: _,
        ask_pass,
        connection_password_file,
        escalate,
        become_user,
        become_method,
        ask_become_pass,
        become_password_file,
    } = flags;
    Flags::of(invocation, FlagKind::Site)
        .values("--user", user)
        .values("--connection", connection)
        .paths("--private-key", private_key)
        .values("--timeout", timeout)
        .values("--ssh-common-args", ssh_common_args)
        .values("--ssh-extra-args", ssh_extra_args)
        .switch("--ask-pass", *ask_pass)
        .paths("--connection-password-file", connection_password_file)
        .switch("--become", *escalate)
        .values("--become-user", become_user)
        .values("--become-method", become_method)
        .switch("--ask-become-pass", *ask_become_pass)
        .paths("--become-password-file", become_password_file);
}

fn add_pipeline(invocation: &mut Invocation, flags: &PipelineFlags) {
    let PipelineFlags {
        lock,
        window,
        deadline,
        fail_on_change,
        slice,
        junit,
        summary,
        prometheus,
        notify_url,
    } = flags;
    Flags::of(invocation, FlagKind::Work)
        .values("--lock", lock)
        .values("--window", window)
        .values("--deadline", deadline.map(humantime::format_duration))
        .values("--slice", slice);
    let is_notified = notify_url.as_ref().is_some_and(|url| !url.is_empty());
    Flags::of(invocation, FlagKind::Report)
        .switch("--fail-on-change", *fail_on_change)
        .paths("--junit", junit)
        .paths("--summary", summary)
        .paths("--prometheus", prometheus)
        .add("--notify-url", is_notified.then_some(FlagValue::Withheld));
}
