//! A repository whose signing key no longer serves.

use refit_host::{Attributes, Command, Host, HostError};
use refit_module::{Context, Failure};

use super::manager::Manager;
use super::openpgp;
use super::repository::Switched;

/// Where apt looks for the keys of an entry that names none.
const COMMON_KEYS: [&str; 2] = ["/etc/apt/trusted.gpg", "/etc/apt/trusted.gpg.d/*"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyFault {
    Expired,
    Unknown,
}

impl KeyFault {
    /// In the words of gpgv, Sequoia and rpm.
    pub fn of(failure: &Failure) -> Option<Self> {
        let has = |signs: &[&str]| signs.iter().any(|sign| failure.message.contains(sign));
        if has(&["EXPKEYSIG", "Expired on", "is not live", "is not alive", "key expired"]) {
            Some(Self::Expired)
        } else {
            has(&["NO_PUBKEY", "Missing key"]).then_some(Self::Unknown)
        }
    }

    pub fn explain(self, manager: Manager, failure: Failure) -> Failure {
        let cause = match self {
            Self::Expired => "The repository's signing key has expired",
            Self::Unknown => "The repository is signed with a key that the node does not trust",
        };
        let remedy = match manager {
            Manager::Apt => {
                "put it in the file that the entry's signed-by names, or in another that \
                 kubernetes_package_key names"
            }
            _ => "remove the old gpg-pubkey package with `rpm --erase`, and run `rpm --import`",
        };
        let message = format!(
            "{}\n{cause}. Get the current key from its publisher and {remedy}; or set \
             kubernetes_binaries_from",
            failure.message
        );
        Failure { message, ..failure }
    }
}

/// Writes the repository's own copy of the keys that apt trusts for it into `folder`, and gives
/// the file's path. Nothing, if the repository publishes none of them.
pub fn renew(cx: &Context<'_>, entry: &Switched, folder: &str) -> Result<Option<String>, Failure> {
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
    host.write(&path, renewed, Attributes { mode: Some(0o644), ..Attributes::default() })?;
    Ok(Some(path))
}

fn trusted(host: &dyn Host, entry: &Switched) -> Result<Vec<Vec<u8>>, HostError> {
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
