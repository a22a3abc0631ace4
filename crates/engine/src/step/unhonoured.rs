//! Variables of Ansible's connection and shell plugins that refit does not follow.
//!
//! `ansible_pipelining` and `ansible_su_prompt_l10n` are not listed, because refit already does
//! what they ask for: it copies no module to the node, and answers su whatever its prompt.

use std::collections::HashSet;

use parking_lot::Mutex;
use refit_config::means_the_same;
use refit_module::RunScoped;
use refit_value::Value;
use refit_value::source::Diagnostic;

use crate::variables::{Resolver, Scope};

/// The variables, the values that match what refit does anyway, and the help for the warning.
type Row = (&'static [&'static str], &'static [&'static str], &'static str);

const UNHONOURED: &[Row] = &[
    (
        &[
            "ansible_private_key",
            "ansible_ssh_private_key",
            "ansible_private_key_passphrase",
            "ansible_ssh_private_key_passphrase",
        ],
        &[],
        "add the key to ssh-agent, or set ansible_ssh_private_key_file",
    ),
    (
        &["ansible_ssh_pkcs11_provider"],
        &[],
        "add the token to ssh-agent, or put `-o PKCS11Provider=...` in ansible_ssh_common_args",
    ),
    (
        &["ansible_ssh_password_mechanism"],
        &["ssh_askpass", "sshpass"],
        "ssh asks refit for the password",
    ),
    (&["ansible_sshpass_prompt"], &[], "ssh asks refit for the password"),
    (
        &["ansible_control_path", "ansible_control_path_dir"],
        &[],
        "refit runs its own control master",
    ),
    (&["ansible_ssh_use_tty"], &["no"], "commands get no terminal"),
    (&["ansible_ssh_verbosity"], &["0"], "put `-v` in ansible_ssh_extra_args"),
    (
        &["ansible_paramiko_use_rsa_sha2_algorithms"],
        &["yes"],
        "set PubkeyAcceptedAlgorithms for ssh",
    ),
    (
        &[
            "ansible_ssh_transfer_method",
            "ansible_scp_executable",
            "ansible_scp_extra_args",
            "ansible_sftp_executable",
            "ansible_sftp_extra_args",
            "ansible_sftp_batch_mode",
        ],
        &["smart", "piped"],
        "files travel over the ssh session, without scp or sftp",
    ),
    (
        &["ansible_async_dir"],
        &[],
        "jobs are kept in refit's folder on the node; see ansible_remote_tmp",
    ),
    (&["ansible_system_tmpdirs"], &[], "ansible_remote_tmp chooses refit's folder on the node"),
    (
        &[
            "ansible_admin_users",
            "ansible_common_remote_group",
            "ansible_shell_allow_world_readable_temp",
        ],
        &["no"],
        "become needs no file that two accounts share",
    ),
    (&["ansible_interpreter_python_fallback"], &[], "set ansible_python_interpreter"),
    (&["ansible_python_module_rlimit_nofile"], &["0"], "raise the account's limit on the node"),
    (&["ansible_local_become_success_timeout"], &[], "refit waits a minute for become"),
    (&["ansible_local_become_strip_preamble"], &["yes"], "what become prints is in no result"),
];

/// The variables that the run has warned about, so that it warns only once.
#[derive(Default)]
struct Warned(Mutex<HashSet<&'static str>>);

impl RunScoped for Warned {}

/// `followed` are the variables that the host's connection plugin reads.
pub fn report(host: &Scope, resolver: &Resolver<'_>, followed: &[String]) {
    // A value is rendered only if it has to be compared, because some of them are private keys.
    let text = |value: &Value| resolver.read::<String>("", Some(value)).ok().flatten();
    for (names, ours, help) in UNHONOURED {
        for name in names.iter().filter(|name| !followed.iter().any(|it| it == *name)) {
            let Some(value) = host.defined(name) else { continue };
            let is_ours = |given: String| ours.iter().any(|ours| means_the_same(&given, ours));
            let is_unset = value.is_null() || value.as_str() == Some("");
            if is_unset || (!ours.is_empty() && text(&value).is_some_and(is_ours)) {
                continue;
            }
            if host.run.module_state::<Warned>().0.lock().insert(name) {
                let message = format!("refit does not honour the variable `{name}`");
                host.run.warn(Diagnostic::warning(message).help(*help));
            }
        }
    }
}

pub fn check_shell(host: &Scope, resolver: &Resolver<'_>) -> Result<(), Diagnostic> {
    let name = "ansible_shell_type";
    let shell = resolver.read::<String>(name, host.defined(name).as_ref())?;
    match shell.as_deref().map(|shell| shell.rsplit('.').next().unwrap_or(shell)) {
        None | Some("" | "sh" | "csh" | "fish") => Ok(()),
        Some(other) => {
            Err(Diagnostic::unsupported(format!("refit does not have the `{name}` `{other}`"))
                .help("the login shell may be of the sh, csh or fish family"))
        }
    }
}
