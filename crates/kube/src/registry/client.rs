//! The calls of the OCI distribution API that copying needs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::{Method, StatusCode};
use url::Url;

use super::http::{Http, Payload, Response, host_of};
use super::manifest::{self, Manifest};
use super::session::{Request, Session, State};
use super::store::Stream;
use super::{
    Descriptor, Destination, Digest, Error, Login, Observer, Reference, Source, credentials,
};

const OCTETS: &str = "application/octet-stream";

pub struct Settings {
    /// By registry. Docker's configuration is asked for the others.
    pub logins: HashMap<String, Login>,
    pub docker_config: Option<PathBuf>,
    /// Registries that are spoken to in plain HTTP.
    pub insecure: Vec<String>,
    /// Trusted besides the system's authorities.
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
    pub no_proxy: Vec<String>,
    /// How long a connection may stay silent.
    pub timeout: Duration,
    pub deadline: Option<Instant>,
}

impl Settings {
    pub(super) fn is_insecure(&self, host: &str) -> bool {
        self.insecure.iter().any(|insecure| insecure == host)
    }
}

/// Speaks to any number of registries.
pub struct Client<'a> {
    http: Http,
    settings: Settings,
    observer: &'a dyn Observer,
    /// By registry and the path that a login is for.
    registries: Mutex<HashMap<(String, String), Arc<State>>>,
    /// By registry and repository.
    login_paths: Mutex<HashMap<(String, String), String>>,
    destinations: Vec<Reference>,
}

impl<'a> Client<'a> {
    pub fn new(settings: Settings, observer: &'a dyn Observer) -> Result<Self, Error> {
        Ok(Self {
            http: Http::new(&settings)?,
            settings,
            observer,
            registries: Mutex::default(),
            login_paths: Mutex::default(),
            destinations: Vec::new(),
        })
    }

    /// These are read with the right to push as well. Without it, Docker Hub and Quay answer for a
    /// repository that does not exist yet as they do for a wrong login.
    pub fn pushing_to(self, destinations: Vec<Reference>) -> Self {
        Self { destinations, ..self }
    }

    /// An ordinary download, with the same proxies, authorities and care over redirects.
    pub fn download(&self, url: &Url) -> Result<Stream<'_>, Error> {
        let state = Arc::new(State::at(&host_of(url), url.clone()));
        let session = Session::new(&self.http, &self.settings, self.observer, state);
        let response = session.follow(&mut Request::new(Method::GET, url.clone()), url, None)?;
        if response.status() == StatusCode::NOT_FOUND {
            return Err(Error::NotFound { what: url.path().to_owned(), place: host_of(url) });
        }
        Ok(Box::new(response.success()?))
    }

    fn session(&self, image: &Reference) -> Result<Session<'_>, Error> {
        let find = || credentials::login_path(self.settings.docker_config.as_deref(), image);
        let repository = (image.registry.clone(), image.repository.clone());
        let path = self.login_paths.lock().entry(repository).or_insert_with(find).clone();
        let (mut registries, key) =
            (self.registries.lock(), (image.registry.clone(), path.clone()));
        let state = match registries.get(&key) {
            Some(state) => Arc::clone(state),
            None => Arc::new(State::new(&image.registry, path, &self.settings)?),
        };
        registries.insert(key, Arc::clone(&state));
        Ok(Session::new(&self.http, &self.settings, self.observer, state))
    }

    fn read(&self, method: Method, image: &Reference, kind: &str) -> Result<Response<'_>, Error> {
        let session = self.session(image)?;
        let url = session.url(&format!("{}/{kind}/{}", image.repository, image.selector()));
        let is_destination = self
            .destinations
            .iter()
            .any(|to| (&to.registry, &to.repository) == (&image.registry, &image.repository));
        let actions = if is_destination { "pull,push" } else { "pull" };
        let accept = (kind == "manifests").then_some(manifest::ACCEPTED);
        let response = session
            .call(Request { accept, ..Request::new(method, url) }, &[scope(image, actions)])?;
        if response.status() == StatusCode::NOT_FOUND {
            let separator = if image.digest.is_some() { '@' } else { ':' };
            let what = format!("{}{separator}{}", image.repository, image.selector());
            return Err(Error::NotFound { what, place: image.registry.clone() });
        }
        response.success()
    }

    /// Opens an upload. The answer is 201 if the blob was mounted from `holder` instead.
    fn begin_upload(
        &self,
        image: &Reference,
        digest: &Digest,
        holder: Option<&Reference>,
    ) -> Result<Response<'_>, Error> {
        let session = self.session(image)?;
        let mut url = session.url(&format!("{}/blobs/uploads/", image.repository));
        let mut scopes = vec![scope(image, "pull,push")];
        if let Some(holder) = holder {
            url.query_pairs_mut()
                .append_pair("mount", &digest.to_string())
                .append_pair("from", &holder.repository);
            scopes.push(scope(holder, "pull"));
        }
        let request =
            Request::new(Method::POST, url).carrying(OCTETS, Payload::Bytes(Bytes::new()));
        match session.call(request, &scopes).and_then(Response::success) {
            // Some registries refuse a mount outright instead of opening an upload.
            Err(error) if holder.is_some() && !error.is_passing() => {
                self.begin_upload(image, digest, None)
            }
            result => result,
        }
    }

    fn put(&self, image: &Reference, request: Request<'_>) -> Result<(), Error> {
        self.session(image)?.call(request, &[scope(image, "pull,push")])?.success().map(drop)
    }
}

