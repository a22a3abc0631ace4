//! Asks a server's Galaxy API for the address of a role's or collection's archive.

use refit_value::Value;
use url::Url;

use super::hub::{Hub, not_found};
use super::requirement::field;
use super::{Result, invalid, range};

const MAX_PAGES: usize = 200;

pub struct Release {
    pub version: String,
    pub address: String,
    /// Of the archive. Galaxy has none for roles.
    pub sha256: Option<String>,
}

/// Where a server has its roles and its collections, if it has any.
pub struct Api {
    roles: Option<Url>,
    collections: Option<Url>,
    /// The parameter for the length of a page of collections.
    page_size: &'static str,
}

impl Hub {
    /// `None` if the server does not have it.
    pub fn role(&self, name: &str, version: Option<&str>) -> Result<Option<Release>> {
        let Some(api) = &self.api()?.roles else { return Ok(None) };
        let (owner, role) = name.rsplit_once('.').unwrap_or_default();
        let mut search = join(api, "roles/")?;
        search.query_pairs_mut().append_pair("owner__username", owner).append_pair("name", role);
        let Some(role) = self.list(search)?.into_iter().next() else { return Ok(None) };
        let [id, user, repository, branch] = ["id", "github_user", "github_repo", "github_branch"]
            .map(|key| field(&role, key).unwrap_or_default());
        let releases = self.list(join(api, &format!("roles/{id}/versions/?page_size=100"))?)?;
        let names = || releases.iter().filter_map(|release| field(release, "name"));
        let newest = || names().max_by_key(|name| range::version(name));
        let version = version.map(str::to_owned).or_else(newest).unwrap_or(branch);
        let release = releases.iter().find(|it| field(it, "name").as_ref() == Some(&version));
        let address = release.and_then(|it| field(it, "download_url")).unwrap_or_else(|| {
            let revision = if version.is_empty() { "HEAD" } else { &version };
            format!("https://github.com/{user}/{repository}/archive/{revision}.tar.gz")
        });
        Ok(Some(Release { version, address: join(api, &address)?.into(), sha256: None }))
    }

    /// The newest version in the range. `None` if the server has none.
    pub fn collection(&self, name: &str, range: &str, pre: bool) -> Result<Option<Release>> {
        let Api { collections: Some(api), page_size, .. } = self.api()? else { return Ok(None) };
        let path = format!("collections/{}/versions/", name.replace('.', "/"));
        let releases = self.list(join(api, &format!("{path}?{page_size}=100"))?)?;
        let versions: Vec<_> = releases.iter().filter_map(|it| field(it, "version")).collect();
        let Some(version) = range::newest(range, pre, &versions) else { return Ok(None) };
        let page = join(api, &format!("{path}{version}/"))?;
        let details = self.json(&page)?.ok_or_else(|| not_found(&page))?;
        let address = field(&details, "download_url").and_then(|it| page.join(&it).ok());
        Ok(Some(Release {
            version: version.clone(),
            address: address.ok_or_else(|| invalid("Galaxy gives no `download_url`"))?.into(),
            sha256: details.get("artifact").and_then(|artifact| field(artifact, "sha256")),
        }))
    }

    fn api(&self) -> Result<&Api> {
        if let Some(known) = self.api.get() {
            return Ok(known);
        }
        let found = self.discover()?;
        Ok(self.api.get_or_init(|| found))
    }

    /// A server's address is that of its API, or of the site that has it under `api/`.
    fn discover(&self) -> Result<Api> {
        let mut roots = [join(&self.url, "api/")?, self.url.clone()];
        if self.url.path().contains("/api/") {
            roots.reverse();
        }
        for root in &roots {
            // The site's front page is HTML.
            let page: Value =
                serde_json::from_slice(&self.page(root)?.unwrap_or_default()).unwrap_or_default();
            let Some(versions) = page.get("available_versions") else { continue };
            let at = |version| {
                let path = field(versions, version)?;
                root.join(&format!("{}/", path.trim_matches('/'))).ok()
            };
            let page_size = if at("v3").is_some() { "limit" } else { "page_size" };
            return Ok(Api {
                roles: at("v1"),
                collections: at("v3").or_else(|| at("v2")),
                page_size,
            });
        }
        // A mirror of plain files has no such page.
        let [root, _] = roots;
        Ok(Api {
            roles: root.join("v1/").ok(),
            collections: root.join("v3/").ok(),
            page_size: "limit",
        })
    }

    /// The items of every page, in any version of the API. There are none if the list is absent.
    fn list(&self, mut page: Url) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for count in 0..MAX_PAGES {
            let Some(answer) = self.json(&page)? else {
                return if count == 0 { Ok(items) } else { Err(not_found(&page)) };
            };
            let listed = answer.get("results").or_else(|| answer.get("data"));
            items.extend_from_slice(listed.map_or(&[][..], Value::one_or_many));
            let next = field(answer.get("links").unwrap_or(&answer), "next");
            let Some(next) = field(&answer, "next_link").or(next) else { return Ok(items) };
            page = join(&page, &next)?;
        }
        Err(invalid("Galaxy's list does not end"))
    }

    fn json(&self, page: &Url) -> Result<Option<Value>> {
        let parsed = self.page(page)?.map(|bytes| serde_json::from_slice(&bytes));
        parsed
            .transpose()
            .map_err(|error| invalid(format!("cannot read Galaxy's {}: {error}", page.path())))
    }
}

fn join(base: &Url, path: &str) -> Result<Url> {
    base.join(path).map_err(invalid)
}
