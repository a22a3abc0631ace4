//! The calls of the OCI distribution API that copying needs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_http::{Body, Fault, Method, Request, Response, StatusCode, host_of};
use url::Url;

use super::manifest::{self, Manifest};
use super::session::{Endpoint, Session};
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
}

impl Settings {
    pub(super) fn is_insecure(&self, host: &str) -> bool {
        self.insecure.iter().any(|insecure| insecure == host)
    }
}

/// Speaks to any number of registries.
pub struct Client {
    http: refit_http::Client,
    settings: Settings,
    observer: Arc<dyn Observer>,
    /// By registry and login path.
    endpoints: Mutex<HashMap<(String, String), Arc<Endpoint>>>,
    /// By registry and repository. It saves reading Docker's configuration for each request.
    login_paths: Mutex<HashMap<(String, String), String>>,
    destinations: Vec<Reference>,
}

impl Client {
    pub fn new(http: refit_http::Client, settings: Settings, observer: Arc<dyn Observer>) -> Self {
        let (endpoints, login_paths, destinations) = Default::default();
        Self { http, settings, observer, endpoints, login_paths, destinations }
    }

    /// These are read with the right to push as well. Without it, Docker Hub and Quay answer for a
    /// repository that does not exist yet as they do for a wrong login.
    pub fn pushing_to(self, destinations: Vec<Reference>) -> Self {
        Self { destinations, ..self }
    }

    /// An ordinary download, with the same proxies, authorities and care over redirects.
    pub fn download(&self, url: &Url) -> Result<Stream, Error> {
        let session = self.session_at(Arc::new(Endpoint::at(&host_of(url), url.clone())));
        let response = session.follow(Request::new(Method::GET, url.clone()), url, None)?;
        if response.status == StatusCode::NOT_FOUND {
            return Err(Error::NotFound { what: url.path().to_owned(), place: host_of(url) });
        }
        Ok(Box::new(response.success()?))
    }

    fn session(&self, image: &Reference) -> Result<Session<'_>, Error> {
        let find = || credentials::login_path(self.settings.docker_config.as_deref(), image);
        let repository = (image.registry.clone(), image.repository.clone());
        let path = self.login_paths.lock().entry(repository).or_insert_with(find).clone();
        let (mut endpoints, key) = (self.endpoints.lock(), (image.registry.clone(), path.clone()));
        let endpoint = match endpoints.get(&key) {
            Some(endpoint) => Arc::clone(endpoint),
            None => Arc::new(Endpoint::new(&image.registry, path, &self.settings)?),
        };
        endpoints.insert(key, Arc::clone(&endpoint));
        Ok(self.session_at(endpoint))
    }

    fn session_at(&self, endpoint: Arc<Endpoint>) -> Session<'_> {
        Session { http: &self.http, settings: &self.settings, observer: &*self.observer, endpoint }
    }

    fn read(&self, method: Method, image: &Reference, kind: &str) -> Result<Response, Error> {
        let session = self.session(image)?;
        let url = session.url(&format!("{}/{kind}/{}", image.repository, image.selector()));
        let is_destination = self
            .destinations
            .iter()
            .any(|to| (&to.registry, &to.repository) == (&image.registry, &image.repository));
        let actions = if is_destination { "pull,push" } else { "pull" };
        let mut request = Request::new(method, url);
        if kind == "manifests" {
            request.set_header("Accept", manifest::ACCEPTED);
        }
        let response = session.call(request, &[scope(image, actions)])?;
        if response.status == StatusCode::NOT_FOUND {
            let separator = if image.digest.is_some() { '@' } else { ':' };
            let what = format!("{}{separator}{}", image.repository, image.selector());
            return Err(Error::NotFound { what, place: image.registry.clone() });
        }
        Ok(response.success()?)
    }

    /// Opens an upload. The answer is 201 if the blob was mounted from `holder` instead.
    fn begin_upload(
        &self,
        image: &Reference,
        digest: &Digest,
        holder: Option<&Reference>,
    ) -> Result<Response, Error> {
        let session = self.session(image)?;
        let mut url = session.url(&format!("{}/blobs/uploads/", image.repository));
        let mut scopes = vec![scope(image, "pull,push")];
        if let Some(holder) = holder {
            url.query_pairs_mut()
                .append_pair("mount", &digest.to_string())
                .append_pair("from", &holder.repository);
            scopes.push(scope(holder, "pull"));
        }
        let request = Request::new(Method::POST, url).carrying(OCTETS, Body::Bytes(&[]));
        match session.call(request, &scopes).and_then(|response| Ok(response.success()?)) {
            // Some registries refuse a mount outright instead of opening an upload.
            Err(error) if holder.is_some() && !error.is_transient() => {
                self.begin_upload(image, digest, None)
            }
            result => result,
        }
    }

    fn put(&self, image: &Reference, request: Request<'_>) -> Result<(), Error> {
        self.session(image)?.call(request, &[scope(image, "pull,push")])?.success()?;
        Ok(())
    }
}

fn scope(image: &Reference, actions: &str) -> String {
    format!("repository:{}:{actions}", image.repository)
}

impl Source for Client {
    fn manifest(&self, image: &Reference) -> Result<Manifest, Error> {
        let mut response = self.read(Method::GET, image, "manifests")?;
        let announced = response.header("docker-content-digest").and_then(|text| text.parse().ok());
        Manifest::parse(
            response.read_all(manifest::MAX_SIZE)?,
            image.digest.as_ref().or(announced.as_ref()),
        )
    }

    fn has_blob(&self, image: &Reference, blob: &Descriptor) -> Result<bool, Error> {
        match self.read(Method::HEAD, &image.at(&blob.digest), "blobs") {
            Err(Error::NotFound { .. }) => Ok(false),
            result => result.map(|_| true),
        }
    }

    fn blob(&self, image: &Reference, blob: &Descriptor) -> Result<Stream, Error> {
        Ok(Box::new(self.read(Method::GET, &image.at(&blob.digest), "blobs")?))
    }

    fn cancel(&self) {
        self.http.cancel();
    }
}

impl Destination for Client {
    fn put_blob(
        &self,
        image: &Reference,
        blob: &Descriptor,
        holder: Option<&Reference>,
        open: &dyn Fn() -> Result<Stream, Error>,
    ) -> Result<(), Error> {
        let upload = self.begin_upload(image, &blob.digest, holder)?;
        if upload.status == StatusCode::CREATED {
            return Ok(());
        }
        let mut url = upload.location()?;
        url.query_pairs_mut().append_pair("digest", &blob.digest.to_string());
        let mut content = open()?;
        let body = Body::Stream(&mut content, blob.size);
        self.put(image, Request::new(Method::PUT, url).carrying(OCTETS, body))
    }

    fn put_manifest(&self, image: &Reference, manifest: &Manifest) -> Result<(), Error> {
        let url = self.session(image)?.url(&format!(
            "{}/manifests/{}",
            image.repository,
            image.selector()
        ));
        let body = Body::Bytes(&manifest.bytes);
        let request = Request::new(Method::PUT, url).carrying(&manifest.media_type, body);
        self.put(image, request).map_err(|error| match error.fault() {
            // Distribution refuses foreign layers with a 500, as if the fault were transient. All
            // other blobs are there by now, so "blob unknown" can only mean those.
            Some(Fault::Status { status, detail, .. })
                if manifest.has_foreign_layers
                    && (*status == StatusCode::BAD_REQUEST
                        || ["URL", "blob unknown"].iter().any(|it| detail.contains(it))) =>
            {
                Error::ForeignLayers(Box::new(error))
            }
            _ => error,
        })
    }
}
