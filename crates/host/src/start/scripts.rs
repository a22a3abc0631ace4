//! The shell code that starts an agent. The first script passes through the login shell, which may be csh, so it is
//! one line without `!`.

use super::binary::Binary;
use crate::quote::quote;

/// `r_private`: is `$r_d` a folder that this account, and no other, can write?
/// `r_run NAME CRC SIZE`: runs that agent if it is there and whole. It returns only if the agent could not be run.
const FUNCTIONS: &str = concat!(
    r#"r_private() { [ -O "$r_d" ] && [ -w "$r_d" ] && case `LC_ALL=C ls -ldn "$r_d"` in drwx--[-S]---*) ;; *) false;; esac; }; "#,
    r#"r_run() { r_f=$r_d/$1; [ -f "$r_f" ] && [ -O "$r_f" ] && [ -x "$r_f" ] && r_private && "#,
    r#"case `{ cksum || wc -c; } <"$r_f" 2>/dev/null` in "$2 $3"|"$3") "#,
    r#""$r_f" $r_m "$r_d"; r_s=$?; case $r_s in 126|127) ;; *) exit $r_s;; esac;; esac; }; "#,
    r#"r_u=refit-${USER:-`id -u`}; "#
);

/// Shell words for the folders to try, in order.
pub fn folders(remote_tmp: Option<&str>) -> Vec<String> {
    let chosen = remote_tmp.map(|folder| {
        match ["~/", "$HOME/"].iter().find_map(|home| folder.strip_prefix(home)) {
            Some(rest) => format!(r#""$HOME"/{}/"$r_u""#, quote(rest)),
            None if folder.starts_with('/') => format!(r#"{}/"$r_u""#, quote(folder)),
            None => format!(r#"./{}/"$r_u""#, quote(folder)),
        }
    });
    let usual =
        [r#""$HOME/.cache/refit""#, r#""/var/tmp/$r_u""#, r#""/tmp/$r_u""#, r#""/dev/shm/$r_u""#];
    chosen.into_iter().chain(usual.map(str::to_owned)).collect()
}

/// Runs the node's agent if it is already there, or else becomes a shell that reads further scripts. Nodes of two
/// architectures may share a home folder, so an agent's presence does not show that it is the right one.
pub fn warm(marker: &str, folders: &[String], agents: &[Binary]) -> String {
    let choice =
        |agent: &Binary| format!("{}) set -- {};; ", quote(&agent.system()), agent.identity);
    let (folders, choices) = (folders.join(" "), agents.iter().map(choice).collect::<String>());
    format!(
        "r_m={marker}; {FUNCTIONS}r_y=`uname -sm`; case $r_y in {choices}*) set -- none;; esac; \
         for r_d in {folders}; do r_run \"$@\"; done; echo $r_m:shell $r_y; exec /bin/sh"
    )
}

/// Makes a folder. Answers `unusable`, `noexec` or `ready`. sudo may have kept another account's `HOME`.
pub fn prepare(marker: &str, folder: &str) -> String {
    format!(
        r#"r_m={marker}; {FUNCTIONS}r_d={folder}; r_t=$r_d/agent-part.$$
if {{ case $r_d in "${{HOME%/}}"/.*) [ -O "$HOME" ];; esac && (umask 077; mkdir -p "$r_d") && r_private && (: >"$r_t"); }} 2>/dev/null
then chmod 700 "$r_t"; [ -x "$r_t" ] && command -v head >/dev/null && r_s=ready || r_s=noexec; rm -f "$r_t"
else r_s=unusable; fi; echo $r_m:$r_s
"#
    )
}

/// Answers `send`, takes the agent and runs it, or answers `failed`. It is one line, so that the shell has read all of
/// it before the agent's bytes follow; and those are drained even on a full disk, so that none is taken for a script.
pub fn install(agent: &Binary) -> String {
    let (size, identity) = (agent.bytes.len(), &agent.identity);
    format!(
        concat!(
            r#"set -- {identity}; echo $r_m:send; head -c {size} | (cat >"$r_t" || ! cat >/dev/null) && "#,
            r#"chmod 700 "$r_t" && mv -f "$r_t" "$r_d/$1" && r_run "$@"; rm -f "$r_t" "$r_d/$1"; echo $r_m:failed"#,
            "\n"
        ),
        identity = identity,
        size = size
    )
}
