//! The playbooks and roles that refit ships. Each is a procedure, which runs whole or not at all.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::{Keywords, Task};

/// One use of a bundled playbook or role. All its tasks share it, included ones too.
#[derive(Debug)]
pub struct Bundled {
    pub name: String,
    pub is_playbook: bool,
    /// Whether one of the user's files imports it, rather than the command line naming it.
    pub is_imported: bool,
    /// How many of a task's tags were set outside it, as on its `import_playbook`. Those come first
    /// in the list, and select or skip it as a whole.
    pub outer_tags: usize,
}

impl Keywords {
    /// Notes that the playbook file or role folder `path` begins here, if refit ships it. `shipped`
    /// is the folder that holds the bundled `playbooks/` and `roles/`.
    pub(super) fn enter(&mut self, path: &Path, shipped: &Path) {
        if self.bundled.is_none() && is_shipped(path, shipped) {
            self.bundled = Some(Arc::new(Bundled {
                name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
                is_playbook: !path.is_dir(),
                is_imported: !self.included_from.is_empty(),
                outer_tags: self.tags.len(),
            }));
        }
    }
}

impl Task {
    /// Whether it is written in a file that refit ships. A hook is not, although it runs inside one.
    pub fn is_bundled(&self, shipped: &Path) -> bool {
        self.keywords.bundled.is_some() && is_shipped(self.position.path(), shipped)
    }
}

/// A copy that `refit init` wrote counts, edited or not. A name alone does not: Kubespray has a
/// `playbooks/upgrade_cluster.yml` too, but no `playbooks/stages`.
fn is_shipped(path: &Path, shipped: &Path) -> bool {
    path.ancestors().skip(2).take(3).any(|root| {
        path.strip_prefix(root).is_ok_and(|inside| shipped.join(inside).exists())
            && ["playbooks/stages", "playbooks/upgrade_cluster.yml"]
                .iter()
                .all(|sign| root.join(sign).exists())
    })
}

impl fmt::Display for Bundled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_playbook { "playbook" } else { "role" };
        write!(f, "the bundled {kind} {}", self.name)
    }
}
