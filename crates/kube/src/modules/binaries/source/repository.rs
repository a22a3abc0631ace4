//! Finds the Kubernetes entry among a node's package sources, and points it at another minor.

use std::sync::LazyLock;

use refit_host::{Host, HostError};
use regex::{NoExpand, Regex};

use super::manager::Manager;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed")
}

static MINOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"/v1\.\d+\b"));
static URL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^[ \t]*(?:deb\s+(?:\[[^\]]*\]\s*)?|URIs:\s*|baseurl\s*=\s*)(\S+)")
});
static DISABLED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?mi)^enabled\s*[:=]\s*(no|0|false)"));
static KUBERNETES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)kube|k8s|core(:|%3A)?/stable"));
/// CRI-O's repository is on the same host, with minors of its own.
static CRI_O: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)cri-?o\b"));

/// An option of a line, or a field with its further lines.
static SIGNED_BY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"signed-by=([^\s\]]+)|(?mi)^Signed-By:(.*(?:\n[ \t].*)*)"));
static LINE_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[ \t]*deb\s+(\[)?"));

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub path: String,
    pub text: String,
}

impl SourceFile {
    pub fn read_all(host: &dyn Host, manager: Manager) -> Result<Vec<Self>, HostError> {
        let mut files = Vec::new();
        for pattern in manager.source_patterns() {
            for path in host.glob(pattern)? {
                let text = String::from_utf8_lossy(&host.read(&path)?).into_owned();
                files.push(Self { path, text });
            }
        }
        Ok(files)
    }

    /// The entries that are surely Kubernetes', since their URL has a minor, each with that `/v1.NN`.
    pub fn kubernetes_entries(&self) -> Vec<(String, String)> {
        let with_minor = |entry: String| {
            let url = url_in(&entry).filter(|url| self.is_ours(url))?;
            let minor = MINOR.find(url)?.as_str().to_owned();
            Some((entry, minor))
        };
        self.entries().into_iter().filter_map(with_minor).collect()
    }

    fn is_ours(&self, url: &str) -> bool {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        (KUBERNETES.is_match(url) || KUBERNETES.is_match(name)) && !CRI_O.is_match(url)
    }

    pub fn extension(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    /// A line of a `.list`, a paragraph of a `.sources` or a section of a `.repo`.
    fn entries(&self) -> Vec<String> {
        let mut entries: Vec<String> = Vec::new();
        for line in self.text.split_inclusive('\n') {
            let begins = match self.extension() {
                "list" => true,
                "sources" => line.trim().is_empty(),
                _ => line.starts_with('['),
            };
            match entries.last_mut() {
                Some(entry) if !begins => entry.push_str(line),
                _ => entries.push(line.to_owned()),
            }
        }
        entries
    }
}

/// The Kubernetes entry, pointed at one minor.
#[derive(Debug, PartialEq, Eq)]
pub struct Switched {
    pub entry: String,
    /// The whole file that holds it, otherwise as it was.
    pub file: SourceFile,
}

impl Switched {
    pub fn url(&self) -> Option<&str> {
        url_in(&self.entry)
    }

    /// What apt's entry says of its keys: files, fingerprints or the keys themselves.
    pub fn key(&self) -> Option<&str> {
        let found = SIGNED_BY.captures(&self.entry)?;
        Some(found.get(1).or(found.get(2))?.as_str().trim())
    }

