//! What a node has already.

use refit_host::{Attributes, Command, HostError};
use refit_module::{Context, Failure};

use super::NAMES;
use crate::{FURTHER_FOLDERS, Version};

pub fn executable() -> Attributes {
    Attributes::with_mode(0o755)
}

/// Every program of this name, in the order of PATH.
pub fn locate(cx: &Context<'_>, name: &str) -> Result<Vec<String>, Failure> {
    let host = cx.host()?;
    let from_task =
        cx.environment.iter().rev().find(|(key, _)| key == "PATH").map(|(_, path)| path.clone());
    let path = from_task.or(host.session()?.env.get("PATH").cloned()).unwrap_or_default();
    let mut found = Vec::new();
    for folder in
        path.split(':').chain(FURTHER_FOLDERS.split(':')).filter(|folder| folder.starts_with('/'))
    {
        let program = format!("{folder}/{name}");
        if !found.contains(&program) && host.stat(&program).is_ok_and(|metadata| metadata.is_some())
        {
            found.push(program);
        }
    }
    Ok(found)
}

/// What the program at `path` says of itself; nothing if it is missing or does not run.
pub fn reported_version(
    cx: &Context<'_>,
    path: &str,
    name: &str,
) -> Result<Option<Version>, Failure> {
    let arguments: &[&str] = match name {
        "kubeadm" => &["version", "--output=short"],
        "kubectl" => &["version", "--client"],
        _ => &["--version"],
    };
    match cx.host()?.capture(&cx.in_task(Command::new([path].iter().chain(arguments).copied()))) {
        Ok(ran) => {
            Ok(String::from_utf8_lossy(&ran.stdout).lines().next().and_then(Version::reported))
        }
        Err(HostError::File(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// The path of the binary in use, or where it should go, and its version.
pub fn installed(cx: &Context<'_>, name: &str) -> Result<(String, Option<Version>), Failure> {
    let Some(path) = path_in_use(cx, name)? else { return Ok((new_place(cx, name)?, None)) };
    let version = reported_version(cx, &path, name)?;
    Ok((path, version))
}

fn path_in_use(cx: &Context<'_>, name: &str) -> Result<Option<String>, Failure> {
    let from_unit = if name == "kubelet" { kubelet_of_the_unit(cx)? } else { None };
    let found = locate(cx, name)?;
    let Some(path) = from_unit.or_else(|| found.first().cloned()) else { return Ok(None) };
    // A link that only brings the program onto PATH stays a link. Any other may lead to a folder
    // of one version, or to a launcher such as snap, which must not be overwritten.
    let target = cx.host()?.real_path(&path)?;
    Ok(Some(if found.contains(&target) { target } else { path }))
}

/// Beside the others, since /usr/local may be read-only.
fn new_place(cx: &Context<'_>, name: &str) -> Result<String, Failure> {
    for other in NAMES {
        if let Some((folder, _)) = locate(cx, other)?.first().and_then(|path| path.rsplit_once('/'))
        {
            return Ok(format!("{folder}/{name}"));
        }
    }
    Ok(format!("/usr/local/bin/{name}"))
}

fn kubelet_of_the_unit(cx: &Context<'_>) -> Result<Option<String>, Failure> {
    let shown = cx.query(Command::shell("systemctl show --property=ExecStart kubelet"))?.stdout;
    let mut paths = shown.split_whitespace().filter_map(|word| word.strip_prefix("path="));
    Ok(paths.find(|path| path.ends_with("/kubelet")).map(str::to_owned))
}
