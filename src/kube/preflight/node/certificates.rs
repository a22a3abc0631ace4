//! When the certificates that kubeadm and the kubelet keep run out.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::NodeCheck;
use crate::kube::KubeError;
use crate::kube::preflight::{Finding, checks};

const NOTICE: TimeDelta = TimeDelta::days(30);
const OF_ALL_NODES: [&str; 2] =
    ["/etc/kubernetes/pki/ca.crt", "/var/lib/kubelet/pki/kubelet-client-current.pem"];
const OF_CONTROL_PLANES: [&str; 12] = [
    "admin.conf",
    "controller-manager.conf",
    "scheduler.conf",
    "pki/apiserver.crt",
    "pki/apiserver-etcd-client.crt",
    "pki/apiserver-kubelet-client.crt",
    "pki/front-proxy-ca.crt",
    "pki/front-proxy-client.crt",
    "pki/etcd/ca.crt",
    "pki/etcd/healthcheck-client.crt",
    "pki/etcd/peer.crt",
    "pki/etcd/server.crt",
];

impl NodeCheck<'_> {
    pub(super) fn certificates(&self) -> Result<Vec<Finding>, KubeError> {
        let own = OF_CONTROL_PLANES.into_iter().filter(|_| self.member.is_control_plane);
        let paths = own.map(|name| format!("/etc/kubernetes/{name}"));
        let mut findings = Vec::new();
        for path in paths.chain(OF_ALL_NODES.map(String::from)) {
            let Some(end) = self.member.machine.read(&path)?.as_deref().and_then(expiry) else {
                continue;
            };
            let finding = match end - Utc::now() {
                left if left <= TimeDelta::zero() => {
                    checks::CERTIFICATE.blocker("a certificate has expired")
                }
                left if left < NOTICE => {
                    checks::CERTIFICATE.warning("a certificate expires within 30 days")
                }
                _ => continue,
            };
            let evidence = format!("it is valid until {}", end.format("%F %R UTC"));
            findings.push(finding.about(self.title(), evidence).in_file(path));
        }
        Ok(findings)
    }
}

/// Of the first certificate in a PEM file, or of a kubeconfig's client.
fn expiry(text: &str) -> Option<DateTime<Utc>> {
    let pem = match text.split_once("client-certificate-data:") {
        Some((_, rest)) => BASE64_STANDARD.decode(rest.split_whitespace().next()?).ok()?,
        None => text.into(),
    };
    not_after(&CertificateDer::from_pem_slice(&pem).ok()?)
}

/// RFC 5280, 4.1: the validity follows the version, the serial number, the algorithm and the issuer.
fn not_after(certificate: &[u8]) -> Option<DateTime<Utc>> {
    const VERSION: u8 = 0xa0;
    const TWO_DIGIT_YEAR: u8 = 0x17;
    let (_, whole) = elements(certificate).next()?;
    let (_, signed) = elements(whole).next()?;
    let (_, validity) = elements(signed).filter(|(tag, _)| *tag != VERSION).nth(3)?;
    let (tag, time) = elements(validity).nth(1)?;
    let time = str::from_utf8(time).ok()?;
    let century = match tag {
        TWO_DIGIT_YEAR if time < "50" => "20",
        TWO_DIGIT_YEAR => "19",
        _ => "",
    };
    let time = NaiveDateTime::parse_from_str(&format!("{century}{time}"), "%Y%m%d%H%M%SZ");
    Some(time.ok()?.and_utc())
}

/// The tag and the content of each DER value in a row.
fn elements(mut der: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[tag, first], rest) = der.split_first_chunk::<2>()?;
        let (length, rest) = match usize::from(first) {
            short @ ..0x80 => (short, rest),
            long => {
                let (digits, rest) = rest.split_at_checked(long & 0x7f)?;
                (digits.iter().fold(0, |length, digit| (length << 8) | usize::from(*digit)), rest)
            }
        };
        let (content, after) = rest.split_at_checked(length)?;
        der = after;
        Some((tag, content))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn der(tag: u8, content: &[u8]) -> Vec<u8> {
        let length = u16::try_from(content.len()).unwrap().to_be_bytes();
        [&[tag, 0x82][..], &length, content].concat()
    }

    #[test]
    fn reads_both_spellings_of_time() {
        for (tag, time, expected) in
            [(0x17, "490102030405Z", "2049-01-02"), (0x18, "21250102030405Z", "2125-01-02")]
        {
            let validity = [der(0x17, b"250101000000Z"), der(tag, time.as_bytes())].concat();
            let before = [der(0xa0, b"3"), vec![2, 1, 7], der(0x30, b""), der(0x30, &[0; 300])];
            let signed = der(0x30, &[before.concat(), der(0x30, &validity)].concat());
            let certificate = der(0x30, &signed);
            assert_eq!(not_after(&certificate).unwrap().date_naive().to_string(), expected);
            assert_eq!(not_after(&certificate[..40]), None);
        }
    }
}
