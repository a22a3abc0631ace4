//! Lays the flags of `refit resume` over those of the stored run.
//!
//! A new flag replaces the old one, but `--extra-vars` adds to the old ones. Each group is built
//! field by field, so that a flag cannot be added without deciding what a resume does with it.

use std::path::{self, Path, PathBuf};

use refit_value::source::Diagnostic;

use crate::flags::{
    ConnectionFlags, InventoryFlags, LaunchFlags, PipelineFlags, SiteFlags, VariableFlags,
    VaultFlags,
};

/// The run goes on in its own working folder, which must be the current one by now. Relative paths
/// in `new` start from `typed_in` instead, so they are made absolute.
pub fn apply(
    old: LaunchFlags,
    new: LaunchFlags,
    typed_in: &Path,
) -> Result<LaunchFlags, Diagnostic> {
    if new.check && !old.check {
        return Err(Diagnostic::invalid("a real run cannot be resumed with --check"));
    }
    let base = Base(typed_in);
    Ok(LaunchFlags {
        verbose: if new.verbose > 0 { new.verbose } else { old.verbose },
        check: old.check,
        diff: new.diff || old.diff,
        forks: new.forks.or(old.forks),
        module_path: list(old.module_path, new.module_path, |path| base.path(path)),
        flush_cache: new.flush_cache || old.flush_cache,
        stream: new.stream || old.stream,
        format: new.format.or(old.format),
        site: SiteFlags {
            variables: variables(old.site.variables, new.site.variables, base),
            inventory: inventory(old.site.inventory, new.site.inventory, base),
            connection: connection(old.site.connection, new.site.connection, base),
            vault: vault(old.site.vault, new.site.vault, base),
        },
        pipeline: pipeline(old.pipeline, new.pipeline, base),
    })
}

fn variables(old: VariableFlags, new: VariableFlags, base: Base<'_>) -> VariableFlags {
    let mut extra_vars = old.extra_vars;
    // New variables take the place of a file that is gone, such as the pipe of `-e @<(secrets)`.
    if !new.extra_vars.is_empty() {
        extra_vars.retain(|old| old.strip_prefix('@').is_none_or(|file| Path::new(file).exists()));
    }
    extra_vars.extend(new.extra_vars.into_iter().map(|text| base.at_file(text)));
    VariableFlags { extra_vars }
}

fn inventory(old: InventoryFlags, new: InventoryFlags, base: Base<'_>) -> InventoryFlags {
    InventoryFlags {
        inventory: list(old.inventory, new.inventory, |source| base.if_exists(&source)),
        limit: new.limit.map(|limit| base.at_file(limit)).or(old.limit),
    }
}

fn connection(old: ConnectionFlags, new: ConnectionFlags, base: Base<'_>) -> ConnectionFlags {
    // A new way to give a password replaces the old way, whichever that was.
    let password = |old, (ask, file): (bool, Option<PathBuf>)| {
        if ask || file.is_some() { (ask, base.optional(file)) } else { old }
    };
    let (ask_pass, connection_password_file) = password(
        (old.ask_pass, old.connection_password_file),
        (new.ask_pass, new.connection_password_file),
    );
    let (ask_become_pass, become_password_file) = password(
        (old.ask_become_pass, old.become_password_file),
        (new.ask_become_pass, new.become_password_file),
    );
    ConnectionFlags {
        user: new.user.or(old.user),
        connection: new.connection.or(old.connection),
        private_key: base.optional(new.private_key).or(old.private_key),
        timeout: new.timeout.or(old.timeout),
        ssh_common_args: new.ssh_common_args.or(old.ssh_common_args),
        ssh_extra_args: new.ssh_extra_args.or(old.ssh_extra_args),
        sftp_extra_args: new.sftp_extra_args.or(old.sftp_extra_args),
        ask_pass,
        connection_password_file,
        escalate: new.escalate || old.escalate,
        become_user: new.become_user.or(old.become_user),
        become_method: new.become_method.or(old.become_method),
        ask_become_pass,
        become_password_file,
    }
}

/// Any new vault flag replaces all the old ones.
fn vault(old: VaultFlags, new: VaultFlags, base: Base<'_>) -> VaultFlags {
    let VaultFlags { vault_id, vault_password_file, ask_vault_pass } = new;
    if vault_id.is_empty() && vault_password_file.is_empty() && !ask_vault_pass {
        return old;
    }
    let identity = |text: &String| match text.split_once('@') {
        Some((id, source)) => format!("{id}@{}", base.if_exists(source)),
        None => base.if_exists(text),
    };
    VaultFlags {
        vault_id: vault_id.iter().map(identity).collect(),
        vault_password_file: vault_password_file.iter().map(|file| base.text(file)).collect(),
        ask_vault_pass,
    }
}

fn pipeline(old: PipelineFlags, new: PipelineFlags, base: Base<'_>) -> PipelineFlags {
    PipelineFlags {
        lock: new.lock.or(old.lock),
        window: new.window.or(old.window),
        deadline: new.deadline.or(old.deadline),
        fail_on_change: new.fail_on_change || old.fail_on_change,
        slice: new.slice.or(old.slice),
        junit: base.optional(new.junit).or(old.junit),
        summary: base.optional(new.summary).or(old.summary),
        prometheus: base.optional(new.prometheus).or(old.prometheus),
        notify_url: new.notify_url.or(old.notify_url),
    }
}

/// A flag that may be repeated: new values replace all the old ones.
fn list<T>(old: Vec<T>, new: Vec<T>, resolve: impl Fn(T) -> T) -> Vec<T> {
    if new.is_empty() { old } else { new.into_iter().map(resolve).collect() }
}

/// The folder in which `refit resume` was typed.
#[derive(Clone, Copy)]
struct Base<'a>(&'a Path);

impl Base<'_> {
    fn path(self, path: PathBuf) -> PathBuf {
        // `-` is standard input.
        if path.as_os_str().is_empty() || path.as_os_str() == "-" {
            return path;
        }
        path::absolute(self.0.join(&path)).unwrap_or(path)
    }

    fn optional(self, path: Option<PathBuf>) -> Option<PathBuf> {
        path.map(|path| self.path(path))
    }

    fn text(self, path: &str) -> String {
        self.path(path.into()).to_string_lossy().into_owned()
    }

    /// For a value that may also be something else, such as `web1,web2,` or `prompt`.
    fn if_exists(self, text: &str) -> String {
        if self.0.join(text).exists() { self.text(text) } else { text.to_owned() }
    }

    /// For a value that names a file only as `@FILE`.
    fn at_file(self, text: String) -> String {
        match text.strip_prefix('@') {
            Some(file) => format!("@{}", self.text(file)),
            None => text,
        }
    }
}
