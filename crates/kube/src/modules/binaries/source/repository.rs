//! Finds the Kubernetes entry among a node's package sources, and points it at another minor.

use std::sync::LazyLock;

use refit_builtin::package_manager::{PackageError, Repository, SourceEntry, SourceFile};
use regex::{NoExpand, Regex};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed")
}

static MINOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"/v1\.\d+\b"));
static KUBERNETES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)kube|k8s|core(:|%3A)?/stable"));
/// CRI-O's repository is on the same host, with minors of its own.
static CRI_O: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)cri-?o\b"));

fn is_kubernetes(file: &SourceFile, url: &str) -> bool {
    let name = file.path.rsplit('/').next().unwrap_or_default();
    (KUBERNETES.is_match(url) || KUBERNETES.is_match(name)) && !CRI_O.is_match(url)
}

/// The entries that an error complains of, among those that are surely Kubernetes' because their
/// URL has a minor.
pub fn blamed_entries(files: &[SourceFile], error: &PackageError) -> Vec<SourceEntry> {
    let mut blamed = Vec::new();
    for file in files {
        blamed.extend(file.entries().into_iter().filter(|entry| {
            let url = entry.url().filter(|url| is_kubernetes(file, url));
            url.and_then(|url| MINOR.find(url)).is_some_and(|it| error.blames(entry, it.as_str()))
        }));
    }
    blamed
}

/// The Kubernetes entry, pointed at one minor. `url` replaces the entry's own. Nothing, if no
/// entry fits.
pub fn switch(files: &[SourceFile], series: &str, url: Option<&str>) -> Option<Repository> {
    let minor = format!("/v{series}");
    let mut candidates = Vec::new();
    for file in files {
        for (index, entry) in file.entries().iter().enumerate() {
            let Some(found) = entry.url().filter(|_| entry.is_enabled()) else { continue };
            let is_ours = is_kubernetes(file, found);
            let rank = match MINOR.find(found) {
                _ if url == Some(found) => 0,
                Some(own) if is_ours && own.as_str() == minor => 1,
                Some(_) if is_ours => 2,
                // One repository for all releases. Its suites may not be those of another URL.
                None if is_ours && url.is_none() => 3,
                _ => continue,
            };
            candidates.push((rank, file, index));
        }
    }
    let (_, file, index) = candidates.into_iter().min_by_key(|(rank, ..)| *rank)?;
    let mut entries = file.entries();
    let entry = entries.get_mut(index)?;
    if let Some(url) = url {
        entry.set_url(url);
    }
    entry.text = MINOR.replace_all(&entry.text, NoExpand(&minor)).into_owned();
    let entry = entry.clone();
    let text = entries.into_iter().map(|entry| entry.text).collect();
    Some(Repository { entry, file: SourceFile { path: file.path.clone(), text } })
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
