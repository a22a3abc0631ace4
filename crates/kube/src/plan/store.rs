//! Secrets and ConfigMaps, from the user's files or from the cluster.

use std::collections::BTreeMap;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use refit_event::Sink;
use refit_value::source::Position;
use serde::Deserialize;

use crate::objects::Labels;
use crate::{Api, KubeError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreKind {
    Secret,
    ConfigMap,
}

/// A Plan's mention of a store.
#[derive(Clone)]
pub struct Source {
    pub kind: StoreKind,
    pub name: String,
    pub is_optional: bool,
    pub position: Position,
}

#[derive(Clone)]
pub struct Store {
    pub kind: StoreKind,
    pub name: String,
    pub namespace: Option<String>,
    pub r#type: String,
    pub immutable: Option<bool>,
    pub data: BTreeMap<String, Vec<u8>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    r#type: String,
    immutable: Option<bool>,
    data: Labels,
}

impl Store {
    pub fn fetch(
        api: Api<'_>,
        namespace: &str,
        source: &Source,
    ) -> Result<Option<Self>, KubeError> {
        let Source { kind, name, .. } = source;
        let collection = match kind {
            StoreKind::Secret => "secrets",
            StoreKind::ConfigMap => "configmaps",
        };
        let path = format!("/api/v1/namespaces/{namespace}/{collection}/{name}");
        let Some(Stored { r#type, immutable, data }) = api.get(&path)? else { return Ok(None) };
        let decode = |(key, text): (String, String)| match kind {
            StoreKind::ConfigMap => Ok((key, text.into_bytes())),
            StoreKind::Secret => (BASE64_STANDARD.decode(text).map(|bytes| (key, bytes)))
                .map_err(|_| KubeError::unreadable(&path, "a value is not base64")),
        };
        let data = data.into_iter().map(decode).collect::<Result<_, _>>()?;
        let namespace = Some(namespace.to_owned());
        Ok(Some(Self { kind: *kind, name: name.clone(), namespace, r#type, immutable, data }))
    }

    pub fn is(&self, source: &Source) -> bool {
        self.kind == source.kind && self.name == source.name
    }

    /// A file that names no namespace goes wherever the Plan goes.
    pub fn is_in(&self, namespace: Option<&str>) -> bool {
        self.namespace.as_deref().zip(namespace).is_none_or(|(own, other)| own == other)
    }

    pub fn mask(&self, sink: &dyn Sink) {
        if self.kind == StoreKind::Secret {
            (self.data.values())
                .for_each(|value| sink.learn_secret(String::from_utf8_lossy(value).trim()));
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.kind, self.name)
    }
}
