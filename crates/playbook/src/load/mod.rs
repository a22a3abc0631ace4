//! YAML becomes plays and tasks. A faulty entry is reported and left out, so one pass finds them all.

mod action;
mod budget;
mod fields;
mod locate;
mod play;
mod role;
mod role_files;
mod task;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use budget::Budget;
pub use fields::{invalid_variable_name, is_variable_name};
use refit_config::Config;
use refit_config::vault::Files;
use refit_template::{Services, Templar, Variable, Variables};
use refit_value::source::{Diagnostic, Position, Problem, Source};
use refit_value::yaml;
use refit_value::{Map, Text, Value};
pub use role::RoleRequest;

use super::{Catalogue, Include, Item, Keywords, Play, PlaybookEntry, Role, Task};

/// What loading a playbook needs: the settings, the files and the known modules.
#[derive(Clone, Copy)]
pub struct Library<'a> {
    pub files: &'a Files,
    pub config: &'a Config,
    pub catalogue: &'a dyn Catalogue,
    pub services: &'a dyn Services,
    pub extra_vars: &'a Map,
    /// The folder that holds the bundled `playbooks/` and `roles/`.
    pub bundled: &'a Path,
}

/// What could be loaded, and what was wrong with the rest.
pub struct Loaded<T> {
    pub value: T,
    pub findings: Vec<Diagnostic>,
}

impl<T> Loaded<T> {
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.findings.iter().filter(|finding| finding.problem != Problem::Warning)
    }
}

/// What an include adds to its play.
#[derive(Default)]
pub struct Included {
    pub items: Vec<Item>,
    pub handlers: Vec<Arc<Task>>,
    pub roles: Vec<Arc<Role>>,
}

impl Library<'_> {
    /// Loads a file, a collection's playbook or a bundled one.
    pub fn playbook(self, name: &Path) -> Loaded<Vec<PlaybookEntry>> {
        let mut loader = Loader::new(self, PathBuf::from("."));
        let entries = self
            .locate_playbook(name, Path::new("."))
            .and_then(|path| loader.playbook(&path, &play::Import::default()));
        loader.conclude(entries)
    }

    /// Loads a playbook that refit wrote itself, as if it were a file in `dir`.
    pub fn inline_playbook(self, playbook: &Value, dir: &Path) -> Loaded<Vec<PlaybookEntry>> {
        let mut loader = Loader::new(self, locate::normal(dir));
        let text = serde_json::to_string_pretty(playbook).unwrap_or_default();
        let root =
            yaml::load(&Source::new(loader.dir.join("<command line>"), text), &mut Vec::new());
        let entries = root.and_then(|root| loader.entries(&root, &play::Import::default()));
        loader.conclude(entries)
    }

    /// Loads the file of an `include_tasks`. `params` are its loop variables.
    pub fn include_tasks(
        self,
        play: &Play,
        (task, include): (&Task, &Include),
        path: &Path,
        params: Map,
    ) -> Loaded<Included> {
        let mut loader = Loader::within(self, play, task);
        let items = loader
            .enter_include(include, &task.position, params)
            .and_then(|keywords| loader.task_file(path, &keywords));
        loader.conclude_include(items.map_err(|error| task.blame(error)))
    }

    /// Loads the role of an `include_role`. `params` are its loop variables.
    pub fn include_role(
        self,
        play: &Play,
        (task, include): (&Task, &Include),
        request: RoleRequest,
        params: Map,
    ) -> Loaded<Included> {
        let mut loader = Loader::within(self, play, task);
        let request = RoleRequest { vars: Arc::clone(&include.vars), ..request };
        let items = loader
            .enter_include(include, &task.position, params)
            .and_then(|keywords| loader.role(&request, &keywords, &task.position));
        loader.conclude_include(items.map_err(|error| task.blame(error)))
    }
}