    /// apt's entry, with this key file in place of its own keys.
    pub fn signed_by(&self, key: &str) -> Self {
        let own = LINE_START.captures(&self.entry);
        let setting = format!("{}{key}", if own.is_some() { "signed-by=" } else { "Signed-By: " });
        let entry = if self.key().is_some() {
            SIGNED_BY.replace(&self.entry, NoExpand(&setting)).into_owned()
        } else if let Some(start) = own {
            let end = if start.get(1).is_some() { "" } else { "]" };
            format!("deb [{setting}{end} {}", &self.entry[start[0].len()..])
        } else {
            format!("{}\n{setting}\n", self.entry.trim_end())
        };
        let text = self.file.text.replace(&self.entry, &entry);
        Self { entry, file: SourceFile { path: self.file.path.clone(), text } }
    }
}

fn url_in(entry: &str) -> Option<&str> {
    Some(URL.captures(entry)?.get(1)?.as_str())
}

/// `url` replaces the entry's own. Nothing, if no entry can be made to serve.
pub fn switch(files: &[SourceFile], series: &str, url: Option<&str>) -> Option<Switched> {
    let minor = format!("/v{series}");
    let mut candidates = Vec::new();
    for file in files {
        for (index, entry) in
            file.entries().iter().enumerate().filter(|(_, entry)| !DISABLED.is_match(entry))
        {
            let Some(found) = URL.captures(entry).and_then(|captures| captures.get(1)) else {
                continue;
            };
            let is_ours = file.is_ours(found.as_str());
            let rank = match MINOR.find(found.as_str()) {
                _ if url == Some(found.as_str()) => 0,
                Some(own) if is_ours && own.as_str() == minor => 1,
                Some(_) if is_ours => 2,
                // One repository for all releases. Its suites may not be those of another URL.
                None if is_ours && url.is_none() => 3,
                _ => continue,
            };
            candidates.push((rank, file, index, found.range()));
        }
    }
    let (_, file, index, range) = candidates.into_iter().min_by_key(|(rank, ..)| *rank)?;
    let mut entries = file.entries();
    let entry = entries.get_mut(index)?;
    if let Some(url) = url {
        entry.replace_range(range, url);
    }
    *entry = MINOR.replace_all(entry, NoExpand(&minor)).into_owned();
    let entry = entry.clone();
    Some(Switched { entry, file: SourceFile { path: file.path.clone(), text: entries.concat() } })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn switched(path: &str, text: &str, url: Option<&str>) -> Option<String> {
        let files = [SourceFile { path: path.into(), text: text.into() }];
        switch(&files, "1.33", url).map(|switched| switched.file.text)
    }

    #[test]
    fn changes_only_the_kubernetes_entry() {
        let list = "# deb https://r.example/core:/stable:/v1.30/deb/ /\n\
                    deb https://k8s.example/addons:/cri-o:/stable:/v1.31/deb/ /\n\
                    deb [arch=amd64 signed-by=/k.gpg] https://r.example/core:/stable:/v1.32/deb/ /\n";
        let sources = "Types: deb\nURIs: https://r.example/v1.31/deb/\nEnabled: no\n\n\
                       Types: deb\nURIs: https://r.example/v1.32/deb/\nSuites: /\n";
        let repo = "[other]\nbaseurl=https://k8s.example/cri-o/v1.31/rpm/\n\
                    [kubernetes]\nbaseurl=https://r.example/core:/stable:/v1.32/rpm/\n\
                    gpgkey=https://r.example/core:/stable:/v1.32/rpm/repodata/repomd.xml.key\nexclude=kubelet\n";
        for (path, text) in
            [("/a/sources.list", list), ("/a/kubernetes.sources", sources), ("/a/x.repo", repo)]
        {
            assert_eq!(switched(path, text, None), Some(text.replace("v1.32", "v1.33")), "{path}");
        }
    }

    #[test]
    fn leaves_a_node_that_has_both_minors_alone() {
        let text = "deb https://r.example/v1.32/deb/ /\ndeb https://r.example/v1.33/deb/ /\n";
        assert_eq!(switched("/k8s.list", text, None).unwrap(), text);
    }

    #[test]
    fn another_url_keeps_the_options() {
        let text = "deb [signed-by=/k.gpg] https://r.example/v1.32/deb/ /\n";
        let expected = "deb [signed-by=/k.gpg] https://m.example/1.33 /\n";
        assert_eq!(switched("/k8s.list", text, Some("https://m.example/1.33")).unwrap(), expected);
        assert_eq!(
            switched("/debian.list", "deb https://d.example/debian stable main\n", None),
            None
        );
    }
}
