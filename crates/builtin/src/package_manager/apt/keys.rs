//! Renews the expired signing key of a repository.

use refit_host::{Attributes, Command, Host, HostError};
use refit_module::{Context, Failure};

use super::openpgp;
use crate::package_manager::sources::SourceEntry;

/// Where apt looks for the keys of an entry that names none.
const COMMON_KEYS: [&str; 2] = ["/etc/apt/trusted.gpg", "/etc/apt/trusted.gpg.d/*"];

pub fn renew(
    cx: &Context<'_>,
    entry: &SourceEntry,
    folder: &str,
) -> Result<Option<String>, Failure> {
    let (host, published) = (cx.host()?, format!("{folder}/lists/partial/Release.key"));
    let Some(url) = entry.url() else { return Ok(None) };
    let url = format!("{}/Release.key", url.trim_end_matches('/'));
    host.remove(&published, false)?;
    // apt's own transport knows the node's proxies, authorities and logins.
    let download = Command::new(["/usr/lib/apt/apt-helper", "download-file", &url, &published]);
    if !cx.query(download)?.exit.success() {
        return Ok(None);
    }
    let renewed = openpgp::renewal(&trusted(&*host, entry)?, &host.read(&published)?);
    if renewed.is_empty() {
        return Ok(None);
    }
    let path = format!("{folder}/renewed.gpg");
    host.write(&path, renewed, Attributes::with_mode(0o644))?;
    Ok(Some(path))
}

fn trusted(host: &dyn Host, entry: &SourceEntry) -> Result<Vec<Vec<u8>>, HostError> {
    let patterns = match entry.key() {
        Some(inline) if inline.contains("-----BEGIN") => return Ok(vec![inline.into()]),
        Some(named) => named.split([',', ' ', '\n']).filter(|word| word.starts_with('/')).collect(),
        None => COMMON_KEYS.to_vec(),
    };
    let mut files = Vec::new();
    for pattern in patterns {
        for path in host.glob(pattern)? {
            // apt passes over any other file in its folder, such as a key that was set aside.
            if entry.key().is_some() || matches!(path.rsplit('.').next(), Some("gpg" | "asc")) {
                files.push(host.read(&path)?);
            }
        }
    }
    Ok(files)
}
