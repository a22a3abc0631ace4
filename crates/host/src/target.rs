use std::fmt;
use std::time::Duration;

use super::{Container, Plugin};

/// A node, the way to it, and the account to work as.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Target {
    pub route: Route,
    pub escalation: Option<Become>,
    /// The first choice of folder for the agent and its spool.
    pub remote_tmp: Option<String>,
}

/// Targets with equal routes share one login.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Route {
    #[default]
    Local,
    Ssh(Box<Ssh>),
    Container(Box<Container>),
    Plugin(Box<Plugin>),
}

impl Route {
    /// The connection's short name in Ansible.
    pub fn connection(&self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Ssh(_) => "ssh",
            Self::Container(container) => container.client,
            Self::Plugin(plugin) => plugin.name,
        }
    }

    /// The account to log in as, if the user has named one.
    pub fn user(&self) -> Option<&str> {
        match self {
            Self::Local => None,
            Self::Ssh(ssh) => ssh.user.as_deref(),
            Self::Container(container) => container.user.as_deref(),
            Self::Plugin(plugin) => plugin.user.as_deref(),
        }
    }

    /// How long the node may be silent or away. That is longer than ssh waits for a silent network,
    /// so that ssh's reason comes first.
    pub(crate) fn patience(&self) -> Option<Duration> {
        let connect_timeout = match self {
            Self::Local => return None,
            Self::Ssh(ssh) => ssh.connect_timeout,
            Self::Container(container) => container.connect_timeout,
            Self::Plugin(plugin) => plugin.connect_timeout,
        };
        Some(connect_timeout.saturating_mul(6))
    }
}

/// What is `None` is left to `ssh_config`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ssh {
    pub host: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub private_key: Option<String>,
    pub password: Option<Secret>,
    /// `ssh_args`, `ssh_common_args` and `ssh_extra_args`, split into words.
    pub args: Vec<String>,
    pub executable: String,
    pub connect_timeout: Duration,
    pub host_key_checking: bool,
    /// Further tries after a failed login.
    pub retries: u32,
}

impl Ssh {
    pub fn new(host: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            port: None,
            user: None,
            private_key: None,
            password: None,
            args: Vec::new(),
            executable: "ssh".to_owned(),
            connect_timeout: Duration::from_secs(10),
            host_key_checking: true,
            retries: 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Become {
    pub method: BecomeMethod,
    /// Empty leaves the choice to sudo or su.
    pub user: String,
    pub password: Option<Secret>,
    /// `become_exe`, split into words. Empty means the method's own program.
    pub executable: Vec<String>,
    /// The folder to run it from.
    pub directory: Option<String>,
    /// `become_flags`, split into words.
    pub flags: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BecomeMethod {
    Sudo,
    Su,
}

/// A password, which `Debug` does not show.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}
