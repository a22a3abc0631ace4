//! Which proxy a URL goes through, and how a request gets through it.

use std::env;
use std::io::{Read, Write};
use std::net::IpAddr;

use ipnet::IpNet;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, NextTimeout, Transport, TransportAdapter,
};
use url::Url;

use crate::{Fault, basic_authorization, take_login};

const MAX_CONNECT_ANSWER: usize = 16 << 10;

/// The default uses no proxy.
#[derive(Clone, Default)]
pub struct Proxies {
    /// For `http` URLs. An empty address means none.
    http: String,
    https: String,
    /// Exceptions, separated by commas.
    no_proxy: String,
}

impl Proxies {
    /// One proxy for every scheme.
    pub fn named(address: &str, no_proxy: &str) -> Self {
        Self { http: address.into(), https: address.into(), no_proxy: no_proxy.into() }
    }

    /// The jump host's `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, in either case.
    pub fn from_environment() -> Self {
        let variable = |name: &str| {
            let values = [env::var(name), env::var(name.to_lowercase())];
            values.into_iter().flatten().find(|value| !value.is_empty())
        };
        let proxy = |name| variable(name).or_else(|| variable("ALL_PROXY")).unwrap_or_default();
        Self {
            http: proxy("HTTP_PROXY"),
            https: proxy("HTTPS_PROXY"),
            no_proxy: variable("NO_PROXY").unwrap_or_default(),
        }
    }

    pub fn for_url(&self, url: &Url) -> Result<Option<Url>, Fault> {
        let address = if url.scheme() == "https" { &self.https } else { &self.http };
        if address.is_empty() || is_exempt(url, &self.no_proxy) {
            return Ok(None);
        }
        let scheme = if address.contains("://") { "" } else { "http://" };
        match Url::parse(&format!("{scheme}{address}")) {
            Ok(proxy) if matches!(proxy.scheme(), "http" | "https") => Ok(Some(proxy)),
            _ => Err(Fault::InvalidProxy),
        }
    }
}

/// An entry is a host with or without its port, a domain, a network, or a prefix such as `10.1.*`.
fn is_exempt(url: &Url, no_proxy: &str) -> bool {
    let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let with_port = format!("{name}:{}", url.port_or_known_default().unwrap_or_default());
    no_proxy.to_lowercase().split(',').map(str::trim).filter(|entry| !entry.is_empty()).any(
        |entry| {
            let domain = entry.trim_start_matches("*.").trim_start_matches('.');
            let network = entry.parse::<IpNet>().ok().zip(name.parse::<IpAddr>().ok());
            [name, &with_port].contains(&domain)
                || name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'))
                || entry.strip_suffix('*').is_some_and(|prefix| name.starts_with(prefix))
                || network.is_some_and(|(network, address)| network.contains(&address))
        },
    )
}

/// A connection to a proxy, which ureq uses as if it led to the server.
///
/// ureq's own proxy support tunnels plain HTTP too, which many proxies forbid.
pub(crate) struct Proxied {
    link: TransportAdapter,
    /// For plain HTTP, the origin and the login that the request has yet to be given.
    forwarding: Option<(String, String)>,
    is_tunnel: bool,
}

impl Proxied {
    pub fn new(
        to_proxy: Box<dyn Transport>,
        mut proxy: Url,
        server: &Url,
        details: &ConnectionDetails<'_>,
    ) -> Result<Self, ureq::Error> {
        let mut link = TransportAdapter::new(to_proxy, details.current_time.clone());
        let login = take_login(&mut proxy).map_or_else(String::new, |(user, password)| {
            format!("Proxy-Authorization: {}\r\n", basic_authorization(&user, &password))
        });
        if server.scheme() == "http" {
            let forwarding = Some((server.origin().ascii_serialization(), login));
            return Ok(Self { link, forwarding, is_tunnel: false });
        }
        let target =
            format!("{}:{}", server.host_str().unwrap_or_default(), server.port().unwrap_or(443));
        let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n");
        link.set_timeout(details.timeout);
        link.write_all(request.as_bytes())?;
        let (mut answer, mut byte) = (String::new(), [0]);
        while !answer.ends_with("\r\n\r\n") && answer.len() < MAX_CONNECT_ANSWER {
            link.read_exact(&mut byte)?;
            answer.push(byte[0].into());
        }
        match answer.lines().next().and_then(|line| line.split_once(' ')).unwrap_or_default().1 {
            status if status.starts_with("200") => {
                Ok(Self { link, forwarding: None, is_tunnel: true })
            }
            status => Err(Fault::ProxyRefused(status.to_owned()).into()),
        }
    }
}

impl Transport for Proxied {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.link.get_mut().buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let Some((origin, login)) = self.forwarding.take() else {
            return self.link.get_mut().transmit_output(amount, timeout);
        };
        // A proxy wants the whole URL in the request's first line.
        let head = String::from_utf8_lossy(&self.buffers().output()[..amount])
            .replacen(" /", &format!(" {origin}/"), 1)
            .replacen("\r\n", &format!("\r\n{login}"), 1);
        self.link.set_timeout(timeout);
        Ok(self.link.write_all(head.as_bytes())?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.link.get_mut().await_input(timeout)
    }

    /// Only a connection's first request is rewritten, so one that forwards is not used again.
    fn is_open(&mut self) -> bool {
        self.is_tunnel && self.link.get_mut().is_open()
    }
}

impl std::fmt::Debug for Proxied {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Proxied")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_proxy_takes_hosts_domains_networks_and_prefixes() {
        for (url, no_proxy, is_exempt) in [
            ("http://a.example", "", false),
            ("http://a.example", "*", true),
            ("http://a.example", "other, Example", true),
            ("http://a.example", "*.example", true),
            ("http://a.example", "ample", false),
            ("https://a.example", "a.example:443", true),
            ("https://a.example", "a.example:80", false),
            ("http://10.1.2.3", "10.0.0.0/8", true),
            ("http://10.1.2.3", "10.1.*", true),
            ("http://[::1]:5000", "::1", true),
        ] {
            assert_eq!(super::is_exempt(&url.parse().unwrap(), no_proxy), is_exempt, "{no_proxy}");
        }
    }
}
