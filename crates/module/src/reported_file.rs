//! What a result says about the file that its task manages.
//!
//! Ansible's file modules, native or Python, share these return values. The journal stores results,
//! so this is how a resumed run learns whether a `rescue` has replaced or removed a file.

use refit_value::Value;

#[derive(Clone, Copy, Default)]
pub struct ReportedFile<'a> {
    pub path: Option<&'a str>,
    /// The task brings something into a state. One that only looks, like `stat`, does not.
    pub is_managed: bool,
    /// The task writes the whole content, rather than editing a part.
    pub is_written_whole: bool,
    pub is_removed: bool,
}

impl<'a> ReportedFile<'a> {
    pub fn of(result: &'a Value) -> Self {
        let text = |key: &str| result.get(key)?.as_str();
        Self {
            path: text("dest").or_else(|| text("path")),
            is_managed: text("dest").is_some() || text("state").is_some(),
            is_written_whole: text("checksum").is_some(),
            is_removed: text("state") == Some("absent"),
        }
    }
}
