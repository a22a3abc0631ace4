//! One version of a package, as a manager's table or the name of a downloaded file gives it.

use refit_host::{FileKind, Host, Inspect};

pub struct Package {
    pub name: String,
    /// With its epoch and revision, such as `1:1.33.4-1.1`.
    pub version: String,
    /// Where it was downloaded to.
    pub file: Option<String>,
}

impl Package {
    /// The files of these packages below a folder. A folder that is not there holds none.
    pub fn downloaded(host: &dyn Host, folder: &str, names: &[&str]) -> Vec<Self> {
        (host.list(folder, 6, Inspect::default()).unwrap_or_default().into_iter())
            .filter(|it| it.metadata.kind == FileKind::File && !it.path.contains("partial/"))
            .filter_map(|it| Self::in_file(&format!("{folder}/{}", it.path), names))
            .collect()
    }

    /// From `name_1.33.4-1.1_amd64.deb` or `name-1.33.4-150500.1.1.x86_64.rpm`.
    fn in_file(path: &str, names: &[&str]) -> Option<Self> {
        let stem = match path.rsplit('/').next()?.rsplit_once('.')? {
            (stem, "deb") => stem.rsplit_once('_')?.0,
            (stem, "rpm") => stem,
            _ => return None,
        };
        names.iter().find_map(|&name| {
            // apt escapes the colon of an epoch.
            let version = stem.strip_prefix(name)?.strip_prefix(['_', '-'])?.replace("%3a", ":");
            Some(Self { name: name.into(), version, file: Some(path.into()) })
        })
    }

    /// In the tables of all the managers, the version is the first word with a digit after the name.
    pub(super) fn in_row(row: &str, names: &[&str]) -> Option<Self> {
        let mut words = row.split([' ', '\t', '|']);
        let name = words.find(|word| names.contains(word))?.into();
        let version = words.find(|word| word.contains(|c: char| c.is_ascii_digit()))?.into();
        Some(Self { name, version, file: None })
    }
}

#[cfg(test)]
mod tests {
    use super::Package;

    #[test]
    fn reads_the_three_managers() {
        let version = |package: Option<Package>| package.unwrap().version;
        let row = |row| version(Package::in_row(row, &["kubeadm"]));
        assert_eq!(row("   kubeadm | 1.33.4-1.10 | https://r.example/v1.33/deb"), "1.33.4-1.10");
        assert_eq!(row("kubeadm|1.33.4-150500.1.1"), "1.33.4-150500.1.1");
        assert_eq!(row("v | kubeadm | package | 1.33.4-150500.1.1 | x86_64"), "1.33.4-150500.1.1");
        let file = |path| version(Package::in_file(path, &["kubeadm"]));
        assert_eq!(file("/a/kubeadm_1%3a1.33.4-1.1_amd64.deb"), "1:1.33.4-1.1");
        assert_eq!(file("/a/kubeadm-1.33.4-1.x86_64.rpm"), "1.33.4-1.x86_64");
    }
}
