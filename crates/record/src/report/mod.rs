//! A run as one self-contained HTML page.
//!
//! The page is a fixed script and its data. The script only ever sets text, so nothing that a host
//! printed can become markup, and it draws only what is in view, so a large run stays usable.

mod data;
mod excerpt;
mod merge;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::history::{HistoryError, PastRun};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub struct Page {
    pub html: String,
    /// Why the runs do not add up to a whole one.
    pub gap: Option<String>,
}

pub fn merged(runs: &[PastRun]) -> Result<Page, HistoryError> {
    let parts = runs.iter().map(|run| data::Report::read(run, runs.len()));
    let report = data::Report::merge(parts.collect::<Result<_, _>>()?);
    let data =
        serde_json::to_string(&report).map_err(|error| HistoryError::Output(error.into()))?;
    // The data goes in last, so that nothing in it is taken for a placeholder.
    let html = PAGE
        .replace("@SCRIPT_HASH@", &BASE64_STANDARD.encode(Sha256::digest(SCRIPT)))
        .replace("@STYLE@", STYLE)
        .replace("@SCRIPT@", SCRIPT)
        .replace("@DATA@", &data.replace('<', "\\u003c"));
    Ok(Page { html, gap: report.and_then(|report| report.gap) })
}
