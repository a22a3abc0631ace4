//! Ansible's order of precedence.

use std::path::Path;
use std::sync::Arc;

use refit_config::HashBehaviour;
use refit_playbook::Task;
use refit_template::{Consulted, Hosts, Templar, Variable, Variables};
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value};

use super::{HostState, PlayState};
use crate::Run;
use crate::replay::{Aspect, Reads};
use crate::slice::Foreign;

/// The variables at one place in a run.
#[derive(Clone)]
pub struct Scope {
    pub run: Arc<Run>,
    pub play: Option<Arc<PlayState>>,
    pub task: Option<Arc<Task>>,
    pub host: Option<Arc<HostState>>,
    /// The host that the task runs on instead, once that is known.
    pub delegate: Option<Text>,
    /// From the weakest to the strongest.
    layers: Vec<Arc<Map>>,
    /// Loop variables and a task's own result, which outrank all else.
    pub locals: Map,
    /// Present while a task runs, for the journal.
    pub reads: Option<Arc<Reads>>,
}

impl Scope {
    pub fn new(
        run: &Arc<Run>,
        play: Option<&Arc<PlayState>>,
        task: Option<&Arc<Task>>,
        host: Option<&Arc<HostState>>,
    ) -> Result<Self, Diagnostic> {
        let role = task.and_then(|task| task.keywords.role.as_deref());
        let keywords = task.map(|task| &task.keywords);
        let learned = host.map(|host| host.variables());
        let learned = learned.as_ref();
        let listed = host.map(|host| run.inventory_variables(&host.name)).transpose()?;
        let shared = play.map(|play| play.shared.read());

        let mut layers: Vec<&Arc<Map>> = Vec::with_capacity(16);
        layers.extend(shared.as_ref().map(|shared| &shared.role_defaults));
        layers.extend(role.map(|role| &role.defaults));
        layers.extend(&listed);
        layers.extend(learned.map(|learned| &learned.facts));
        layers.extend(shared.as_ref().map(|shared| &shared.vars));
        let vars_files_rank = layers.len();
        layers.extend(shared.as_ref().map(|shared| &shared.role_vars));
        layers.extend(role.map(|role| &role.vars));
        layers.extend(keywords.into_iter().flat_map(|keywords| &keywords.vars));
        layers.extend(learned.into_iter().flat_map(|learned| [&learned.included, &learned.set]));
        layers.extend(role.map(|role| &role.params));
        layers.extend(keywords.into_iter().flat_map(|keywords| &keywords.include_params));
        layers.push(&run.settings.extra_vars);

        let mut scope = Self {
            run: Arc::clone(run),
            play: play.cloned(),
            task: task.cloned(),
            host: host.cloned(),
            delegate: None,
            layers: layers.into_iter().cloned().collect(),
            locals: Map::new(),
            reads: None,
        };
        drop(shared);
        if let Some(play) = play {
            // The name of a file may use any other variable, those of earlier files included.
            let mut rank = vars_files_rank;
            for entry in &play.play.vars_files {
                if let Some(variables) = play.vars_file(entry, &scope)? {
                    scope.layers.insert(rank, variables);
                    rank += 1;
                }
            }
        }
        Ok(scope)
    }

    /// The same place, as another host sees it.
    pub fn for_host(&self, name: &str) -> Result<Self, Diagnostic> {
        let scope = Self::new(
            &self.run,
            self.play.as_ref(),
            self.task.as_ref(),
            Some(&self.run.host(name)),
        )?;
        Ok(Self { locals: self.locals.clone(), ..scope })
    }

    pub fn templar(&self) -> Templar<'_> {
        Templar::new(self, &*self.run)
    }

    /// A variable that some layer defines, not rendered.
    pub fn defined(&self, name: &str) -> Option<Value> {
        let mut values = self.layers.iter().rev().filter_map(|layer| layer.get(name));
        let strongest = values.next()?;
        if self.run.config.hash_behaviour == HashBehaviour::Replace || strongest.as_map().is_none()
        {
            return Some(strongest.clone());
        }
        let maps: Vec<_> =
            std::iter::once(strongest).chain(values).map_while(Value::as_map).collect();
        let mut merged = Map::new();
        maps.into_iter().rev().for_each(|map| merged.merge(map));
        Some(merged.into())
    }
}

