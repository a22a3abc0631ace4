//! Running Kubernetes' programs on a node.

use std::time::Duration;

use refit_host::parallel;
use refit_host::{Command, Host, HostError};

use super::KubeError;

/// sudo's PATH often lacks the folders where binaries are put by hand.
pub const FURTHER_FOLDERS: &str =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin";

pub fn command(
    host: &dyn Host,
    argv: impl IntoIterator<Item = impl Into<String>>,
    timeout: Duration,
) -> Result<Command, HostError> {
    let path = match host.session()?.env.get("PATH") {
        Some(path) => format!("{path}:{FURTHER_FOLDERS}"),
        None => FURTHER_FOLDERS.to_owned(),
    };
    let env = vec![("PATH".into(), path), ("LC_ALL".into(), "C".into())];
    Ok(Command { env, timeout: Some(timeout), ..Command::new(argv) })
}

/// What a program printed, if it succeeded.
pub fn output(host: &dyn Host, argv: &[&str]) -> Result<String, KubeError> {
    let ran = host.capture(&command(host, argv.iter().copied(), Duration::from_mins(5))?)?;
    if ran.exit.success() {
        Ok(text(&ran.stdout))
    } else {
        Err(KubeError::Command { command: argv.join(" "), output: text(&ran.stderr) })
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().to_owned()
}

/// A line of klog: `E0101 10:00:00.1  12 loader.go:402] ...`.
pub fn is_log_line(line: &str) -> bool {
    line.split_whitespace().nth(3).is_some_and(|word| word.contains(".go:") && word.ends_with(']'))
}

/// Does the same for each item, several at a time, and keeps their order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const THREADS: usize = 16;
    parallel::map(items, THREADS, work)
}