struct Loader<'a> {
    library: Library<'a>,
    budget: Rc<Budget>,
    findings: Vec<Diagnostic>,
    /// The folder and variables of the play that is being loaded.
    dir: PathBuf,
    play_vars: Arc<Map>,
    /// The roles and role handlers that the play has met so far.
    roles: Vec<Arc<Role>>,
    handlers: Vec<Arc<Task>>,
    in_handlers: bool,
}

impl<'a> Loader<'a> {
    fn new(library: Library<'a>, dir: PathBuf) -> Self {
        Self {
            library,
            budget: Rc::default(),
            findings: Vec::new(),
            dir,
            play_vars: Arc::default(),
            roles: Vec::new(),
            handlers: Vec::new(),
            in_handlers: false,
        }
    }

    fn within(library: Library<'a>, play: &Play, task: &Task) -> Self {
        let mut loader = Self::new(library, play.dir.clone());
        loader.play_vars = Arc::clone(&play.vars);
        loader.in_handlers = task.is_handler;
        loader
    }

    fn conclude<T: Default>(mut self, result: Result<T, Diagnostic>) -> Loaded<T> {
        let value = result.map_err(|error| self.findings.push(error)).unwrap_or_default();
        Loaded { value, findings: self.findings }
    }

    fn conclude_include(mut self, items: Result<Vec<Item>, Diagnostic>) -> Loaded<Included> {
        let (handlers, roles) =
            (std::mem::take(&mut self.handlers), std::mem::take(&mut self.roles));
        self.conclude(items.map(|items| Included { items, handlers, roles }))
    }

    /// Keeps the value of an entry that loaded, or else the reason why it did not.
    fn report<T>(&mut self, result: Result<T, Diagnostic>, outer: &Keywords) -> Option<T> {
        let locate = |error| outer.included_from.iter().rev().fold(error, Diagnostic::via);
        result.map_err(|error| self.findings.push(locate(error))).ok()
    }

    fn enter_include(
        &self,
        include: &Include,
        at: &Position,
        params: Map,
    ) -> Result<Keywords, Diagnostic> {
        let mut keywords = self.budget.descend(include.inherited.clone(), at)?;
        keywords.include_params.extend([Arc::clone(&include.vars), Arc::new(params)]);
        Ok(keywords)
    }

    /// Renders what must be known before there is a host, such as the name of an import.
    fn render_now(&self, value: &Value, keywords: &Keywords) -> Result<Value, Diagnostic> {
        if !value.needs_rendering() {
            return Ok(value.clone());
        }
        let dir = refit_value::map! { "playbook_dir" => self.dir.as_path() };
        let role = keywords.role.as_deref();
        let role_path = refit_value::map! { "role_path" => role.map(|role| role.path.as_path()) };
        let mut layers: Vec<&Map> = self.roles.iter().map(|role| &role.exported_defaults).collect();
        layers.extend(role.map(|role| &*role.defaults));
        layers.push(&self.play_vars);
        layers.extend(self.roles.iter().map(|role| &role.exported_vars));
        layers.extend(role.into_iter().flat_map(|role| [&*role.vars, &role_path]));
        layers.extend(keywords.vars.iter().map(|vars| &**vars));
        layers.extend(role.map(|role| &*role.params));
        layers.extend(keywords.include_params.iter().map(|vars| &**vars));
        layers.extend([self.library.extra_vars, &dir]);
        Templar::new(&Layers(layers), self.library.services).render(value).map_err(|error| {
            let help = "an import cannot use the variables of a host; an include can";
            Diagnostic { problem: Problem::Syntax, ..error.diagnostic() }
                .maybe_help(error.is_undefined().then(|| help.into()))
        })
    }
}

/// Maps of variables, of which the last wins.
struct Layers<'a>(Vec<&'a Map>);

impl Variables for Layers<'_> {
    fn get(&self, name: &str) -> Option<Variable> {
        self.0.iter().rev().find_map(|layer| layer.get(name)).cloned().map(Variable::Value)
    }

    fn names(&self) -> Vec<Text> {
        self.0.iter().flat_map(|layer| layer.named()).map(|(name, _)| name.into()).collect()
    }
}