impl Variables for Scope {
    fn get(&self, name: &str) -> Option<Variable> {
        if name == "hostvars" {
            return Some(Variable::Hosts(Arc::new(AllHosts(
                Arc::clone(&self.run),
                self.host.clone(),
                self.reads.clone(),
            ))));
        }
        if let Some(reads) = &self.reads
            && matches!(
                name,
                "ansible_play_hosts"
                    | "ansible_play_hosts_all"
                    | "ansible_play_batch"
                    | "play_hosts"
            )
        {
            reads.aspect(Aspect::PlayHosts(name.into()));
        }
        let local = self.locals.get(name).cloned();
        local
            .or_else(|| self.run.withheld_from_slice(name))
            .or_else(|| self.magic(name))
            .or_else(|| {
                match (&self.reads, &self.task) {
                    (Some(reads), Some(_)) => reads.variable(name),
                    (Some(reads), None) => {
                        self.host.iter().for_each(|host| reads.variable_of_host(name, &host.name))
                    }
                    (None, _) => {}
                }
                self.defined(name)
            })
            .or_else(|| self.connection_default(name))
            .map(Variable::Value)
    }

    fn found_file(&self, path: &Path) {
        self.reads.iter().for_each(|reads| reads.file(path));
    }

    fn sought_files(&self, pattern: &str) {
        self.reads.iter().for_each(|reads| reads.pattern(pattern));
    }

    fn tested_path(&self, path: &str) {
        self.reads.iter().for_each(|reads| reads.kind(path));
    }

    fn consulted(&self, what: Consulted<'_>) {
        self.reads.iter().for_each(|reads| reads.aspect(Aspect::of(what)));
    }

    fn names(&self) -> Vec<Text> {
        let layers = self.layers.iter().map(|layer| &**layer).chain([&self.locals]);
        let defined = layers.flat_map(Map::named).map(|(name, _)| name);
        let magic = Self::MAGIC_NAMES.into_iter().filter(|name| {
            self.magic(name).is_some() && self.run.withheld_from_slice(name).is_none()
        });
        let hostvars = self.play.as_ref().map(|_| "hostvars");
        let names: indexmap::IndexSet<&str> = defined.chain(magic).chain(hostvars).collect();
        names.into_iter().map(Text::from).collect()
    }
}

/// `hostvars`. A host's variables are put together only when a template asks for them.
struct AllHosts(Arc<Run>, Option<Arc<HostState>>, Option<Arc<Reads>>);

impl Hosts for AllHosts {
    fn names(&self) -> Vec<Text> {
        self.2.iter().for_each(|reads| reads.aspect(Aspect::Group("all".into())));
        self.0.inventory.read().hosts().cloned().collect()
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Variables>> {
        self.0.inventory.read().variables(name)?;
        let scope = Scope::new(&self.0, None, None, Some(&self.0.host(name))).ok()?;
        let scope = Scope { reads: self.2.clone(), ..scope };
        if self.0.settings.slice.is_some_and(|slice| !slice.holds(name)) {
            return Some(Arc::new(Foreign { scope, asker: self.1.clone() }));
        }
        Some(Arc::new(scope))
    }
}

impl Run {
    fn inventory_variables(&self, name: &str) -> Result<Arc<Map>, Diagnostic> {
        let inventory = self.inventory.read();
        if let Some(variables) = inventory.try_variables(name)? {
            return Ok(variables);
        }
        // A task can be delegated to a host that is not listed. It has the variables of `all`.
        let mut inventory = inventory.clone();
        inventory.add_host(name, &["all"], &Map::new());
        Ok(inventory.try_variables(name)?.unwrap_or_default())
    }
}
