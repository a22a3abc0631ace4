//! Ansible's magic variables, which describe the run itself. Each is computed only when it is read.

use refit_playbook::{Role, Task};
use refit_value::{Text, Value, map};

use super::play::PlayState;
use crate::run::Run;

/// The magic variables that `vars` lists.
pub const NAMES: [&str; 30] = [
    "ansible_check_mode",
    "ansible_collection_name",
    "ansible_config_file",
    "ansible_dependent_role_names",
    "ansible_diff_mode",
    "ansible_forks",
    "ansible_inventory_sources",
    "ansible_limit",
    "ansible_parent_role_names",
    "ansible_parent_role_paths",
    "ansible_play_batch",
    "ansible_play_hosts",
    "ansible_play_hosts_all",
    "ansible_play_name",
    "ansible_play_role_names",
    "ansible_playbook_python",
    "ansible_role_name",
    "ansible_role_names",
    "ansible_run_tags",
    "ansible_search_path",
    "ansible_skip_tags",
    "ansible_verbosity",
    "ansible_version",
    "environment",
    "groups",
    "play_hosts",
    "playbook_dir",
    "role_name",
    "role_names",
    "role_path",
];

pub fn of_run(run: &Run, name: &str) -> Option<Value> {
    let (settings, config) = (&run.settings, &run.config);
    Some(match name {
        "groups" => run.inventory.read().groups(),
        "playbook_dir" => run.inventory.playbook_dir().into(),
        "ansible_check_mode" => settings.check.into(),
        "ansible_diff_mode" => config.diff_always.into(),
        "ansible_verbosity" => u32::from(config.verbosity).into(),
        "ansible_forks" => run.forks().into(),
        "ansible_limit" => settings.limit.as_ref()?.into(),
        "ansible_config_file" => config.file.clone().into(),
        "ansible_inventory_sources" => run.inventory.read().sources().iter().collect(),
        "ansible_run_tags" if settings.tags.only.is_empty() => vec!["all"].into(),
        "ansible_run_tags" => settings.tags.only.iter().collect(),
        "ansible_skip_tags" => settings.tags.skip.iter().collect(),
        "ansible_playbook_python" => {
            let localhost = refit_inventory::implicit_localhost();
            localhost.get("ansible_python_interpreter").cloned().unwrap_or_else(|| "python3".into())
        }
        "ansible_version" => {
            let [major, minor, revision] = config.ansible_version.0;
            let full = config.ansible_version.to_string();
            map! { "string" => &full, "full" => full, "major" => major, "minor" => minor, "revision" => revision }.into()
        }
        "refit_version" => env!("CARGO_PKG_VERSION").into(),
        "refit_run_id" => run.id.get()?.into(),
        _ => return run.module_state.states.published(name),
    })
}

pub fn of_play(play: &PlayState, name: &str) -> Option<Value> {
    let shared = || play.shared.read();
    Some(match name {
        "ansible_play_name" => (&shared().name).into(),
        "ansible_play_hosts_all" => shared().hosts.all(),
        "ansible_play_hosts" => shared().hosts.remaining(),
        "ansible_play_batch" | "play_hosts" => shared().hosts.remaining_of_batch(),
        "role_names" | "ansible_play_role_names" => shared().role_names.iter().collect(),
        "ansible_dependent_role_names" => shared().dependency_names.iter().collect(),
        "ansible_role_names" => {
            let shared = shared();
            shared.dependency_names.union(&shared.role_names).collect()
        }
        _ => return None,
    })
}

pub fn of_task(task: &Task, play: Option<&PlayState>, name: &str) -> Option<Value> {
    let role = task.keywords.role.as_deref();
    let parents = || role.filter(|role| role.includers().next().is_some()).map(Role::includers);
    Some(match name {
        "role_name" => Text::from(role?.name.as_str()).trusted_if_plain_name().into(),
        "ansible_role_name" => role?.full_name().into(),
        "ansible_collection_name" => role?.collection.as_ref().into(),
        "role_path" => role?.path.as_path().into(),
        "ansible_parent_role_names" => parents()?.map(Role::full_name).collect(),
        "ansible_parent_role_paths" => parents()?.map(|parent| parent.path.as_path()).collect(),
        "ansible_search_path" => task.search_path(&play?.play.dir).into(),
        _ => return None,
    })
}
