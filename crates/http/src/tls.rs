//! Which servers a client trusts, and the certificate that it presents to them.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

#[expect(deprecated, reason = "the other provider is a large C library")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Why a client certificate cannot be presented.
#[derive(Debug)]
pub enum IdentityError {
    NoKey(ureq::Error),
    /// There is no certificate, or the key is not the certificate's or is of an unsupported kind.
    Unusable(rustls::Error),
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
    pub fn presenting(self, chain: &[u8], key: &[u8]) -> Result<Self, IdentityError> {
        let no_key = |error| IdentityError::NoKey(ureq::Error::Pem(error));
        let own = PrivateKey::from_pem(key).map_err(IdentityError::NoKey)?;
        // ureq panics over a pair that rustls refuses, so rustls is asked first.
        let ders = CertificateDer::pem_slice_iter(chain).flatten().collect();
        let key = PrivateKeyDer::from_pem_slice(key).map_err(no_key)?;
        CertifiedKey::from_der(ders, key, &provider()).map_err(IdentityError::Unusable)?;
        Ok(Self { identity: Some(ClientCert::new_with_certs(&certificates(chain), own)), ..self })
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
