//! Lists every resource of the copy, and compares what comes back with the snapshot.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use refit_host::parallel;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::manifest::{items, text};
use super::server::{JSON, Server};
use super::store::{Contents, folder_of, resource_in};
use super::{Findings, Halt};
use crate::error::at_most;

const API_SERVER: &str = "kube-apiserver";
/// The server decrypts and decodes each object to make its row, but none leaves the node.
const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";
const PAGE: &str = "includeObject=None&limit=500";
const THREADS: usize = 4;
const MOST_SHOWN: usize = 10;

struct Resource {
    /// Such as `/apis/apps/v1`.
    root: String,
    group: String,
    name: String,
}

#[derive(Deserialize)]
struct Page {
    metadata: Value,
    rows: Option<Vec<IgnoredAny>>,
}

pub struct Listing<'a> {
    pub server: &'a Server,
    pub contents: &'a Contents,
    /// The folders that only a KMS plugin can read.
    pub unreadable: &'a BTreeSet<String>,
    pub is_served: IsServed<'a>,
}

/// Whether the cluster serves a resource today, given its group, unless it is built in, and its name.
/// etcd also holds what versions of long ago have left.
pub type IsServed<'a> = &'a dyn Fn(Option<&str>, &str) -> bool;

impl Resource {
    fn title(&self) -> String {
        format!("{}.{}", self.name, self.group).trim_end_matches('.').to_owned()
    }

    fn folder(&self, contents: &Contents) -> String {
        let own = format!("{}/{}", self.group, self.name);
        if contents.counts.contains_key(&own) { own } else { folder_of(&self.name).to_owned() }
    }

    fn count(&self, server: &Server, revision: u64) -> Result<u64, String> {
        let path = format!("{}/{}?{PAGE}", self.root, self.name);
        let mut next = format!("{path}&resourceVersion={revision}&resourceVersionMatch=Exact");
        let mut count = 0;
        loop {
            let page: Page = server.read(&next, TABLE)?;
            count += page.rows.unwrap_or_default().len() as u64;
            match text(&page.metadata["continue"]) {
                "" => return Ok(count),
                token => {
                    next =
                        format!("{path}&continue={}", utf8_percent_encode(token, NON_ALPHANUMERIC));
                }
            }
        }
    }
}

impl Listing<'_> {
    /// Gives the number of objects that were listed.
    pub fn compare(&self, findings: &mut Findings) -> Result<u64, Halt> {
        let (server, contents) = (self.server, self.contents);
        let mut resources = (self.resources(findings))
            .map_err(|words| Halt::failed(API_SERVER, "cannot say what it serves", words))?;
        resources.retain(|resource| !self.unreadable.contains(&resource.folder(contents)));
        let counts = parallel::map(&resources, THREADS, |it| it.count(server, contents.revision));

        let (mut listed, mut faults) = (BTreeMap::<String, u64>::new(), Vec::new());
        let mut settled = self.unreadable.clone();
        for (resource, count) in resources.iter().zip(counts) {
            let folder = resource.folder(contents);
            match count {
                // Two groups may serve one folder, as for events.
                Ok(count) => {
                    let most = listed.entry(folder).or_default();
                    *most = count.max(*most);
                    continue;
                }
                Err(_) if self.needs_conversion(resource) => {
                    findings.not_checked(resource.title(), "a conversion webhook reads them");
                }
                Err(words) => faults.push(format!("{}: {words}", resource.title())),
            }
            settled.insert(folder);
        }
        let mut total = 0;
        for (folder, &stored) in contents.counts.iter().filter(|it| !settled.contains(it.0)) {
            let (group, name) = resource_in(folder);
            let title = group.map_or_else(|| name.to_owned(), |group| format!("{name}.{group}"));
            match listed.get(folder) {
                Some(&count) if count >= stored => total += stored,
                Some(count) => faults.push(format!("{title}: it lists {count} of {stored}")),
                None if (self.is_served)(group, name) => {
                    faults
                        .push(format!("{title}: no longer served, and the snapshot has {stored}"));
                }
                None => {}
            }
        }
        if faults.is_empty() {
            return Ok(total);
        }
        let words = at_most(MOST_SHOWN, &faults).join("\n");
        Err(Halt::failed(API_SERVER, "cannot list all that is stored", words))
    }

    /// Each in the version that the server prefers for it.
    fn resources(&self, findings: &mut Findings) -> Result<Vec<Resource>, String> {
        let server = self.server;
        let services: Value = server.read("/apis/apiregistration.k8s.io/v1/apiservices", JSON)?;
        let mut aggregated = BTreeSet::new();
        for spec in items(&services["items"]).iter().map(|service| &service["spec"]) {
            if spec["service"].is_object() {
                aggregated.insert(format!("{}/{}", text(&spec["group"]), text(&spec["version"])));
            }
        }
        for name in &aggregated {
            findings.not_checked(name, "it is an aggregated API, which a pod serves");
        }
        let mut roots = vec![("", "/api/v1".to_owned())];
        let groups: Value = server.read("/apis", JSON)?;
        for group in items(&groups["groups"]) {
            let versions = items(&group["versions"]).iter().map(|it| text(&it["groupVersion"]));
            let own = versions.filter(|version| !aggregated.contains(*version));
            roots.extend(own.map(|version| (text(&group["name"]), format!("/apis/{version}"))));
        }
        let answers = parallel::map(&roots, THREADS, |(_, root)| server.read::<Value>(root, JSON));
        let (mut resources, mut seen) = (Vec::new(), BTreeSet::new());
        for ((group, root), answer) in roots.iter().zip(answers) {
            // The snapshot may name a version that is gone. The counts show if objects went with it.
            let Ok(answer) = answer else { continue };
            for served in items(&answer["resources"]) {
                let name = text(&served["name"]).to_owned();
                // The API server makes these up, by calling the other components.
                if items(&served["verbs"]).iter().any(|verb| verb == "list")
                    && name != "componentstatuses"
                    && seen.insert((*group, name.clone()))
                {
                    resources.push(Resource {
                        root: root.clone(),
                        group: (*group).to_owned(),
                        name,
                    });
                }
            }
        }
        Ok(resources)
    }

    fn needs_conversion(&self, resource: &Resource) -> bool {
        let definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
        let definition =
            self.server.read::<Value>(&format!("{definitions}/{}", resource.title()), JSON);
        definition.is_ok_and(|it| it["spec"]["conversion"]["strategy"] == "Webhook")
    }
}
