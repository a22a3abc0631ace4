/// What sudo, su and PAM read to decide who an account is, and with what groups, limits and environment. A folder
/// stands for the files in it too.
pub const LOGIN_FILES: [&str; 15] = [
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/login.defs",
    "/etc/sudoers",
    "/etc/sudoers.d",
    "/etc/pam.d",
    "/etc/security/limits.conf",
    "/etc/security/limits.d",
    "/etc/security/group.conf",
    "/etc/security/pam_env.conf",
    "/etc/security/pam_env.conf.d",
    "/etc/environment",
    "/etc/default/locale",
    "/etc/locale.conf",
];
