//! Which Galaxy servers are asked, and in what order.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use refit_config::{Config, GalaxyServer, Login};
use refit_value::source::Source;
use refit_value::yaml;
use url::Url;

use super::galaxy::Release;
use super::hub::{Hub, Transport};
use super::requirement::field;
use super::{Kind, Policy, Requirement, Result, invalid};

/// What the command line says.
pub struct Overrides<'a> {
    /// An address, or a name in `server_list`.
    pub server: Option<&'a str>,
    pub token: Option<&'a str>,
    pub ignore_certs: bool,
    pub timeout: Option<u32>,
}

pub struct Servers {
    /// Those that are asked for a requirement without a `source`.
    usual: Vec<Rc<Hub>>,
    /// All that are configured or have been named by a `source`.
    known: RefCell<Vec<Rc<Hub>>>,
    /// For an archive that a requirement names by its address. It has no login, and its own address
    /// is never asked.
    web: Hub,
    transport: Transport,
}

impl Servers {
    pub fn new(config: &Config, overrides: &Overrides<'_>) -> Result<Self> {
        let transport = Transport {
            validate_certs: !overrides.ignore_certs && !config.galaxy_ignore_certs,
            timeout: overrides.timeout.unwrap_or(config.galaxy_timeout),
        };
        let mut all = config.galaxy_servers.clone()?;
        let listed = all.len();
        let login = token_in(&config.galaxy_token_path)?.map_or(Login::Anonymous, Login::Token);
        all.push(GalaxyServer { login, ..anonymous(&config.galaxy_server) });
        let chosen = match overrides.server {
            Some(name) => {
                let known = all.iter().position(|it| it.name == name || is_same(&it.url, name));
                let index = known.unwrap_or(all.len());
                all.extend(known.is_none().then(|| anonymous(name)));
                index..index + 1
            }
            None => 0..listed.max(1),
        };
        if let Some(token) = overrides.token.filter(|token| !token.is_empty()) {
            let [server] = &mut all[chosen.clone()] else {
                let error = invalid("--token is for one server, and `server_list` has several");
                return Err(error.help("choose it with --server, or set `token` in its section"));
            };
            match &mut server.login {
                Login::RefreshToken { token: own, .. } => token.clone_into(own),
                login => *login = Login::Token(token.to_owned()),
            }
        }
        for server in &mut all {
            server.validate_certs = server.validate_certs.filter(|_| !overrides.ignore_certs);
            server.timeout = overrides.timeout.or(server.timeout);
        }
        let hubs = all.into_iter().map(|server| Hub::new(server, transport).map(Rc::new));
        let known = hubs.collect::<Result<Vec<_>>>()?;
        let web = Hub::new(anonymous("http://no-server.invalid"), transport)?;
        Ok(Self { usual: known[chosen].to_vec(), known: known.into(), web, transport })
    }

    pub(super) fn find(&self, wanted: &Requirement, policy: &Policy) -> Result<(Rc<Hub>, Release)> {
        if policy.offline {
            return Err(invalid("no version that fits is installed, and --offline asks no server"));
        }
        if let Some(found) = self.offer(wanted, policy.pre)? {
            return Ok(found);
        }
        let lack = match (wanted.kind, &wanted.version) {
            (Kind::Role, _) => "no such role".to_owned(),
            (Kind::Collection, None) => "no release of it".to_owned(),
            (Kind::Collection, Some(range)) => format!("no version that fits `{range}`"),
        };
        let asked: Vec<_> = self.to_ask(wanted)?.iter().map(|hub| hub.name.clone()).collect();
        Err(invalid(format!("Galaxy has {lack} (asked: {})", asked.join(", "))))
    }

    /// The best release of the first server that has one. A server that fails ends the search,
    /// since the next might hand out a stranger's package of the same name.
    pub(super) fn offer(
        &self,
        wanted: &Requirement,
        pre: bool,
    ) -> Result<Option<(Rc<Hub>, Release)>> {
        let (name, version) = (&wanted.source, wanted.version.as_deref());
        for hub in self.to_ask(wanted)? {
            let release = match wanted.kind {
                Kind::Role => hub.role(name, version),
                Kind::Collection => hub.collection(name, version.unwrap_or("*"), pre),
            };
            if let Some(release) = release? {
                return Ok(Some((hub, release)));
            }
        }
        Ok(None)
    }

    pub(super) fn download(&self, address: &str, to: &Path) -> Result<()> {
        self.web.download(address, None, to)
    }

    /// A lock holds only the address. Where one host has several repositories, the login is that of
    /// the server which shares the most of its path, or else of the first.
    pub(super) fn download_locked(&self, address: &str, to: &Path) -> Result<()> {
        let url = Url::parse(address).map_err(invalid)?;
        let shared = |hub: &&Rc<Hub>| {
            hub.url
                .path()
                .split('/')
                .filter(|part| url.path().split('/').any(|it| it == *part))
                .count()
        };
        let known = self.known.borrow();
        let own = self.usual.iter().chain(&*known).filter(|hub| hub.url.origin() == url.origin());
        own.rev().max_by_key(shared).map_or(&self.web, |hub| &**hub).download(address, None, to)
    }

    fn to_ask(&self, wanted: &Requirement) -> Result<Vec<Rc<Hub>>> {
        if let Some(source) = &wanted.server {
            return Ok(vec![self.named(source)?]);
        }
        let first = wanted.dependents_server.as_deref().map(|it| self.named(it)).transpose()?;
        let others = self
            .usual
            .iter()
            .filter(|it| first.as_ref().is_none_or(|first| !Rc::ptr_eq(it, first)));
        Ok(first.iter().chain(others).cloned().collect())
    }

    fn named(&self, source: &str) -> Result<Rc<Hub>> {
        let mut known = self.known.borrow_mut();
        let is_meant = |hub: &&Rc<Hub>| hub.name == source || is_same(hub.url.as_str(), source);
        if let Some(hub) = known.iter().find(is_meant) {
            return Ok(Rc::clone(hub));
        }
        let hub = Rc::new(Hub::new(anonymous(source), self.transport)?);
        known.push(Rc::clone(&hub));
        Ok(hub)
    }
}

fn anonymous(url: &str) -> GalaxyServer {
    let (name, url) = (url.to_owned(), url.to_owned());
    GalaxyServer { name, url, login: Login::Anonymous, validate_certs: None, timeout: None }
}

fn is_same(address: &str, other: &str) -> bool {
    let [address, other] =
        [address, other].map(|it| it.trim_end_matches('/').trim_end_matches("/api"));
    address == other
}

/// ansible-galaxy leaves the file empty if there is no token.
fn token_in(file: &Path) -> Result<Option<String>> {
    if !file.exists() {
        return Ok(None);
    }
    // The parser's own error would quote the token.
    let root = yaml::load_untyped(&Source::read(file)?).map(|root| root.to_value()).ok();
    let root = root.filter(|root| root.as_map().is_some() || !root.is_truthy());
    let unreadable = || invalid(format!("{} must hold the line `token: TOKEN`", file.display()));
    Ok(field(&root.ok_or_else(unreadable)?, "token"))
}
