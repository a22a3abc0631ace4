//! Settings that would change a run under Ansible, and that refit does not follow.
//!
//! Settings that only tune Ansible's own speed or looks, such as `pipelining`, are not listed.

use refit_value::Value;
use refit_value::source::Diagnostic;

use super::origin::{Origins, Raw};

/// Where each is set, and the value that describes what refit does in any case.
type Table = &'static [(&'static str, &'static str)];

/// A stdout callback reads these itself.
pub const OF_CONSOLE: Table = &[
    ("CHECK_MODE_MARKERS check_mode_markers", "no"),
    ("DISPLAY_ARGS_TO_STDOUT display_args_to_stdout", "no"),
    ("SHOW_PER_HOST_START show_per_host_start", "no"),
];

pub const OF_RUNS: Table = &[
    ("allow_unsafe_lookups", "no"),
    ("ASYNC_DIR async_dir", "~/.ansible_async"),
    ("BECOME_ALLOW_SAME_USER privilege_escalation.become_allow_same_user", "no"),
    ("BECOME_PLUGINS become_plugins", ""),
    ("DIFF_CONTEXT diff.context", "3"),
    ("ENABLE_TASK_DEBUGGER enable_task_debugger", "no"),
    ("ERROR_ON_UNDEFINED_VARS error_on_undefined_vars", "yes"),
    ("INVALID_TASK_ATTRIBUTE_FAILED invalid_task_attribute_failed", "yes"),
    ("INVENTORY_PLUGIN_EXTS inventory_plugin_yaml.yaml_valid_extensions", ""),
    ("JINJA2_EXTENSIONS jinja2_extensions", ""),
    ("KEEP_REMOTE_FILES keep_remote_files", "no"),
    ("LOG_FILTER log_filter", ""),
    ("LOG_VERBOSITY log_verbosity", ""),
    ("LOOKUP_URL_AGENT url_lookup.agent", ""),
    ("LOOKUP_URL_CA_PATH url_lookup.ca_path", ""),
    ("LOOKUP_URL_CIPHERS url_lookup.ciphers", ""),
    ("LOOKUP_URL_FOLLOW_REDIRECTS url_lookup.follow_redirects", "urllib2"),
    ("LOOKUP_URL_FORCE url_lookup.force", "no"),
    ("LOOKUP_URL_FORCE_BASIC_AUTH url_lookup.force_basic_auth", "no"),
    ("LOOKUP_URL_TIMEOUT url_lookup.timeout", "10"),
    ("LOOKUP_URL_UNIX_SOCKET url_lookup.unix_socket", ""),
    ("LOOKUP_URL_UNREDIR_HEADERS url_lookup.unredirected_headers", ""),
    ("LOOKUP_URL_USE_GSSAPI url_lookup.use_gssapi", "no"),
    ("LOOKUP_URL_USE_NETRC url_lookup.use_netrc", "no"),
    ("MAX_DIFF_SIZE max_diff_size", "104448"),
    ("MODULE_IGNORE_EXTS module_ignore_exts", ""),
    ("NULL_REPRESENTATION null_representation", ""),
    ("PKCS11_PROVIDER ssh_connection.pkcs11_provider", ""),
    ("PLAYBOOK_VARS_ROOT playbook_vars_root", "top"),
    ("plugin_filters_cfg", ""),
    ("PRECEDENCE precedence", ""),
    ("PRIVATE_KEY", ""),
    ("PRIVATE_KEY_PASSPHRASE", ""),
    ("SELINUX_SPECIAL_FS selinux.special_context_filesystems", ""),
    ("SSH_AGENT connection.ssh_agent", "none"),
    ("SSHPASS_PROMPT ssh_connection.sshpass_prompt", ""),
    ("STRING_TYPE_FILTERS jinja2.dont_type_filters", ""),
    ("SU su", "no"),
    ("SU_EXE su_become_plugin.executable", "su"),
    ("SU_FLAGS su_become_plugin.flags", ""),
    ("SU_PASS su_become_plugin.password", ""),
    ("SU_PROMPT_L10N su_become_plugin.localized_prompts", ""),
    ("SU_USER su_become_plugin.user", "root"),
    ("SUDO_CHDIR sudo_become_plugin.chdir", ""),
    ("SUDO_EXE sudo_become_plugin.executable", "sudo"),
    ("SUDO_FLAGS sudo_become_plugin.flags", "-H -S -n"),
    ("SUDO_USER sudo_become_plugin.user", "root"),
    ("SYSLOG_FACILITY syslog_facility", "LOG_USER"),
    ("TARGET_LOG_INFO target_log_info", ""),
];

pub const OF_GALAXY: Table = &[
    ("GALAXY_GPG_KEYRING galaxy.gpg_keyring", ""),
    ("GALAXY_IGNORE_SIGNATURE_STATUS_CODES galaxy.ignore_signature_status_codes", ""),
    ("GALAXY_REQUIRED_VALID_SIGNATURE_COUNT galaxy.required_valid_signature_count", "1"),
];

pub fn report(origins: &Origins<'_>, table: Table) -> Vec<Diagnostic> {
    let differing = table.iter().filter_map(|(places, ours)| {
        origins.find(places).filter(|raw| !means_the_same(&raw.text, ours))
    });
    differing.map(warning).collect()
}

/// A switch has many spellings.
pub fn means_the_same(given: &str, ours: &str) -> bool {
    let switch = Value::from(ours).to_bool();
    given == ours || (switch.is_some() && switch == Value::from(given).to_bool())
}

fn warning(raw: Raw) -> Diagnostic {
    raw.locate(Diagnostic::warning(format!("refit does not honour the setting `{}`", raw.name)))
}
