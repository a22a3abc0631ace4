//! Looks a variable up in Ansible's order of precedence.

use std::path::Path;
use std::sync::Arc;

use refit_config::HashBehaviour;
use refit_playbook::{Keyword, Task};
use refit_template::{Consulted, Hosts, Templar, Variable, Variables};
use refit_value::source::Diagnostic;
use refit_value::{Map, Text, Value, map};

use super::magic;
use super::other_slice::{OtherSliceHost, unreadable};
use super::play::PlayState;
use super::reads::{Dependency, Reads};
use super::unloadable::UnloadableHost;
use crate::run::{HostState, Run, add_facts};
use crate::slice::PLAY_HOSTS;

/// The variables of one play, task and host. Each of the three may be absent.
#[derive(Clone)]
pub struct Scope {
    pub run: Arc<Run>,
    pub play: Option<Arc<PlayState>>,
    pub task: Option<Arc<Task>>,
    pub host: Option<Arc<HostState>>,
    /// `delegate_to`, once it has been rendered.
    pub delegate: Option<Text>,
    /// From the weakest to the strongest.
    layers: Vec<Arc<Map>>,
    /// Which of the layers holds the host's facts.
    facts_rank: Option<usize>,
    /// Loop variables and a task's own result, which outrank all else.
    pub locals: Map,
    /// While a task runs, this collects what it reads for the journal.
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
        let listed = host.map(|host| run.inventory.variables(&host.name)).transpose()?;
        let shared = play.map(|play| play.shared.read());

        let mut layers: Vec<&Arc<Map>> = Vec::with_capacity(16);
        layers.extend(shared.as_ref().map(|shared| &shared.role_defaults));
        layers.extend(role.map(|role| &role.defaults));
        layers.extend(&listed);
        let facts_rank = learned.map(|_| layers.len());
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
            facts_rank,
            locals: Map::new(),
            reads: None,
        };
        drop(shared);
        if let Some(play) = play {
            // The name of a file may use any other variable, those of earlier files included.
            let mut rank = vars_files_rank;
            for entry in &play.play.vars_files {
                let variables = play.vars_file(entry, run, &scope.templar(), host.is_some())?;
                if let Some(variables) = variables {
                    scope.layers.insert(rank, variables);
                    rank += 1;
                }
            }
        }
        Ok(scope)
    }

    /// The same play and task, with the variables of another host.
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

    /// A variable as the user or a task defined it, not rendered. Magic variables are left out.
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

    /// The same scope, in which no fact is a variable.
    pub fn without_facts(&self) -> Self {
        let mut scope = self.clone();
        if let Some(rank) = scope.facts_rank.take() {
            scope.layers.remove(rank);
        }
        scope
    }

    /// Lets the task's own conditions see facts that are not stored with the host.
    pub fn add_local_facts(&mut self, facts: &Map) {
        if let Some(Variable::Value(known)) = self.get("ansible_facts") {
            self.locals.set("ansible_facts", known);
        }
        add_facts(&mut self.locals, facts, &self.run.config);
    }

    pub fn magic(&self, name: &str) -> Option<Value> {
        let (play, task) = (self.play.as_deref(), self.task.as_deref());
        match name {
            "ansible_delegated_vars" => self.delegated_vars(),
            "environment" if self.defined(name).is_none() => {
                Some(task?.keywords.environment.iter().collect())
            }
            _ => magic::of_run(&self.run, name)
                .or_else(|| magic::of_play(play?, name))
                .or_else(|| magic::of_task(task?, play, name)),
        }
    }

    fn delegated_vars(&self) -> Option<Value> {
        let delegate = self.delegate.as_ref()?;
        let scope = self.for_host(delegate).ok()?;
        let templar = scope.templar();
        let names = scope.names().into_iter().filter(|name| name.as_str() != "hostvars");
        let mut variables: Map =
            names.filter_map(|name| Some((name.clone(), templar.variable(&name).ok()??))).collect();
        variables.entry("ansible_host".into()).or_insert_with(|| delegate.into());
        variables.set("inventory_hostname", &self.host.as_ref()?.name);
        Some(map! { delegate => variables }.into())
    }

    /// Under `--slice`, the lists of the play's hosts are errors to read. The audit before the run
    /// refuses them too, but it does not see every template.
    fn withheld_from_slice(&self, name: &str) -> Option<Value> {
        (self.run.settings.slice.is_some() && PLAY_HOSTS.contains(&name))
            .then(|| unreadable(&format!("`{name}`: it lacks the hosts of the other slices")))
    }

    /// `ansible_host` and its like, from keywords and settings, when no variable defines them.
    fn connection_default(&self, name: &str) -> Option<Value> {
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

impl Variables for Scope {
    fn get(&self, name: &str) -> Option<Variable> {
        if name == "hostvars" {
            let (run, reader, reads) =
                (Arc::clone(&self.run), self.host.clone(), self.reads.clone());
            return Some(Variable::Hosts(Arc::new(HostVars { run, reader, reads })));
        }
        if let Some(reads) = &self.reads
            && PLAY_HOSTS.contains(&name)
        {
            reads.dependency(Dependency::PlayHosts(name.into()));
        }
        let local = self.locals.get(name).cloned();
        local
            .or_else(|| self.withheld_from_slice(name))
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
        self.reads.iter().for_each(|reads| reads.dependency(what.into()));
    }

    fn names(&self) -> Vec<Text> {
        let layers = self.layers.iter().map(|layer| &**layer).chain([&self.locals]);
        let defined = layers.flat_map(Map::named).map(|(name, _)| name);
        let magic = magic::NAMES
            .into_iter()
            .filter(|name| self.magic(name).is_some() && self.withheld_from_slice(name).is_none());
        let hostvars = self.play.as_ref().map(|_| "hostvars");
        let names: indexmap::IndexSet<&str> = defined.chain(magic).chain(hostvars).collect();
        names.into_iter().map(Text::from).collect()
    }
}

/// `hostvars`. A host's scope is built only when a template asks for that host.
struct HostVars {
    run: Arc<Run>,
    /// The host whose template reads them.
    reader: Option<Arc<HostState>>,
    reads: Option<Arc<Reads>>,
}

impl Hosts for HostVars {
    fn names(&self) -> Vec<Text> {
        self.reads.iter().for_each(|reads| reads.dependency(Dependency::Group("all".into())));
        self.run.inventory.read().hosts().cloned().collect()
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Variables>> {
        let listed = self.run.inventory.read().try_variables(name).transpose()?;
        if let Err(fault) = listed {
            return Some(Arc::new(UnloadableHost(fault)));
        }
        let host = self.run.host(name);
        let scope = Scope::new(&self.run, None, None, Some(&host)).ok()?;
        let scope = Scope { reads: self.reads.clone(), ..scope };
        if self.run.settings.slice.is_some_and(|slice| !slice.holds(name)) {
            let reader = self.reader.clone();
            return Some(Arc::new(OtherSliceHost { variables: scope, host, reader }));
        }
        Some(Arc::new(scope))
    }
}
