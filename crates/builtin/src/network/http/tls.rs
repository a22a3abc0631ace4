//! The node's certificate authorities, and the task's client certificate.

use refit_host::Request;
use refit_http::{IdentityError, Trust};
use refit_module::{Context, Failure, Params};

/// Where Debian, Red Hat, SUSE and Alpine keep their certificate authorities.
const BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

#[derive(Params)]
pub struct Tls {
    /// Check the server's certificate against the authorities that the node trusts.
    #[param(default = true)]
    validate_certs: bool,
    /// A PEM file on the node with the authorities to trust instead.
    ca_path: Option<String>,
    /// A PEM file on the node with the client's certificates, and perhaps its key.
    client_cert: Option<String>,
    /// A PEM file on the node with the client's key.
    client_key: Option<String>,
}

impl Tls {
    pub fn trust(&self, cx: &Context<'_>) -> Result<Trust, Failure> {
        let read = |path: &str| -> Result<_, Failure> { Ok(cx.host()?.read(&cx.path(path)?)?) };
        let authorities = match self.ca_path.clone().or(cx.node_variable("SSL_CERT_FILE")?) {
            _ if !self.validate_certs => Vec::new(),
            Some(path) => read(&path)?,
            None => system_bundle(cx)?,
        };
        let trust = Trust::only(&authorities).verifying(self.validate_certs);
        let Some(path) = &self.client_cert else { return Ok(trust) };
        let key_path = self.client_key.as_ref().unwrap_or(path);
        trust.presenting(&read(path)?, &read(key_path)?).map_err(|error| match error {
            IdentityError::NoKey(why) => {
                Failure::new(format!("no private key in {key_path}: {why}"))
            }
            IdentityError::Unusable(why) => Failure::new(format!(
                "cannot use the certificate {path} with the key {key_path}: {why}"
            )),
        })
    }
}

fn system_bundle(cx: &Context<'_>) -> Result<Vec<u8>, Failure> {
    let answers =
        cx.host()?.ask(BUNDLES.map(|path| Request::Read { path: path.into(), offset: 0 }))?;
    Ok(answers.into_iter().find_map(|answer| answer.bytes().ok()).unwrap_or_default().0)
}
