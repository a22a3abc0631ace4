//! Which servers a client trusts, and the certificate that it presents to them.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

use crate::Fault;

#[expect(deprecated, reason = "the other provider is a large C library")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The default trusts no server, which is enough for plain HTTP.
#[derive(Clone, Default)]
pub struct Trust {
    authorities: Vec<Certificate<'static>>,
    skips_verification: bool,
    identity: Option<ClientCert>,
}

impl Trust {
    /// The certificate authorities of the jump host.
    pub fn system() -> Self {
        let system = rustls_native_certs::load_native_certs().certs;
        let authorities = system.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
        Self { authorities, ..Self::default() }
    }

    /// Only the authorities in a PEM file.
    pub fn only(pem: &[u8]) -> Self {
        Self { authorities: certificates(pem), ..Self::default() }
    }

    /// Also the authorities in a PEM file. `None` if it holds no certificate.
    pub fn and(mut self, pem: &[u8]) -> Option<Self> {
        self.authorities.extend(Some(certificates(pem)).filter(|found| !found.is_empty())?);
        Some(self)
    }

    /// With `false`, any certificate is accepted.
    pub fn verifying(self, verifies: bool) -> Self {
        Self { skips_verification: !verifies, ..self }
    }

    /// Presents a client certificate. Both are PEM files, and may be the same one.
    pub fn presenting(self, chain: &[u8], key: &[u8]) -> Result<Self, Fault> {
        let key = PrivateKey::from_pem(key).map_err(Fault::InvalidRequest)?;
        Ok(Self { identity: Some(ClientCert::new_with_certs(&certificates(chain), key)), ..self })
    }

    pub(crate) fn into_config(self) -> TlsConfig {
        TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(provider()))
            .root_certs(RootCerts::new_with_certs(&self.authorities))
            .disable_verification(self.skips_verification)
            .client_cert(self.identity)
            .build()
    }
}

/// Skips the keys and other items that the file may hold too.
fn certificates(pem: &[u8]) -> Vec<Certificate<'static>> {
    let certificate = |item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    };
    parse_pem(pem).filter_map(certificate).collect()
}
