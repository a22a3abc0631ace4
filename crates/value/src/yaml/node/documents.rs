//! Streams of documents that are data, such as Kubernetes manifests, with their positions.

use std::sync::Arc;

use super::Node;
use crate::Value;
use crate::source::{Diagnostic, Source};
use crate::yaml::compose::Composer;
use crate::yaml::json::Json;

impl Node {
    /// Reads YAML documents, or JSON values one after another. An error is the last entry.
    pub fn documents(source: &Arc<Source>) -> Vec<Result<Self, Diagnostic>> {
        Self::read_documents(source, false)
    }

    /// Like [`Self::documents`], and takes a value with an unknown tag as if it had none.
    pub fn untagged_documents(source: &Arc<Source>) -> Vec<Result<Self, Diagnostic>> {
        Self::read_documents(source, true)
    }

    fn read_documents(source: &Arc<Source>, ignores_tags: bool) -> Vec<Result<Self, Diagnostic>> {
        let text = source.text();
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
        if text.trim_start().starts_with(['{', '[']) && values.all(|value| value.is_ok()) {
            let mut json = Json::new(source);
            return std::iter::from_fn(|| json.node()).map(Ok).collect();
        }
        let mut warnings = Vec::new();
        let mut composer = Composer::for_data(source, &mut warnings);
        composer.ignores_tags = ignores_tags;
        let mut documents = Vec::new();
        while let Some(document) = composer.next_document().transpose() {
            let is_last = document.is_err();
            documents.push(document);
            if is_last {
                break;
            }
        }
        documents
    }
}
