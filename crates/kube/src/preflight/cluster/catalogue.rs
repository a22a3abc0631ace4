//! Which resources the API server has, and listing them a page at a time.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::{Api, KubeError, Refusal};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub api_version: String,
    /// The plural in its path.
    pub name: String,
    pub kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Discovery {
    groups: Vec<Group>,
    resources: Vec<Served>,
}

#[derive(Deserialize)]
struct Served {
    name: String,
    kind: String,
    verbs: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Group {
    name: String,
    /// The preferred one first.
    versions: Vec<GroupVersion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GroupVersion {
    group_version: String,
}

/// Asks only about the groups that it is asked about, and each once.
pub struct Catalogue<'a> {
    api: Api<'a>,
    groups: Option<Vec<Group>>,
    resources: BTreeMap<String, Vec<Resource>>,
}

impl<'a> Catalogue<'a> {
    pub fn new(api: Api<'a>) -> Self {
        Self { api, groups: None, resources: BTreeMap::new() }
    }

    fn groups(&mut self) -> Result<&[Group], KubeError> {
        if self.groups.is_none() {
            self.groups = Some(self.api.get::<Discovery>("/apis")?.unwrap_or_default().groups);
        }
        Ok(self.groups.as_deref().unwrap_or_default())
    }

    /// What can be listed in the group, each in the version that the server prefers for it.
    pub fn of_group(&mut self, group: &str) -> Result<&[Resource], KubeError> {
        if !self.resources.contains_key(group) {
            let mut versions: Vec<_> = (self.groups()?.iter().filter(|it| it.name == group))
                .flat_map(|it| it.versions.iter().map(|version| version.group_version.clone()))
                .collect();
            versions.extend(group.is_empty().then(|| "v1".to_owned()));
            let mut all: Vec<Resource> = Vec::new();
            for api_version in versions {
                let served: Discovery = self.api.get(&root(&api_version))?.unwrap_or_default();
                for resource in served.resources {
                    if resource.verbs.iter().flatten().any(|verb| verb == "list")
                        && all.iter().all(|known| known.name != resource.name)
                    {
                        all.push(Resource::new(&api_version, &resource.name, &resource.kind));
                    }
                }
            }
            self.resources.insert(group.to_owned(), all);
        }
        Ok(self.resources.get(group).map(Vec::as_slice).unwrap_or_default())
    }

    /// Whether the resource can be listed. With no group given, in one of Kubernetes' own.
    pub fn serves(&mut self, group: Option<&str>, name: &str) -> Result<bool, KubeError> {
        let is_own = |name: &&str| !name.contains('.') || name.ends_with(".k8s.io");
        let groups: Vec<String> = if let Some(group) = group {
            vec![group.to_owned()]
        } else {
            let all = self.groups()?.iter().map(|group| group.name.as_str());
            [""].into_iter().chain(all.filter(is_own)).map(str::to_owned).collect()
        };
        // A group that does not answer is an aggregated one, which keeps nothing in etcd.
        let has = |all: &[Resource]| all.iter().any(|resource| resource.name == name);
        Ok(groups.iter().any(|group| self.of_group(group).is_ok_and(has)))
    }

    /// With no group given, from the first that has the kind. Kubernetes' own come first.
    pub fn find(&mut self, kind: &str, group: Option<&str>) -> Result<Option<Resource>, KubeError> {
        let groups: Vec<String> = match group {
            Some(group) => vec![group.to_owned()],
            None => std::iter::once(String::new())
                .chain(self.groups()?.iter().map(|group| group.name.clone()))
                .collect(),
        };
        let mut failure = None;
        for group in groups {
            match self.of_group(&group).map(|all| all.iter().find(|it| it.kind == kind)) {
                Ok(Some(resource)) => return Ok(Some(resource.clone())),
                Ok(None) => {}
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(None), Err)
    }
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

impl Resource {
    pub fn new(api_version: &str, name: &str, kind: &str) -> Self {
        let [api_version, name, kind] = [api_version, name, kind].map(str::to_owned);
        Self { api_version, name, kind }
    }

    /// Holds one page at a time. Pages are read untyped, so that no error can quote a Secret.
    pub fn for_each(
        &self,
        api: Api<'_>,
        query: &str,
        visit: impl FnMut(Value) -> Result<(), KubeError>,
    ) -> Result<(), KubeError> {
        let path = format!("{}/{}?{query}", root(&self.api_version), self.name);
        match api.for_each(&path, visit) {
            Err(error) if error.refusal() == Some(Refusal::NotFound) => Ok(()),
            other => other,
        }
    }
}
