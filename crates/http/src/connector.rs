//! Opens the connections that ureq speaks over: to the server or a proxy, then TLS if it is needed.

use std::fmt;
use std::io::{self, Read, Write};

use ureq::Error;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, RustlsConnector, TcpConnector,
    Transport,
};
use url::Url;

use crate::proxy::Proxied;
use crate::{Fault, Proxies};

/// A connection that is not the jump host's own. It must time out by itself when it falls silent.
pub trait Stream: Read + Write + Send + Sync {}

impl<T: Read + Write + Send + Sync> Stream for T {}

pub(crate) type Dial = Box<dyn Fn(&str, u16) -> io::Result<Box<dyn Stream>> + Send + Sync>;

pub(crate) struct Route {
    pub proxies: Proxies,
    /// `None` connects from the jump host.
    pub dial: Option<Dial>,
    pub tls: RustlsConnector,
}

impl Connector for Route {
    type Out = Box<dyn Transport>;

    fn connect(
        &self,
        details: &ConnectionDetails<'_>,
        _: Option<()>,
    ) -> Result<Option<Self::Out>, Error> {
        let server = Url::parse(&details.uri.to_string()).map_err(io::Error::other)?;
        let Some(proxy) = self.proxies.for_url(&server)? else {
            return self.open(&server, details).map(Some);
        };
        let proxied = Proxied::new(self.open(&proxy, details)?, proxy, &server, details)?;
        self.secure(Box::new(proxied), &retarget(details, details.uri)).map(Some)
    }
}

impl Route {
    fn open(
        &self,
        peer: &Url,
        details: &ConnectionDetails<'_>,
    ) -> Result<Box<dyn Transport>, Error> {
        let uri: Uri = peer.origin().ascii_serialization().parse().map_err(io::Error::other)?;
        let mut details = retarget(details, &uri);
        let config = details.config;
        let plain: Box<dyn Transport> = if let Some(dial) = &self.dial {
            let name = peer.host_str().unwrap_or_default().trim_matches(['[', ']']);
            let stream = dial(name, peer.port_or_known_default().unwrap_or(80));
            let buffers = LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size());
            Box::new(Dialed { stream: stream.map_err(Fault::Dial)?, buffers })
        } else {
            details.addrs = DefaultResolver::default().resolve(&uri, config, details.timeout)?;
            let tcp = TcpConnector::default().connect(&details, None::<()>)?;
            Box::new(Direct { tcp: Box::new(tcp.ok_or(Error::ConnectionFailed)?), answered: false })
        };
        self.secure(plain, &details)
    }

    /// Adds TLS if the scheme is `https`.
    fn secure(
        &self,
        plain: Box<dyn Transport>,
        details: &ConnectionDetails<'_>,
    ) -> Result<Box<dyn Transport>, Error> {
        Ok(Box::new(self.tls.connect(details, Some(plain))?.ok_or(Error::ConnectionFailed)?))
    }
}

fn retarget<'a>(details: &ConnectionDetails<'a>, uri: &'a Uri) -> ConnectionDetails<'a> {
    ConnectionDetails {
        uri,
        addrs: details.resolver.empty(),
        // Requests differ only in their timeouts, so ureq may keep one TLS configuration for all.
        request_level: false,
        current_time: details.current_time.clone(),
        run_connector: details.run_connector.clone(),
        register_shutdown: details.register_shutdown.clone(),
        ..*details
    }
}

/// Keeps ureq from looking up the server's name, which perhaps only a node or a proxy can resolve.
#[derive(Debug)]
pub(crate) struct ResolvedByRoute;

impl Resolver for ResolvedByRoute {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        Ok(self.empty())
    }
}

/// A TCP connection of the jump host.
///
/// A server may refuse an upload and hang up without reading all of it. ureq would report the broken
/// pipe and lose the status, so the rest of such an upload is discarded until ureq reads the answer.
#[derive(Debug)]
struct Direct {
    tcp: Box<dyn Transport>,
    answered: bool,
}

impl Transport for Direct {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.tcp.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        if self.answered {
            return Ok(());
        }
        let sent = self.tcp.transmit_output(amount, timeout);
        self.answered =
            matches!(sent, Err(Error::Io(_))) && self.tcp.await_input(timeout).unwrap_or(false);
        if self.answered { Ok(()) } else { sent }
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.tcp.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        !self.answered && self.tcp.is_open()
    }
}

struct Dialed {
    stream: Box<dyn Stream>,
    buffers: LazyBuffers,
}

impl Transport for Dialed {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        if timeout.after.is_zero() {
            return Err(Error::Timeout(timeout.reason));
        }
        let amount = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    /// A stream cannot be probed without blocking, so it is not used again.
    fn is_open(&mut self) -> bool {
        false
    }
}

impl fmt::Debug for Dialed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Dialed")
    }
}

impl fmt::Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Route")
    }
}
