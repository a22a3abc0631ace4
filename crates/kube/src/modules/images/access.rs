//! How the jump host reaches registries.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use percent_encoding::percent_decode_str;
use refit_event::Sink;
use refit_http::Proxies;
use refit_module::{Cause, Context, Failure, Params, Reporter};
use refit_value::Map;

use crate::modules::settings::grouped;
use crate::registry::{
    self, Client, Login, Mirror, Observer, Prefix, Reference, Retry, Settings, Source, Tasks,
};

#[derive(Params)]
pub struct Access {
    /// Maps an upstream host to the place to pull from.
    overrides: Map,
    /// Maps a registry to its `username` and `password`.
    logins: Map,
    /// Docker's `config.json`, for the other registries.
    docker_config: Option<PathBuf>,
    /// The registries that are spoken to in plain HTTP.
    insecure: Vec<String>,
    /// Authorities to trust besides the system's.
    ca_file: Option<PathBuf>,
    /// A proxy's URL, instead of those in the environment.
    proxy: Option<String>,
    /// What `proxy` is not used for.
    no_proxy: Vec<String>,
    /// How many transfers run at once.
    #[param(default = 6)]
    parallel: usize,
    /// How often a request is repeated after a fault that may pass.
    #[param(default = 5)]
    retries: u32,
    /// Seconds that a connection may stay silent.
    #[param(default = 60)]
    timeout: Duration,
}

impl Access {
    pub fn from_settings(settings: Map) -> Result<Self, Failure> {
        grouped("access", settings)
    }

    /// `logins` are added to those of the settings.
    pub fn client(
        &self,
        watcher: &Watcher,
        logins: HashMap<String, Login>,
    ) -> Result<Client, Failure> {
        let mut all = HashMap::new();
        for (registry, login) in self.logins.iter() {
            let (Some(username), Some(password)) = (login.get("username"), login.get("password"))
            else {
                return Err(Failure::new(format!(
                    "the login for {registry} needs a username and a password"
                )));
            };
            let login = Login { username: username.to_string(), password: password.to_string() };
            watcher.secret(&login.password);
            all.insert(host(&registry.to_string())?, login);
        }
        all.extend(logins);
        let settings = Settings {
            logins: all,
            docker_config: self.docker_config.clone(),
            insecure: self
                .insecure
                .iter()
                .map(|name| host(name.trim_start_matches("http://")))
                .collect::<Result<_, _>>()?,
        };
        Ok(Client::new(self.http(watcher)?, settings, Arc::new(watcher.clone())))
    }

    fn http(&self, watcher: &Watcher) -> Result<refit_http::Client, registry::Error> {
        let mut settings = refit_http::Settings::of_jump_host(self.timeout);
        settings.deadline = watcher.deadline;
        if let Some(proxy) = &self.proxy {
            watcher.hide_password_in(proxy);
            settings.proxies = Proxies::named(proxy, &self.no_proxy.join(","));
        }
        if let Some(path) = &self.ca_file {
            let pem = std::fs::read(path).map_err(|error| registry::Error::file(path, error))?;
            let unusable = || registry::Error::file(path, "it holds no PEM certificate");
            settings.trust = settings.trust.and(&pem).ok_or_else(unusable)?;
        }
        Ok(refit_http::Client::new(settings))
    }

    pub fn retry(&self, watcher: &Watcher) -> Retry {
        let observer = Arc::new(watcher.clone());
        Retry { retries: self.retries, deadline: watcher.deadline, observer }
    }

    /// Its copies are cancelled when the task times out, or the user ends it.
    pub fn mirror<'a>(&self, cx: &'a Context<'_>, source: Arc<dyn Source>) -> Mirror<'a> {
        let check_stop = Box::new(move || {
            cx.sleep(Duration::ZERO).map_err(|failure| match failure.cause {
                Cause::Interrupted => registry::Error::Interrupted,
                _ => registry::Error::OutOfTime,
            })
        });
        let tasks = Tasks { limit: self.parallel, check_stop };
        Mirror { source, retry: self.retry(&Watcher::of(cx)), tasks }
    }

    /// Where an upstream image is pulled from.
    pub fn origin(&self, image: &Reference) -> Result<Reference, Failure> {
        for (upstream, place) in self.overrides.iter() {
            if host(&upstream.to_string())? == image.registry {
                return Ok(image.under(&place.to_string().parse()?, &image.repository));
            }
        }
        Ok(image.clone())
    }
}

fn host(name: &str) -> Result<String, Failure> {
    match name.trim().parse::<Prefix>()? {
        Prefix { registry, path } if path.is_empty() => Ok(registry),
        _ => Err(Failure::new(format!(
            "'{name}' has a path; name the registry alone, as HOST[:PORT]"
        ))),
    }
}

/// Passes a copy's progress and secrets on to the run.
#[derive(Clone)]
pub struct Watcher {
    reporter: Reporter,
    sink: Arc<dyn Sink>,
    deadline: Option<Instant>,
}

impl Watcher {
    pub fn of(cx: &Context<'_>) -> Self {
        Self { reporter: cx.reporter(), sink: Arc::clone(cx.sink()), deadline: cx.deadline }
    }

    pub fn hide_password_in(&self, url: &str) {
        if let Some(password) = url::Url::parse(url).ok().as_ref().and_then(url::Url::password) {
            self.secret(password);
            self.secret(&percent_decode_str(password).decode_utf8_lossy());
        }
    }
}

impl Observer for Watcher {
    fn progress(&self, message: &str) {
        self.reporter.status(message);
    }

    fn secret(&self, secret: &str) {
        self.sink.learn_secret(secret);
    }
}

impl From<registry::Error> for Failure {
    fn from(error: registry::Error) -> Self {
        Self::new(error.to_string())
    }
}
