//! The variables that describe the run itself. Each is worked out only when it is asked for.

use refit_playbook::{Keyword, Role};
use refit_template::Variables;
use refit_value::map;
use refit_value::{Map, Text, Value};

use super::Scope;

/// The ansible-core whose language refit speaks, as `ansible_version` reports it. Playbooks that
/// gate on it were written for 2.18, and refit accepts all that 2.18 does.
const ANSIBLE_VERSION: [i64; 3] = [2, 18, 9];

impl Scope {
    pub(super) const MAGIC_NAMES: [&str; 30] = [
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

    pub fn magic(&self, name: &str) -> Option<Value> {
        self.of_run(name).or_else(|| self.of_play(name)).or_else(|| self.of_task(name))
    }

    fn of_run(&self, name: &str) -> Option<Value> {
        let (run, settings, config) = (&self.run, &self.run.settings, &self.run.config);
        Some(match name {
            "groups" => run.inventory.read().groups(),
            "playbook_dir" => run.playbook_dir.read().as_path().into(),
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
                localhost
                    .get("ansible_python_interpreter")
                    .cloned()
                    .unwrap_or_else(|| "python3".into())
            }
            "ansible_version" => {
                let [major, minor, revision] = ANSIBLE_VERSION;
                let full = format!("{major}.{minor}.{revision}");
                map! { "string" => &full, "full" => full, "major" => major, "minor" => minor, "revision" => revision }.into()
            }
            "refit_version" => env!("CARGO_PKG_VERSION").into(),
            "refit_run_id" => (&run.record.get()?.run_id).into(),
            _ => return run.module_state.published(name),
        })
    }

    fn of_play(&self, name: &str) -> Option<Value> {
        let shared = || self.play.as_ref().map(|play| play.shared.read());
        Some(match name {
            "ansible_play_name" => (&shared()?.name).into(),
            "ansible_play_hosts_all" => shared()?.hosts_all.clone(),
            "ansible_play_hosts" => shared()?.hosts.clone(),
            "ansible_play_batch" | "play_hosts" => shared()?.batch.clone(),
            "role_names" | "ansible_play_role_names" => shared()?.role_names.iter().collect(),
            "ansible_dependent_role_names" => unique(shared()?.dependency_names.iter()),
            "ansible_role_names" => {
                let shared = shared()?;
                unique(shared.dependency_names.iter().chain(&shared.role_names))
            }
            _ => return None,
        })
    }

    fn of_task(&self, name: &str) -> Option<Value> {
        let task = self.task.as_ref()?;
        let role = task.keywords.role.as_deref();
        let parents = || role.filter(|role| role.includers().next().is_some()).map(Role::includers);
        Some(match name {
            "role_name" => Text::from(role?.name.as_str()).trusted_if_plain_name().into(),
            "ansible_role_name" => role?.full_name().into(),
            "ansible_collection_name" => role?.collection.as_ref().into(),
            "role_path" => role?.path.as_path().into(),
            "ansible_parent_role_names" => parents()?.map(Role::full_name).collect(),
            "ansible_parent_role_paths" => parents()?.map(|parent| parent.path.as_path()).collect(),
            "ansible_search_path" => task.search_path(&self.play.as_ref()?.play.dir).into(),
            "ansible_delegated_vars" => {
                let delegate = self.delegate.as_ref()?;
                let scope = self.for_host(delegate).ok()?;
                let templar = scope.templar();
                let names = scope.names().into_iter().filter(|name| name.as_str() != "hostvars");
                let mut variables: Map = names
                    .filter_map(|name| Some((name.clone(), templar.variable(&name).ok()??)))
                    .collect();
                variables.entry("ansible_host".into()).or_insert_with(|| delegate.into());
                variables.set("inventory_hostname", &self.host.as_ref()?.name);
                map! { delegate => variables }.into()
            }
            "environment" if self.defined(name).is_none() => {
                task.keywords.environment.iter().collect()
            }
            _ => return None,
        })
    }

    /// What a task sees of its connection where no variable says otherwise.
    pub(super) fn connection_default(&self, name: &str) -> Option<Value> {
        let (task, host, config) = (self.task.as_ref()?, self.host.as_ref()?, &self.run.config);
        let keyword = |keyword| task.keywords.get(keyword).next().cloned();
        let spelled = |names: [&str; 2]| names.into_iter().find_map(|name| self.defined(name));
        match name {
            "ansible_host" | "ansible_ssh_host" => spelled(["ansible_host", "ansible_ssh_host"])
                .or_else(|| Some(self.delegate.as_ref().unwrap_or(&host.name).into())),
            "ansible_port" | "ansible_ssh_port" => spelled(["ansible_port", "ansible_ssh_port"])
                .or_else(|| keyword(Keyword::Port))
                .or_else(|| config.remote_port.map(Value::from)),
            "ansible_user" | "ansible_ssh_user" => spelled(["ansible_user", "ansible_ssh_user"])
                .or_else(|| keyword(Keyword::RemoteUser))
                .or_else(|| config.remote_user.as_ref().map(Value::from)),
            "ansible_connection" => {
                keyword(Keyword::Connection).or_else(|| Some((&config.transport).into()))
            }
            _ => None,
        }
    }
}

fn unique<'a>(names: impl Iterator<Item = &'a String>) -> Value {
    names.collect::<indexmap::IndexSet<_>>().into_iter().collect()
}
