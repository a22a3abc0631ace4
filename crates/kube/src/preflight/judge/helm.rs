//! Helm's release records. A removed version in one fails every later `helm upgrade`.
//!
//! A record holds the release's values and Secrets. Only kinds and names leave this file: no
//! parser's error does, since that may quote what it read.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::GzDecoder;
use refit_value::source::Source;
use serde::Deserialize;

use super::{Judge, Proof, removed_api};
use crate::preflight::object::{Object, Tree};
use crate::preflight::saved::{documents, objects_in};
use crate::preflight::{Finding, checks};

const GZIP: [u8; 3] = [0x1f, 0x8b, 0x08];
const LARGEST_RECORD: u64 = 64 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Release {
    name: String,
    namespace: String,
    info: Info,
    manifest: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Info {
    status: String,
}

impl Judge<'_> {
    pub(super) fn helm_record(&self, object: &Object<'_>) -> Vec<Finding> {
        let label = |name| object.tree.text_below(&["metadata", "labels", name]);
        let is_record = match object.kind.as_str() {
            "Secret" => object.tree.text_below(&["type"]).as_deref() == Some("helm.sh/release.v1"),
            "ConfigMap" => label("owner").as_deref() == Some("helm"),
            _ => false,
        };
        if !is_record || label("status").is_some_and(|status| status != "deployed") {
            return Vec::new();
        }
        let unread = |reason: &str| {
            checks::NOT_CHECKED
                .warning("a Helm record cannot be read")
                .about(object.title(), reason)
        };
        let findings = match decode(object) {
            None => vec![unread("`release` is not a release as Helm 3 writes it")],
            Some(release) if !matches!(&*release.info.status, "" | "deployed") => Vec::new(),
            Some(release) => {
                let (mut findings, is_whole) = self.apis_in(&release, object);
                findings.extend((!is_whole).then(|| unread("its manifest is not valid YAML")));
                findings
            }
        };
        findings.into_iter().map(|finding| finding.at(object.position())).collect()
    }

    /// Also tells whether all of the manifest could be read.
    fn apis_in(&self, release: &Release, record: &Object<'_>) -> (Vec<Finding>, bool) {
        let namespace = match release.namespace.as_str() {
            "" => record.namespace(),
            namespace => namespace.into(),
        };
        let title = format!("HelmRelease {namespace}/{}", release.name);
        let source = Source::new("", release.manifest.as_str());
        let (mut findings, mut is_whole) = (Vec::new(), true);
        for document in documents(&source) {
            let Ok(document) = document else {
                is_whole = false;
                continue;
            };
            for object in objects_in(&document).into_iter().flatten() {
                let Some((weighed, test)) = self.api_rule(&object.api_version, &object.kind) else {
                    continue;
                };
                let mut finding = removed_api(weighed, test, &object.kind, Proof::Firm);
                finding.fix += ", and upgrade the release while the old version is served; \
                                later, repair its record with `helm mapkubeapis`";
                let evidence = format!("its record {} holds {}", record.name(), object.title());
                findings.push(finding.about(&title, evidence));
            }
        }
        (findings, is_whole)
    }
}

fn decode(record: &Object<'_>) -> Option<Release> {
    let unwrap = |encoded: &[u8]| {
        let mut encoded = encoded.to_vec();
        encoded.retain(|byte| !byte.is_ascii_whitespace());
        BASE64_STANDARD.decode(encoded).ok()
    };
    let field = |section| record.tree.text_below(&[section, "release"]);
    let packed = match field("data") {
        Some(data) if record.kind == "Secret" => unwrap(&unwrap(data.as_bytes())?)?,
        data => unwrap(data.or_else(|| field("stringData"))?.as_bytes())?,
    };
    if !packed.starts_with(&GZIP) {
        return serde_json::from_slice(&packed).ok();
    }
    let mut json = Vec::new();
    GzDecoder::new(packed.as_slice()).take(LARGEST_RECORD).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}
