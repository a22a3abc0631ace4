//! Why ssh failed. It exits with 255 for every failure, so its messages are the only evidence.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SshFault {
    /// The server rejected the key or the password, or the ssh program may not be run.
    Denied,
    /// The host's key is unknown or has changed.
    HostKey,
    /// The host's name does not resolve.
    UnknownName,
    /// The server accepted the connection and closed it before the login, as sshd does when it is
    /// over its `MaxStartups`.
    Dropped,
    /// The host is down, the network failed, or anything else.
    Other,
}

impl SshFault {
    pub(crate) fn from_stderr(printed: &str) -> Self {
        const DROPPED: [&str; 4] = [
            "_exchange_identification",
            "mux_client",
            "Connection reset by",
            "Connection closed by",
        ];
        // When a ProxyJump fails, ssh prints the jump's own error and then reports a closed
        // connection. So any other cause takes precedence over `DROPPED`.
        const FAILED_JUMP: [&str; 4] =
            ["open failed", "connect to host", "verification failed", "Could not resolve"];
        let says = |phrase: &str| printed.contains(phrase);
        if says("Permission denied") {
            Self::Denied
        } else if says("Host key verification failed") {
            Self::HostKey
        } else if says("Could not resolve hostname") {
            Self::UnknownName
        } else if DROPPED.into_iter().any(says) && !FAILED_JUMP.into_iter().any(says) {
            Self::Dropped
        } else {
            Self::Other
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_jump_is_not_a_busy_server() {
        let closed = "kex_exchange_identification: Connection closed by remote host";
        assert_eq!(SshFault::from_stderr(closed), SshFault::Dropped);
        for (printed, fault) in [
            ("ops@cp1: Permission denied (publickey).", SshFault::Denied),
            ("Host key verification failed.", SshFault::HostKey),
            (
                "ssh: Could not resolve hostname cp9: Name or service not known",
                SshFault::UnknownName,
            ),
            ("ssh: connect to host cp1 port 22: Connection refused", SshFault::Other),
            ("channel 0: open failed: connect failed: No route to host", SshFault::Other),
        ] {
            assert_eq!(SshFault::from_stderr(printed), fault, "{printed}");
            assert_eq!(SshFault::from_stderr(&format!("{printed}\n{closed}")), fault, "{printed}");
        }
    }
}