fn scope(image: &Reference, actions: &str) -> String {
    format!("repository:{}:{actions}", image.repository)
}

impl Source for Client<'_> {
    fn manifest(&self, image: &Reference) -> Result<Manifest, Error> {
        let mut response = self.read(Method::GET, image, "manifests")?;
        let announced = response.header("docker-content-digest").and_then(|text| text.parse().ok());
        Manifest::parse(
            response.bytes(manifest::MAX_SIZE)?,
            image.digest.as_ref().or(announced.as_ref()),
        )
    }

    fn has_blob(&self, image: &Reference, blob: &Descriptor) -> Result<bool, Error> {
        match self.read(Method::HEAD, &image.at(&blob.digest), "blobs") {
            Err(Error::NotFound { .. }) => Ok(false),
            result => result.map(|_| true),
        }
    }

    fn blob(&self, image: &Reference, blob: &Descriptor) -> Result<Stream<'_>, Error> {
        Ok(Box::new(self.read(Method::GET, &image.at(&blob.digest), "blobs")?))
    }
}

impl Destination for Client<'_> {
    fn put_blob<'a>(
        &self,
        image: &Reference,
        blob: &Descriptor,
        holder: Option<&Reference>,
        open: &dyn Fn() -> Result<Stream<'a>, Error>,
    ) -> Result<(), Error> {
        let upload = self.begin_upload(image, &blob.digest, holder)?;
        if upload.status() == StatusCode::CREATED {
            return Ok(());
        }
        let mut url = upload.location()?;
        url.query_pairs_mut().append_pair("digest", &blob.digest.to_string());
        let mut content = open()?;
        let payload = Payload::Stream(&mut content, blob.size);
        self.put(image, Request::new(Method::PUT, url).carrying(OCTETS, payload))
    }

    fn put_manifest(&self, image: &Reference, manifest: &Manifest) -> Result<(), Error> {
        let url = self.session(image)?.url(&format!(
            "{}/manifests/{}",
            image.repository,
            image.selector()
        ));
        let payload = Payload::Bytes(manifest.bytes.clone());
        let request = Request::new(Method::PUT, url).carrying(&manifest.media_type, payload);
        self.put(image, request).map_err(|error| match &error {
            // Distribution answers 500, as if the fault might pass. Every other blob is there by now.
            Error::Status { status, detail, .. }
                if manifest.has_foreign_layers
                    && (*status == 400
                        || ["URL", "blob unknown"].iter().any(|it| detail.contains(it))) =>
            {
                Error::ForeignLayers(Box::new(error))
            }
            _ => error,
        })
    }
}
