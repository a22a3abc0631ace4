//! Facts that outlive a run: Ansible's `jsonfile` cache.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use refit_config::{AtomicFile, Config};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

pub struct FactCache {
    /// Absent when facts are kept in memory only.
    folder: Option<PathBuf>,
    prefix: String,
    /// Absent when entries never expire.
    lifetime: Option<Duration>,
    /// With `--flush-cache`, entries from before this moment are ignored.
    flushed_at: Option<std::time::SystemTime>,
}

impl FactCache {
    pub fn new(config: &Config, flush: bool) -> Result<Self, Diagnostic> {
        let folder = match config.fact_caching.trim_start_matches("ansible.builtin.") {
            "memory" => None,
            "jsonfile" => Some(config.fact_caching_connection.clone().ok_or_else(|| {
                Diagnostic::invalid("the jsonfile fact cache needs `fact_caching_connection`")
            })?),
            other => {
                let message = format!("refit does not have the fact cache `{other}`");
                return Err(
                    Diagnostic::unsupported(message).help("the caches are memory and jsonfile")
                );
            }
        };
        Ok(Self {
            folder,
            prefix: config.fact_caching_prefix.clone().unwrap_or_default(),
            lifetime: Some(Duration::from_secs(config.fact_caching_timeout))
                .filter(|it| !it.is_zero()),
            flushed_at: flush.then(std::time::SystemTime::now),
        })
    }

    fn path(&self, host: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{}{}", self.prefix, host.replace('/', "%2F"))))
    }

    /// An expired or unreadable entry counts as missing, so the facts are gathered again.
    pub fn read(&self, host: &str) -> Option<Map> {
        let path = self.path(host)?;
        let written = path.metadata().ok()?.modified().ok()?;
        let expired =
            self.lifetime.is_some_and(|lifetime| written.elapsed().is_ok_and(|age| age > lifetime));
        if expired || self.flushed_at.is_some_and(|flushed| written < flushed) {
            return None;
        }
        Value::from_json(&fs::read_to_string(path).ok()?).ok()?.as_map().cloned()
    }

    pub fn add(&self, host: &str, new: &Map) -> io::Result<()> {
        let (Some(folder), Some(path)) = (&self.folder, self.path(host)) else { return Ok(()) };
        let mut facts = self.read(host).unwrap_or_default();
        facts.update(new);
        fs::create_dir_all(folder)?;
        AtomicFile::with_content(&path, 0o600, &serde_json::to_vec_pretty(&facts)?)?
            .commit_unsynced()
    }

    pub fn clear(&self, host: &str) -> io::Result<()> {
        self.path(host).filter(|path| path.exists()).map_or(Ok(()), fs::remove_file)
    }
}
