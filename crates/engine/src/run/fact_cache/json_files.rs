//! Ansible's `jsonfile` cache.
//!
//! ansible-core 2.18 keeps a host's facts as plain JSON. From 2.19 on it uses another file name, and
//! wraps them. refit writes both files and reads the newer, so it shares the cache with either.
//! Each version clears only its own file, so one of refit's that has lost its twin counts as cleared.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use refit_config::{AtomicFile, Config};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value, map};

const WRAPPED: &str = "s1_";
const PAYLOAD: &str = "__payload__";
/// With such keys, Ansible's JSON says what type a value has, or that it is a template.
const MARK: &str = "__ansible_";
/// Ends the files that refit writes as a pair. JSON allows it, and Ansible never writes it.
const TWINNED: &str = "\n\t\n";

pub struct JsonFiles {
    folder: PathBuf,
    prefix: String,
    /// Absent when entries never expire.
    lifetime: Option<Duration>,
}

impl JsonFiles {
    pub fn new(config: &Config) -> Result<Self, Diagnostic> {
        Ok(Self {
            folder: config.fact_caching_connection.clone().ok_or_else(|| {
                Diagnostic::invalid("the jsonfile fact cache needs `fact_caching_connection`")
            })?,
            prefix: config.fact_caching_prefix.clone().unwrap_or_default(),
            lifetime: Some(Duration::from_secs(config.fact_caching_timeout))
                .filter(|it| !it.is_zero()),
        })
    }

    /// The plain file, and the wrapped one.
    fn paths(&self, host: &str) -> [PathBuf; 2] {
        let host = host.replace('/', "%2F");
        ["", WRAPPED].map(|form| self.folder.join(format!("{}{form}{host}", self.prefix)))
    }

    /// An expired or unreadable entry counts as missing, so the facts are gathered again.
    pub fn read(&self, host: &str) -> Option<Map> {
        let dated = |(path, is_wrapped): (PathBuf, bool)| {
            Some((path.metadata().ok()?.modified().ok()?, is_wrapped, path))
        };
        let mut files: Vec<_> =
            self.paths(host).into_iter().zip([false, true]).filter_map(dated).collect();
        files.sort();
        let is_alone = files.len() == 1;
        for (written, is_wrapped, path) in files.into_iter().rev() {
            if self.lifetime.is_some_and(|limit| written.elapsed().is_ok_and(|age| age > limit)) {
                break;
            }
            let text = fs::read_to_string(path).ok()?;
            if is_alone && text.ends_with(TWINNED) {
                break;
            }
            let content = Value::from_json(&text).ok()?;
            let facts = match (content.get(PAYLOAD).and_then(Value::as_str), is_wrapped) {
                (Some(payload), true) => without_marks(&Value::from_json(payload).ok()?),
                (None, false) => without_marks(&content),
                // The wrapped file of `db` and the plain file of `s1_db` have the same name.
                _ => continue,
            };
            return facts.as_map().cloned();
        }
        None
    }

    pub fn add(&self, host: &str, new: &Map) -> io::Result<()> {
        let mut facts = self.read(host).unwrap_or_default();
        facts.update(new);
        // A node must not be able to hand Ansible a template.
        let facts = without_marks(&facts.into());
        let wrapped = map! { PAYLOAD => serde_json::to_string(&facts)? };
        let contents = [serde_json::to_string_pretty(&facts)?, serde_json::to_string(&wrapped)?];
        fs::create_dir_all(&self.folder)?;
        self.paths(host).iter().zip(contents).try_for_each(|(path, content)| {
            AtomicFile::with_content(path, 0o600, (content + TWINNED).as_bytes())?.commit_unsynced()
        })
    }

    pub fn clear(&self, host: &str) -> io::Result<()> {
        self.paths(host).iter().filter(|path| path.exists()).try_for_each(fs::remove_file)
    }
}

/// A marked value becomes what it holds.
fn without_marks(value: &Value) -> Value {
    let typed = || {
        value.get("__ansible_type")?;
        value.get("value").or(value.get("iso8601"))
    };
    match (value, value.get("__ansible_unsafe").or_else(typed)) {
        (_, Some(held)) => without_marks(held),
        (Value::List(items), _) => items.iter().map(without_marks).collect(),
        (Value::Map(map), _) => {
            let is_mark = |key: &Value| key.as_str().is_some_and(|key| key.starts_with(MARK));
            let entries = map.iter().filter(|(key, _)| !is_mark(key));
            entries.map(|(key, item)| (key, without_marks(item))).collect::<Map>().into()
        }
        (plain, _) => plain.clone(),
    }
}
