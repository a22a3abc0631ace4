use std::path::PathBuf;

use refit_config::Config;
use refit_config::vault::{ask, read_password_file};
use refit_value::source::Diagnostic;
use serde::{Deserialize, Serialize};

use super::stored;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionFlags {
    /// Log in as this user
    #[arg(short, long, value_name = "USER")]
    pub user: Option<String>,
    /// How to reach hosts: ssh or local
    #[arg(short, long, value_name = "KIND")]
    pub connection: Option<String>,
    /// Log in with this key
    #[arg(long, visible_alias = "key-file", value_name = "FILE")]
    #[serde(with = "stored")]
    pub private_key: Option<PathBuf>,
    /// How long a login may take
    #[arg(short = 'T', long, value_name = "SECONDS")]
    pub timeout: Option<u32>,
    /// More arguments for ssh
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    pub ssh_common_args: Option<String>,
    /// More arguments for ssh, after the common ones
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    pub ssh_extra_args: Option<String>,
    /// Has no effect: files travel over the ssh connection
    #[arg(long, alias = "scp-extra-args", value_name = "ARGS", allow_hyphen_values = true)]
    pub sftp_extra_args: Option<String>,
    /// Ask for the login password
    #[arg(short = 'k', long, conflicts_with = "connection_password_file")]
    pub ask_pass: bool,
    /// A file that holds the login password
    #[arg(long, alias = "conn-pass-file", value_name = "FILE")]
    #[serde(with = "stored")]
    pub connection_password_file: Option<PathBuf>,

    /// Run tasks as another account
    #[arg(short = 'b', long = "become", help_heading = "Become")]
    pub escalate: bool,
    /// The account to become [default: root]
    #[arg(long, value_name = "USER", help_heading = "Become")]
    pub become_user: Option<String>,
    /// How to become it: sudo or su
    #[arg(long, value_name = "METHOD", help_heading = "Become")]
    pub become_method: Option<String>,
    /// Ask for the become password
    #[arg(short = 'K', long, conflicts_with = "become_password_file", help_heading = "Become")]
    pub ask_become_pass: bool,
    /// A file that holds the become password
    #[arg(long, alias = "become-pass-file", value_name = "FILE", help_heading = "Become")]
    #[serde(with = "stored")]
    pub become_password_file: Option<PathBuf>,
}

impl ConnectionFlags {
    pub fn apply(self, config: &mut Config) {
        config.remote_user = self.user.or(config.remote_user.take());
        config.private_key_file = self.private_key.or(config.private_key_file.take());
        config.ssh_common_args = self.ssh_common_args.or(config.ssh_common_args.take());
        config.ssh_extra_args = self.ssh_extra_args.or(config.ssh_extra_args.take());
        config.connection_password_file =
            self.connection_password_file.or(config.connection_password_file.take());
        config.become_password_file =
            self.become_password_file.or(config.become_password_file.take());
        config.timeout = self.timeout.unwrap_or(config.timeout);
        config.ask_pass |= self.ask_pass;
        config.r#become |= self.escalate;
        config.become_ask_pass |= self.ask_become_pass;
        for (flag, setting) in [
            (self.connection, &mut config.transport),
            (self.become_user, &mut config.become_user),
            (self.become_method, &mut config.become_method),
        ] {
            if let Some(flag) = flag {
                *setting = flag;
            }
        }
    }
}

/// Reads the become password into `config`, and gives the login password.
pub fn read_passwords(config: &mut Config) -> Result<Option<String>, Diagnostic> {
    let read = |asked: bool, question, file: Option<&PathBuf>, flag| match file {
        _ if asked => ask(question, flag).map(Some),
        Some(file) => read_password_file(file).map(Some),
        None => Ok(None),
    };
    let login = read(
        config.ask_pass,
        "SSH password: ",
        config.connection_password_file.as_ref(),
        "--connection-password-file",
    )?;
    let escalation = read(
        config.become_ask_pass,
        "BECOME password: ",
        config.become_password_file.as_ref(),
        "--become-password-file",
    )?;
    // As in Ansible, an empty answer means the same password as for the login.
    let escalation =
        escalation.and_then(|typed| if typed.is_empty() { login.clone() } else { Some(typed) });
    config.become_password = escalation.or(config.become_password.take());
    Ok(login)
}
