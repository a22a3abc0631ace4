//! Downloads archives, and asks Galaxy's API for the address of a role's or collection's archive.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use refit_http::{Client, Response, Settings, StatusCode, host_of};
use refit_value::Value;
use refit_value::source::Diagnostic;
use url::Url;

use super::requirement::field;
use super::{Result, cannot, range, tree};

const MAX_ANSWER_BYTES: u64 = 32 << 20;
const MAX_PAGES: usize = 200;

pub struct Release {
    pub version: String,
    pub address: String,
    /// Of the archive. Galaxy has none for roles.
    pub sha256: Option<String>,
}

pub struct Web(Client);

impl Web {
    pub fn new() -> Self {
        Self(Client::new(Settings::of_jump_host(Duration::from_mins(1))))
    }

    pub fn download(&self, address: &str, sha256: Option<&str>, to: &Path) -> Result<()> {
        let mut response = self.get(&Url::parse(address).map_err(invalid)?)?;
        let mut file = File::create(to).map_err(cannot("write", to))?;
        io::copy(&mut response, &mut file).map_err(invalid)?;
        let found = tree::file_checksum(to).map_err(cannot("read", to))?;
        if sha256.is_some_and(|expected| expected != found) {
            return Err(invalid("the archive does not have the checksum that Galaxy gives"));
        }
        Ok(())
    }

    pub fn role(&self, server: &str, name: &str, version: Option<&str>) -> Result<Release> {
        let (owner, role) = name.rsplit_once('.').unwrap_or_default();
        let mut search = api(server, "v1/roles/")?;
        search.query_pairs_mut().append_pair("owner__username", owner).append_pair("name", role);
        let role = self.list(search)?.into_iter().next();
        let role = role.ok_or_else(|| invalid("Galaxy has no such role"))?;
        let [id, user, repository, branch] = ["id", "github_user", "github_repo", "github_branch"]
            .map(|key| field(&role, key).unwrap_or_default());
        let releases =
            self.list(api(server, &format!("v1/roles/{id}/versions/?page_size=100"))?)?;
        let names = || releases.iter().filter_map(|release| field(release, "name"));
        let newest = || names().max_by_key(|name| range::version(name));
        let version = version.map(str::to_owned).or_else(newest).unwrap_or(branch);
        let release = releases.iter().find(|it| field(it, "name").as_ref() == Some(&version));
        let address = release.and_then(|it| field(it, "download_url")).unwrap_or_else(|| {
            let revision = if version.is_empty() { "HEAD" } else { &version };
            format!("https://github.com/{user}/{repository}/archive/{revision}.tar.gz")
        });
        Ok(Release { version, address, sha256: None })
    }

    pub fn collection(&self, server: &str, name: &str, range: &str) -> Result<Release> {
        let path = format!("v3/collections/{}/versions/", name.replace('.', "/"));
        let releases = self.list(api(server, &format!("{path}?limit=100"))?)?;
        let versions: Vec<_> = releases.iter().filter_map(|it| field(it, "version")).collect();
        let version = range::newest(range, &versions)
            .ok_or_else(|| invalid(format!("Galaxy has no version that fits `{range}`")))?;
        let page = api(server, &format!("{path}{version}/"))?;
        let details = self.json(&page)?;
        let address = field(&details, "download_url").and_then(|it| page.join(&it).ok());
        Ok(Release {
            version: version.clone(),
            address: address.ok_or_else(|| invalid("Galaxy gives no `download_url`"))?.into(),
            sha256: details.get("artifact").and_then(|artifact| field(artifact, "sha256")),
        })
    }

    /// The items of every page, in either version of the API.
    fn list(&self, mut page: Url) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let answer = self.json(&page)?;
            let listed = answer.get("results").or_else(|| answer.get("data"));
            items.extend_from_slice(listed.map_or(&[][..], Value::one_or_many));
            let next = field(answer.get("links").unwrap_or(&answer), "next");
            let Some(next) = field(&answer, "next_link").or(next) else { return Ok(items) };
            page = page.join(&next).map_err(invalid)?;
        }
        Err(invalid("Galaxy's list does not end"))
    }

    fn get(&self, url: &Url) -> Result<Response> {
        let response = self.0.download(url).map_err(invalid)?;
        if response.status == StatusCode::NOT_FOUND {
            return Err(invalid(format!("{} was not found in {}", url.path(), host_of(url))));
        }
        response.success().map_err(invalid)
    }

    fn json(&self, page: &Url) -> Result<Value> {
        let stream = self.get(page)?.take(MAX_ANSWER_BYTES);
        serde_json::from_reader(io::BufReader::new(stream))
            .map_err(|error| invalid(format!("cannot read Galaxy's {}: {error}", page.path())))
    }
}

fn api(server: &str, path: &str) -> Result<Url> {
    let root = format!("{}/", server.trim_end_matches('/'));
    let api = if root.contains("/api/") { "" } else { "api/" };
    let address = format!("{root}{api}{path}");
    address.parse().map_err(|error| invalid(format!("the Galaxy server {server}: {error}")))
}

fn invalid(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::invalid(why.to_string())
}
