//! etcd's gRPC API, spoken on the jump host over connections that a control plane opens.
//!
//! The JSON gateway would be simpler, but a config file turns it off, and so does a serving
//! certificate that is not also a client's.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use url::Url;

use super::Member;
use crate::grpc::protobuf::{field, fields, integer, number};
use crate::grpc::{self, Code, GrpcError};
use crate::machine::MANIFESTS;
use crate::objects::Pod;
use crate::program::text;
use crate::{KubeError, Machine, Version};

/// The same as etcdctl's default.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
const SNAPSHOT_SILENCE: Duration = Duration::from_mins(2);

trait Channel: Read + Write {}

impl<T: Read + Write> Channel for T {}

/// Reaches etcd as one control plane's API server does. The key stays in memory.
pub struct Client<'a> {
    pub machine: &'a Machine,
    /// The API server's `--etcd-servers`.
    pub servers: Vec<String>,
    tls: Arc<ClientConfig>,
}

/// What answers at a URL.
pub struct Status {
    pub id: u64,
    /// The id of the member that it follows, or its own.
    pub leader: u64,
    pub version: Option<Version>,
}

impl<'a> Client<'a> {
    pub fn of(machine: &'a Machine) -> Result<Self, KubeError> {
        let server = machine.manifest("kube-apiserver")?.unwrap_or_default();
        let servers = server.flag("etcd-servers").ok_or_else(|| {
            let manifest = format!("{MANIFESTS}/kube-apiserver.yaml");
            KubeError::unreadable(manifest, "it is missing, or has no --etcd-servers")
        })?;
        let servers = servers.split(',').map(|url| url.trim().to_owned()).collect();
        Ok(Self { machine, servers, tls: Arc::new(tls_of(machine, &server)?) })
    }

    pub fn status(&self, url: &str) -> Result<Status, GrpcError> {
        let answer = self.ask(url, "Maintenance/Status", &[])?;
        let version = Version::reported(&text(&fields(&answer, 2)?.concat()));
        let id = integer(&fields(&answer, 1)?.concat(), 2)?;
        Ok(Status { id, leader: integer(&answer, 4)?, version })
    }

    /// The size of the database's file, and of the data in it.
    pub fn sizes(&self, url: &str) -> Result<(u64, u64), GrpcError> {
        let answer = self.ask(url, "Maintenance/Status", &[])?;
        Ok((integer(&answer, 3)?, integer(&answer, 9)?))
    }

    /// Makes a read that needs a quorum, as `etcdctl endpoint health` does. A denial counts as
    /// healthy, since it also comes only after the quorum has answered.
    pub fn check_health(&self, url: &str) -> Result<(), GrpcError> {
        match self.ask(url, "KV/Range", &field(1, b"health")) {
            Err(GrpcError::Refused { code: Code::PermissionDenied, .. }) => Ok(()),
            other => other.map(drop),
        }
    }

    pub fn members(&self, url: &str) -> Result<Vec<Member>, GrpcError> {
        let member = |message| {
            let texts = |number| -> Result<Vec<_>, GrpcError> {
                Ok(fields(message, number)?.into_iter().map(text).collect())
            };
            let id = integer(message, 1)?;
            Ok(Member {
                id,
                // One that has never started has no name.
                name: texts(2)?.pop().unwrap_or_else(|| format!("{id:x}")),
                peer_urls: texts(3)?,
                client_urls: texts(4)?,
                is_learner: integer(message, 5)? != 0,
                is_leader: false,
                version: None,
                health: Err("it has not been started".to_owned()),
            })
        };
        fields(&self.ask(url, "Cluster/MemberList", &[])?, 2)?.into_iter().map(member).collect()
    }

    pub fn remove_member(&self, url: &str, id: u64) -> Result<(), GrpcError> {
        self.ask(url, "Cluster/MemberRemove", &number(1, id)).map(drop)
    }

    /// Only the leader takes this request.
    pub fn move_leader(&self, url: &str, successor: u64) -> Result<(), GrpcError> {
        self.ask(url, "Maintenance/MoveLeader", &number(1, successor)).map(drop)
    }

    /// The raised alarms, each with the id of its member.
    pub fn alarms(&self, url: &str) -> Result<Vec<(u64, &'static str)>, GrpcError> {
        let alarm = |message| {
            let kind = match integer(message, 2)? {
                1 => "NOSPACE",
                2 => "CORRUPT",
                _ => "an unknown alarm",
            };
            Ok((integer(message, 1)?, kind))
        };
        fields(&self.ask(url, "Maintenance/Alarm", &[])?, 2)?.into_iter().map(alarm).collect()
    }

    pub fn snapshot(&self, url: &str, mut output: impl Write) -> Result<(), GrpcError> {
        let channel = self.open(url, SNAPSHOT_SILENCE)?;
        grpc::stream(channel, "/etcdserverpb.Maintenance/Snapshot", &[], &[], |message| {
            Ok(fields(message, 3)?.into_iter().try_for_each(|piece| output.write_all(piece))?)
        })
    }

    fn ask(&self, url: &str, method: &str, request: &[u8]) -> Result<Vec<u8>, GrpcError> {
        grpc::call(self.open(url, REQUEST_TIMEOUT)?, &format!("/etcdserverpb.{method}"), request)
    }

    fn open(&self, url: &str, silence: Duration) -> io::Result<Box<dyn Channel>> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(io::Error::other("it is no http or https URL"))?;
        let (name, port) = (host_of(&url), url.port_or_known_default().unwrap_or_default());
        let mut socket =
            self.machine.host.connect(name, port, REQUEST_TIMEOUT).map_err(io::Error::other)?;
        socket.set_read_timeout(Some(silence))?;
        if url.scheme() == "http" {
            return Ok(Box::new(socket));
        }
        let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
        let session = ClientConnection::new(self.tls.clone(), name).map_err(io::Error::other)?;
        Ok(Box::new(StreamOwned::new(session, socket)))
    }
}

/// Without the brackets of an IPv6 address.
pub fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

fn tls_of(machine: &Machine, server: &Pod) -> Result<ClientConfig, KubeError> {
    let read = |flag| -> Result<_, KubeError> {
        let Some(inside) = server.flag(flag).filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let path = server.host_path(inside).unwrap_or_else(|| inside.to_owned());
        Ok(Some((machine.host.read(&path)?, path)))
    };
    let certificates =
        |pem: &[u8]| CertificateDer::pem_slice_iter(pem).flatten().collect::<Vec<_>>();
    let mut authorities = RootCertStore::empty();
    authorities.add_parsable_certificates(match read("etcd-cafile")? {
        Some((pem, _)) => certificates(&pem),
        None => rustls_native_certs::load_native_certs().certs,
    });
    let provider = Arc::new(refit_http::provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(|error| KubeError::unreadable("the TLS settings", error))?
        .with_root_certificates(authorities);
    let mut config = match (read("etcd-certfile")?, read("etcd-keyfile")?) {
        (Some((chain, _)), Some((key, path))) => {
            // The parser's own message may quote a line of the key.
            let key = (PrivateKeyDer::from_pem_slice(&key).ok())
                .and_then(|key| provider.key_provider.load_private_key(key).ok())
                .ok_or_else(|| KubeError::unreadable(path, "it holds no usable private key"))?;
            let own = SingleCertAndKey::from(CertifiedKey::new(certificates(&chain), key));
            builder.with_client_cert_resolver(Arc::new(own))
        }
        _ => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(config)
}
