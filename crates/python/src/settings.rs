//! What Ansible must be told to see the same settings as refit.

use std::path::PathBuf;

use refit_config::Config;
use refit_value::{Map, Value, map};

/// Variables that are set only while Ansible reads its configuration.
pub fn environment(config: &Config) -> Map {
    let joined = |paths: &[PathBuf]| {
        paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(":")
    };
    map! {
        "ANSIBLE_CONFIG" => config.file.clone(),
        "ANSIBLE_LIBRARY" => joined(&config.library),
        "ANSIBLE_COLLECTIONS_PATH" => joined(&config.collections_path),
    }
}

/// Ansible's `context.CLIARGS`.
pub fn flags(config: &Config) -> Map {
    map! {
        "verbosity" => u32::from(config.verbosity),
        "diff" => config.diff_always,
        "forks" => config.forks.map(Value::from).or_else(|| config.setting("DEFAULT_FORKS")),
        "connection" => &config.transport,
        "remote_user" => config.remote_user.clone(),
        "private_key_file" => config.private_key_file.clone(),
        "timeout" => config.timeout,
        "ssh_common_args" => config.ssh_common_args.clone(),
        "ssh_extra_args" => config.ssh_extra_args.clone(),
        "become" => config.r#become,
        "become_method" => &config.become_method,
        "become_user" => &config.become_user,
        "force_handlers" => config.force_handlers,
        "module_path" => config.library.clone(),
    }
}
