use std::path::{Path, PathBuf};
use std::sync::Arc;

use refit_config::schedule::{Deadline, Window};
use refit_playbook::TagFilter;
use refit_value::{Map, map};

use crate::slice::Slice;

/// What the command line says about a run, beyond the settings of `ansible.cfg` that it overrides.
#[derive(Default)]
pub struct Settings {
    pub extra_vars: Arc<Map>,
    pub tags: TagFilter,
    pub limit: Option<String>,
    pub slice: Option<Slice>,
    pub window: Option<Window>,
    pub deadline: Option<Deadline>,
    pub check: bool,
    pub start_at_task: Option<String>,
    /// Ask before each task.
    pub step: bool,
    pub flush_cache: bool,
    /// The folders of the playbooks that the command line names. The inventory may use their plugins.
    pub playbook_folders: Vec<PathBuf>,
    pub connection_password: Option<String>,
    /// The folder that holds the bundled `playbooks/` and `roles/`.
    pub bundled: PathBuf,
}

impl Settings {
    pub fn is_bundled(&self, path: &Path) -> bool {
        path.starts_with(&self.bundled)
    }

    /// By the names that Ansible's plugins know.
    pub(super) fn as_flags(&self) -> Map {
        let tags = &self.tags;
        map! {
            "check" => self.check,
            "subset" => self.limit.clone(),
            "tags" => if tags.only.is_empty() { vec!["all".into()] } else { tags.only.clone() },
            "skip_tags" => tags.skip.clone(),
            "start_at_task" => self.start_at_task.clone(),
            "step" => self.step,
            "flush_cache" => self.flush_cache,
        }
    }
}
