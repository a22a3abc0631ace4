//! What must hold for any bytes, one function for each thing that refit parses itself.
//!
//! The fuzz targets call these, and so do the property tests in `tests/integration/input`.

mod inventory;
mod journal;
mod key_value;
mod masker;
mod vault;
mod wire;
mod yaml;

pub use inventory::{ini, pattern};
pub use journal::journal;
pub use key_value::key_value;
pub use masker::masker;
use refit_value::source::Diagnostic;
pub use vault::vault;
pub use wire::wire;
pub use yaml::yaml;

/// A refusal can be printed, and the line that it names is in the text or just after it.
fn assert_points_into(refusal: &Diagnostic, text: &str) {
    const LINE_BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
    let shown = format!("{refusal:#}");
    let line = refusal.position.as_ref().map_or(1, |position| position.line);
    assert!((1..=text.matches(LINE_BREAKS).count() + 2).contains(&line), "{shown}");
}

/// The text as Windows saves it, unless it has carriage returns already.
fn with_crlf(text: &str) -> Option<String> {
    (!text.contains('\r')).then(|| text.replace('\n', "\r\n"))
}
