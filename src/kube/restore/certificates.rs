//! The certificates in a backup: whose they are, and whether they have outlived it.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use regex::bytes::Regex;

use crate::kube::backup::Archive;
use crate::kube::machine::certificates;
use crate::kube::program::text;
use crate::kube::{KubeError, Machine};

/// Whether the archive holds an authority that a machine trusts, if that still trusts any.
pub fn is_of_cluster(archive: &Archive, trusted: &[Vec<u8>]) -> bool {
    let authorities = archive.files().filter(|(path, _)| path.ends_with("/ca.crt"));
    trusted.is_empty()
        || authorities.flat_map(|(_, pem)| certificates(pem)).any(|held| trusted.contains(&held))
}

/// The archive's certificates and kubeconfigs that would not last a day.
#[derive(Default)]
pub struct Expired {
    /// Those that the node has renewed since, as an upgrade does, with their keys.
    pub renewed: Vec<String>,
    pub for_good: Vec<String>,
}

pub fn expired(archive: &Archive, machine: &Machine) -> Result<Expired, KubeError> {
    let (tomorrow, mut expired) = (Utc::now() + TimeDelta::days(1), Expired::default());
    for (path, content) in archive.files() {
        let Some(end) = expiry(content).filter(|end| *end < tomorrow) else { continue };
        if machine.read(path)?.as_deref().and_then(expiry) > Some(end) {
            expired.renewed.push(path.to_owned());
            expired.renewed.extend(path.strip_suffix(".crt").map(|stem| format!("{stem}.key")));
        } else {
            expired.for_good.push(path.to_owned());
        }
    }
    Ok(expired)
}

/// Of the first certificate in a PEM file, or of a kubeconfig's client. Times from 2050 on are
/// written in another way, and give nothing.
fn expiry(content: &str) -> Option<DateTime<Utc>> {
    static VALIDITY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\x30\x1e\x17\x0d\d{12}Z\x17\x0d(\d{12})Z").expect("the pattern is fixed")
    });
    let pem = match content.split_once("client-certificate-data:") {
        Some((_, rest)) => text(&BASE64_STANDARD.decode(rest.split_whitespace().next()?).ok()?),
        None => content.to_owned(),
    };
    let certificate = certificates(&pem).into_iter().next()?;
    let end = text(&VALIDITY.captures(&certificate)?[1]);
    Some(NaiveDateTime::parse_from_str(&end, "%y%m%d%H%M%S").ok()?.and_utc())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn reads_the_expiry_of_a_certificate_and_of_a_kubeconfig() {
        let made = Command::new("openssl")
            .args("req -x509 -newkey ed25519 -nodes -keyout - -subj /CN=a -days 30".split(' '))
            .output()
            .expect("this test needs the program openssl");
        let pem = text(&made.stdout);
        let kubeconfig = format!("  client-certificate-data: {}\n", BASE64_STANDARD.encode(&pem));
        for content in [pem, kubeconfig] {
            let left = expiry(&content).unwrap() - Utc::now();
            assert_eq!((left + TimeDelta::hours(1)).num_days(), 30);
        }
        assert_eq!(expiry("client-certificate: /var/lib/kubelet/pki/client.pem"), None);
    }
}
