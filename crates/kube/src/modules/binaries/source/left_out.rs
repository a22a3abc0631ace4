//! Keeps a package manager from a Kubernetes repository that it cannot use.

use refit_module::{Context, Failure, Scratch};

use super::manager::Manager;
use super::repository::SourceFile;
use super::view;

pub struct LeftOut {
    /// They follow the program's name.
    pub options: Vec<String>,
    /// Holds the node's other sources.
    _folder: Scratch,
}

impl LeftOut {
    /// Nothing, unless the `complaint` of this program names a Kubernetes repository.
    pub fn after(
        cx: &Context<'_>,
        program: &str,
        complaint: &str,
    ) -> Result<Option<Self>, Failure> {
        let managers = [Manager::Apt, Manager::Dnf, Manager::Zypper];
        let Some(manager) = managers.into_iter().find(|it| it.program() == program) else {
            return Ok(None);
        };
        let host = cx.host()?;
        let (mut files, mut left_out) = (SourceFile::read_all(&*host, manager)?, Vec::new());
        for file in &mut files {
            for (entry, minor) in file.kubernetes_entries() {
                let is_named = |id| complaint.contains(&format!("'{id}'"));
                if complaint.contains(&minor) || section(&entry).is_some_and(is_named) {
                    file.text = file.text.replace(&entry, "");
                    left_out.push(entry);
                }
            }
        }
        if left_out.is_empty() {
            return Ok(None);
        }
        let folder = Scratch::new(cx, None, true)?;
        view::write_sources(&*host, &folder.path, &files)?;
        let options = match manager {
            Manager::Apt => vec![
                "-oDir::Etc::SourceList=/dev/null".to_owned(),
                format!("-oDir::Etc::SourceParts={}", folder.path),
                "-oAPT::Get::List-Cleanup=0".to_owned(),
            ],
            Manager::Dnf => (left_out.iter().filter_map(|entry| section(entry)))
                .map(|id| format!("--disablerepo={id}"))
                .collect(),
            Manager::Zypper => vec![format!("--reposd-dir={}", folder.path)],
        };
        Ok(Some(Self { options, _folder: folder }))
    }
}

/// The id of an entry of a `.repo` file.
fn section(entry: &str) -> Option<&str> {
    Some(entry.strip_prefix('[')?.split_once(']')?.0)
}
