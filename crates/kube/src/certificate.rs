//! The little that refit reads from X.509 certificates.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, NaiveDateTime, Utc};

/// Each certificate of a PEM file, as DER.
pub fn all_in(pem: &str) -> Vec<Vec<u8>> {
    (pem.split("-----BEGIN CERTIFICATE-----").skip(1))
        .filter_map(|block| Some(block.split_once("-----")?.0.split_whitespace().collect()))
        .filter_map(|encoded: String| BASE64_STANDARD.decode(encoded).ok())
        .collect()
}

/// The subject's common name is `system:node:NAME`, and in DER its length comes just before it.
pub fn node_name(certificate: &[u8]) -> Option<String> {
    const PREFIX: &[u8] = b"system:node:";
    let start = memchr::memmem::find(certificate, PREFIX)?;
    let length = usize::from(*certificate.get(start.checked_sub(1)?)?);
    String::from_utf8(certificate.get(start + PREFIX.len()..start + length)?.to_vec()).ok()
}

/// Of the first certificate in a PEM file, or of a kubeconfig's client.
pub fn expiry(text: &str) -> Option<DateTime<Utc>> {
    let certificates = match text.split_once("client-certificate-data:") {
        Some((_, rest)) => {
            let pem = BASE64_STANDARD.decode(rest.split_whitespace().next()?).ok()?;
            all_in(str::from_utf8(&pem).ok()?)
        }
        None => all_in(text),
    };
    not_after(certificates.first()?)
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
    use std::process::Command;

    use chrono::TimeDelta;

    use super::*;

    #[test]
    fn finds_the_node_in_a_subject() {
        let subject = b"\x13\x0csystem:nodes1\x1a\x13\x10system:node:ip-10Y0\x13";
        assert_eq!(node_name(subject).as_deref(), Some("ip-1"));
        assert_eq!(node_name(b"\x13\x0csystem:nodes"), None);
    }

    #[test]
    fn reads_the_expiry_of_a_certificate_and_of_a_kubeconfig() {
        let made = Command::new("openssl")
            .args("req -x509 -newkey ed25519 -nodes -keyout - -subj /CN=a -days 30".split(' '))
            .output()
            .expect("this test needs the program openssl");
        let pem = String::from_utf8(made.stdout).unwrap();
        let kubeconfig = format!("  client-certificate-data: {}\n", BASE64_STANDARD.encode(&pem));
        for content in [pem, kubeconfig] {
            let left = expiry(&content).unwrap() - Utc::now();
            assert_eq!((left + TimeDelta::hours(1)).num_days(), 30);
        }
        assert_eq!(expiry("client-certificate: /var/lib/kubelet/pki/client.pem"), None);
    }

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
