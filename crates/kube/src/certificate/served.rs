//! The certificate that a server really presents.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, SignatureScheme,
};
use url::Url;

use crate::Machine;
use crate::etcd::host_of;

const ANSWER_TIME: Duration = Duration::from_secs(5);

/// As DER, and as seen from the machine. The handshake is broken off there, so an expired
/// certificate is shown too, and nothing is sent to the server.
pub fn served_at(machine: &Machine, url: &Url) -> io::Result<Vec<u8>> {
    served_for(machine, url, host_of(url))
}

/// The same, for a client that asks for the server by `name`.
pub fn served_for(machine: &Machine, url: &Url, name: &str) -> io::Result<Vec<u8>> {
    let onlooker = Arc::new(Onlooker::default());
    let config = ClientConfig::builder_with_provider(Arc::new(refit_http::provider()))
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .dangerous()
        .with_custom_certificate_verifier(onlooker.clone())
        .with_no_client_auth();
    let (host, port) = (host_of(url), url.port_or_known_default().unwrap_or_default());
    let mut socket = machine.host.connect(host, port, ANSWER_TIME).map_err(io::Error::other)?;
    socket.set_read_timeout(Some(ANSWER_TIME))?;
    let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
    let mut session = ClientConnection::new(Arc::new(config), name).map_err(io::Error::other)?;
    let ended = session.complete_io(&mut socket).err();
    let unseen = || ended.unwrap_or_else(|| io::Error::other("it shows no certificate"));
    onlooker.0.get().cloned().ok_or_else(unseen)
}

/// Keeps the server's certificate, and trusts none.
#[derive(Debug, Default)]
struct Onlooker(OnceLock<Vec<u8>>);

const REFUSAL: Error = Error::InvalidCertificate(CertificateError::ApplicationVerificationFailure);

impl ServerCertVerifier for Onlooker {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.0.get_or_init(|| certificate.to_vec());
        Err(REFUSAL)
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(REFUSAL)
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(REFUSAL)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        refit_http::provider().signature_verification_algorithms.supported_schemes()
    }
}
