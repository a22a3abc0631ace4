//! Lets ureq use a socket that the node opened.

use std::fmt;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use parking_lot::Mutex;
use refit_host::{Host, Socket};
use refit_module::Failure;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, RustlsConnector, Transport,
};
use ureq::{Agent, Error};
use url::Url;

pub fn connect(host: &dyn Host, url: &Url, timeout: Duration) -> Result<Box<dyn Socket>, Failure> {
    let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host.connect(name, url.port_or_known_default().unwrap_or(80), timeout)
        .map_err(super::not_connected)
}

/// An agent that is good for one request. `timeout` bounds each silence.
pub fn agent(config: Config, mut socket: Box<dyn Socket>, timeout: Duration) -> io::Result<Agent> {
    socket.set_read_timeout(Some(timeout))?;
    let buffers = LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size());
    let opened = Opened(Mutex::new(Some(NodeSocket { socket, buffers })));
    Ok(Agent::with_parts(config, opened.chain(RustlsConnector::default()), ResolvedOnNode))
}

#[derive(Debug)]
struct Opened(Mutex<Option<NodeSocket>>);

impl Connector for Opened {
    type Out = NodeSocket;

    fn connect(
        &self,
        _: &ConnectionDetails<'_>,
        _: Option<()>,
    ) -> Result<Option<NodeSocket>, Error> {
        Ok(self.0.lock().take())
    }
}

/// Keeps the jump host from looking the name up. ureq wants an address, but nothing uses it.
#[derive(Debug)]
struct ResolvedOnNode;

impl Resolver for ResolvedOnNode {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        let mut addresses = self.empty();
        addresses.push(SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0)));
        Ok(addresses)
    }
}

struct NodeSocket {
    socket: Box<dyn Socket>,
    buffers: LazyBuffers,
}

impl fmt::Debug for NodeSocket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("NodeSocket")
    }
}

impl Transport for NodeSocket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        Ok(self.socket.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        if timeout.after.is_zero() {
            return Err(Error::Timeout(timeout.reason));
        }
        let amount = self.socket.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        false
    }
}
