//! A run as one self-contained HTML page.
//!
//! The page is a fixed script and its data. The script only ever sets text, so nothing that a host
//! printed can become markup, and it draws only what is in view, so a large run stays usable.

mod data;
mod excerpt;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::history::{HistoryError, PastRun};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub fn html(run: &PastRun) -> Result<String, HistoryError> {
    let data = serde_json::to_string(&data::Report::read(run)?)
        .map_err(|error| HistoryError::Output(error.into()))?;
    // The data goes in last, so that nothing in it is taken for a placeholder.
    Ok(PAGE
        .replace("@SCRIPT_HASH@", &BASE64_STANDARD.encode(Sha256::digest(SCRIPT)))
        .replace("@STYLE@", STYLE)
        .replace("@SCRIPT@", SCRIPT)
        .replace("@DATA@", &data.replace('<', "\\u003c")))
}
