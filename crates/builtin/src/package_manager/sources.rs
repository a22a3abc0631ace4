//! The files that list a node's repositories: apt's `.list` and `.sources`, and `.repo`.

use std::sync::LazyLock;

use refit_host::{Attributes, Host, HostError};
use regex::{NoExpand, Regex};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed")
}

static URL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^[ \t]*(?:deb\s+(?:\[[^\]]*\]\s*)?|URIs:\s*|baseurl\s*=\s*)(\S+)")
});
static DISABLED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?mi)^enabled\s*[:=]\s*(no|0|false)"));
/// An option of a line, or a field with its further lines.
static SIGNED_BY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"signed-by=([^\s\]]+)|(?mi)^Signed-By:(.*(?:\n[ \t].*)*)"));
static LINE_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[ \t]*deb\s+(\[)?"));

#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: String,
    pub text: String,
}

impl SourceFile {
    /// Put together, they are the whole file again.
    pub fn entries(&self) -> Vec<SourceEntry> {
        let mut entries: Vec<SourceEntry> = Vec::new();
        for line in self.text.split_inclusive('\n') {
            let begins = match self.extension() {
                "list" => true,
                "sources" => line.trim().is_empty(),
                _ => line.starts_with('['),
            };
            match entries.last_mut() {
                Some(entry) if !begins => entry.text.push_str(line),
                _ => entries.push(SourceEntry { text: line.to_owned() }),
            }
        }
        entries
    }

    pub(super) fn without(&self, unwanted: &[SourceEntry]) -> Self {
        let kept = self.entries().into_iter().filter(|entry| !unwanted.contains(entry));
        Self { path: self.path.clone(), text: kept.map(|entry| entry.text).collect() }
    }

    pub(super) fn extension(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }
}

/// A line of a `.list`, a paragraph of a `.sources` or a section of a `.repo`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceEntry {
    pub text: String,
}

impl SourceEntry {
    pub fn is_enabled(&self) -> bool {
        !DISABLED.is_match(&self.text)
    }

    pub fn url(&self) -> Option<&str> {
        Some(URL.captures(&self.text)?.get(1)?.as_str())
    }

    pub fn set_url(&mut self, url: &str) {
        if let Some(range) = URL.captures(&self.text).and_then(|it| Some(it.get(1)?.range())) {
            self.text.replace_range(range, url);
        }
    }

    /// The heading of a section.
    pub(super) fn id(&self) -> Option<&str> {
        Some(self.text.strip_prefix('[')?.split_once(']')?.0)
    }

    /// What apt's entry says of its keys: files, fingerprints or the keys themselves.
    pub(super) fn key(&self) -> Option<&str> {
        let found = SIGNED_BY.captures(&self.text)?;
        Some(found.get(1).or(found.get(2))?.as_str().trim())
    }
}

/// An entry, and the whole file that holds it.
pub struct Repository {
    pub entry: SourceEntry,
    pub file: SourceFile,
}

impl Repository {
    /// For apt: with this key file in place of the entry's own keys.
    pub fn signed_by(&self, key: &str) -> Self {
        let text = &self.entry.text;
        let line = LINE_START.captures(text);
        let setting = format!("{}{key}", if line.is_some() { "signed-by=" } else { "Signed-By: " });
        self.with_entry(if self.entry.key().is_some() {
            SIGNED_BY.replace(text, NoExpand(&setting)).into_owned()
        } else if let Some(start) = line {
            let end = if start.get(1).is_some() { "" } else { "]" };
            format!("deb [{setting}{end} {}", &text[start[0].len()..])
        } else {
            format!("{}\n{setting}\n", text.trim_end())
        })
    }

    pub(super) fn with_entry(&self, entry: String) -> Self {
        let (path, text) =
            (self.file.path.clone(), self.file.text.replace(&self.entry.text, &entry));
        Self { entry: SourceEntry { text: entry }, file: SourceFile { path, text } }
    }
}

/// A repository that the node has no entry for. For apt it is a flat one.
pub struct NewRepository<'a> {
    /// Also the name of its file.
    pub id: &'a str,
    pub title: &'a str,
    pub url: &'a str,
    /// A file on the node.
    pub key: Option<&'a str>,
    /// Packages that dnf's upgrades must leave alone.
    pub excluded: &'a [&'a str],
}

impl NewRepository<'_> {
    pub(super) fn repo_file(&self, folder: &str) -> SourceFile {
        let Self { id, title, url, key, excluded } = *self;
        let published = format!("{}/repodata/repomd.xml.key", url.trim_end_matches('/'));
        let key = key.map_or(published, |key| format!("file://{key}"));
        let text = format!(
            "[{id}]\nname={title}\nbaseurl={url}\nenabled=1\ngpgcheck=1\ngpgkey={key}\nexclude={}\n",
            excluded.join(" ")
        );
        SourceFile { path: format!("{folder}/{id}.repo"), text }
    }
}

pub fn read_all(host: &dyn Host, patterns: &[&str]) -> Result<Vec<SourceFile>, HostError> {
    let mut files = Vec::new();
    for pattern in patterns {
        for path in host.glob(pattern)? {
            let text = String::from_utf8_lossy(&host.read(&path)?).into_owned();
            files.push(SourceFile { path, text });
        }
    }
    Ok(files)
}

pub fn write_all<'a>(
    host: &dyn Host,
    folder: &str,
    files: impl IntoIterator<Item = &'a SourceFile>,
) -> Result<(), HostError> {
    for (index, file) in files.into_iter().enumerate() {
        host.write(&format!("{folder}/{index:03}.{}", file.extension()), &*file.text, private())?;
    }
    Ok(())
}

/// A source may hold a password.
pub fn private() -> Attributes {
    Attributes::with_mode(0o600)
}
