//! Reads all that a play can reach without running it: the work behind `refit check`.

mod findings;
mod includes;
mod templates;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use refit_module::Definition;
use refit_playbook::{Action, Include, Item, Keyword, Loaded, Play, PlaybookEntry, Role, Task};
use refit_value::source::{Diagnostic, Position, Problem};
use refit_value::{Map, Value};

use self::findings::Findings;
use self::templates::TemplateCheck;
use crate::run::Run;
use crate::slice::Audit;
use crate::step::target::{self, Connection};

/// Walks plays, roles and includes, and collects what is wrong with them.
pub struct Survey<'a> {
    run: &'a Run,
    /// Look only for features that refit lacks and that a run is sure to reach. `refit run` does
    /// this before it starts.
    refusals_only: bool,
    findings: Findings,
    /// Whether each task, by its position, runs natively.
    tasks: HashMap<String, bool>,
    /// The includes and roles that have been read.
    visited: HashSet<Value>,
    template_files: HashSet<PathBuf>,
    roles: IndexSet<PathBuf>,
    assigned: HashSet<String>,
    /// The includes whose target only a run can tell, by their position.
    unfollowed: IndexMap<String, Position>,
    audit: Option<Audit>,
}

pub struct Surveyed {
    pub findings: Vec<Diagnostic>,
    pub native_tasks: usize,
    pub python_tasks: usize,
    /// The folder of each role that was reached.
    pub roles: Vec<PathBuf>,
    /// The variables that the playbook sets itself, in `vars` or as a role's parameters.
    pub assigned: HashSet<String>,
    pub unfollowed: Vec<Position>,
}

impl<'a> Survey<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self {
            run,
            refusals_only: false,
            findings: Findings::default(),
            tasks: HashMap::new(),
            visited: HashSet::new(),
            template_files: HashSet::new(),
            roles: IndexSet::new(),
            assigned: HashSet::new(),
            unfollowed: IndexMap::new(),
            audit: None,
        }
    }

    /// The features that the plays are known to need, and that refit lacks.
    pub fn refusals(run: &'a Run, entries: &[PlaybookEntry]) -> Vec<Diagnostic> {
        let mut survey = Self { refusals_only: true, ..Self::new(run) };
        survey.plays(entries);
        survey
            .findings
            .into_vec()
            .into_iter()
            .filter(|finding| finding.problem == Problem::Unsupported)
            .chain(Self::reasons_not_to_slice(run, entries))
            .collect()
    }

    /// This ignores `when`, so that every slice comes to the same answer.
    fn reasons_not_to_slice(run: &'a Run, entries: &[PlaybookEntry]) -> Vec<Diagnostic> {
        if run.settings.slice.is_none() {
            return Vec::new();
        }
        let mut survey = Self { audit: Some(Audit::default()), ..Self::new(run) };
        survey.plays(entries);
        survey.audit.map(|audit| audit.finish(&run.config)).unwrap_or_default()
    }

    pub fn playbook(&mut self, loaded: Loaded<Vec<PlaybookEntry>>) {
        let entries = self.accept(loaded);
        self.run.learn_playbook_secrets(&entries);
        self.plays(&entries);
    }

    pub fn finish(self) -> Surveyed {
        let native_tasks = self.tasks.values().filter(|is_native| **is_native).count();
        let python_tasks = self.tasks.len() - native_tasks;
        let (findings, roles) = (self.findings.into_vec(), Vec::from_iter(self.roles));
        let unfollowed = self.unfollowed.into_values().collect();
        Surveyed {
            findings,
            native_tasks,
            python_tasks,
            roles,
            assigned: self.assigned,
            unfollowed,
        }
    }

    /// `None` when the survey looks only for refusals.
    fn templates(&mut self) -> Option<TemplateCheck<'_>> {
        let Self { run, findings, audit, template_files: files, refusals_only, .. } = self;
        (!*refusals_only).then_some(TemplateCheck { run, findings, audit: audit.as_mut(), files })
    }

    fn accept<T>(&mut self, loaded: Loaded<T>) -> T {
        for finding in loaded.findings {
            if let (Problem::MissingModule, Some(position)) = (finding.problem, &finding.position) {
                self.tasks.insert(position.to_string(), false);
            }
            self.findings.add(finding);
        }
        loaded.value
    }

    fn plays(&mut self, entries: &[PlaybookEntry]) {
        for play in PlaybookEntry::plays(entries) {
            self.audit.iter_mut().for_each(|audit| audit.play(play));
            self.note_assigned(&play.vars);
            if let Some(mut templates) = self.templates() {
                templates.variables(&play.vars);
                templates.value(&play.hosts);
            }
            play.sections.iter().for_each(|section| self.items(play, section));
            play.handlers.iter().for_each(|handler| self.task(play, handler));
        }
    }

    fn items(&mut self, play: &Play, items: &[Item]) {
        for item in items {
            match item {
                Item::Task(task) => self.task(play, task),
                Item::Block(block) => {
                    [&block.body, &block.rescue, &block.always]
                        .into_iter()
                        .for_each(|items| self.items(play, items));
                }
                Item::Role(role, body) => {
                    self.role(role);
                    self.items(play, body);
                }
            }
        }
    }

    fn note_assigned(&mut self, variables: &Map) {
        if !self.refusals_only {
            self.assigned.extend(variables.named().map(|(name, _)| name.to_owned()));
        }
    }

    fn role(&mut self, role: &Role) {
        self.roles.insert(role.path.clone());
        self.note_assigned(&role.params);
        if self.visited.insert(role.identity.clone())
            && let Some(mut templates) = self.templates()
        {
            templates.variables(&role.exported_defaults);
            templates.variables(&role.exported_vars);
            templates.variables(&role.params);
            templates.template_folder(&role.path.join("templates"));
        }
    }

    fn task(&mut self, play: &Play, task: &Arc<Task>) {
        let module = match &task.action {
            Action::Module(Value::Str(name)) => self.run.modules.definition(name).ok(),
            _ => None,
        };
        self.audit.iter_mut().for_each(|audit| audit.task(task, &self.run.config));
        let lacked = module.and_then(|module| self.lacked(task, module));
        let is_native = module.is_none_or(Definition::is_native) && lacked.is_none();
        if self.tasks.insert(task.position.to_string(), is_native).is_none() {
            if let Some(mut templates) = self.templates() {
                templates.task(task, play);
            }
            task.keywords.vars.iter().for_each(|vars| self.note_assigned(vars));
            self.keywords(task);
            if let Some(module) = module {
                let in_ansible = lacked.map(|what| module.in_ansible(&what, &self.run.modules));
                if let Some(Err(error)) = in_ansible {
                    self.findings.add(task.blame(error));
                }
                self.parameters(task, module);
            }
        }
        if let Action::Include(include) = &task.action {
            self.include(play, task, include);
        }
    }

    fn include(&mut self, play: &Play, task: &Task, include: &Include) {
        if self.refusals_only && !task.keywords.when.is_empty() {
            return;
        }
        let Some(given) = includes::known_arguments(self.run, play, task) else {
            self.unfollowed.insert(task.position.to_string(), task.position.clone());
            return;
        };
        let role = task.keywords.role.as_ref().map(|role| role.path.as_path());
        let key = [Value::from(given.clone()), task.position.path().parent().into(), role.into()];
        if !self.visited.insert(key.into_iter().collect()) {
            return;
        }
        match includes::load(&self.run.library(), play, (task, include), &given) {
            Err(error) => self.findings.add(task.blame(error)),
            Ok(loaded) => {
                let included = self.accept(loaded);
                self.items(play, &included.items);
                included.handlers.iter().for_each(|handler| self.task(play, handler));
            }
        }
    }

    /// What the task is sure to leave to Ansible's own module. A template may give `omit` or the
    /// default, and a run is not refused for a task that it may never reach.
    fn lacked(&self, task: &Task, module: &Definition) -> Option<String> {
        if self.refusals_only {
            return None;
        }
        let literal = task.arguments.given.iter().filter(|(_, value)| !value.needs_rendering());
        module.lacks(&literal.collect(), &self.run.modules)
    }

    fn keywords(&mut self, task: &Task) {
        let literal =
            |keyword| task.keywords.get(keyword).next().filter(|value| !value.needs_rendering());
        let connection =
            literal(Keyword::Connection).map(|name| self.connection(&name.to_string()));
        let method = literal(Keyword::BecomeMethod)
            .map(|name| target::become_method(&name.to_string()).map(drop));
        for error in connection.into_iter().chain(method).filter_map(Result::err) {
            self.findings.add(task.blame(error));
        }
    }

    /// A run is not refused for a plugin that it lacks: a role that is included later may bring it.
    fn connection(&self, name: &str) -> Result<(), Diagnostic> {
        let plugins = self.run.modules.connection_plugins();
        match target::connection(name, plugins) {
            Connection::Plugin if self.refusals_only => plugins.check_name(name),
            Connection::Plugin => plugins.find(name).map(drop),
            _ => Ok(()),
        }
    }

    fn parameters(&mut self, task: &Task, module: &Definition) {
        let signature = (module.signature)();
        let given = task.arguments.given.iter().filter(|(name, _)| !name.needs_rendering());
        for (name, value) in given.filter(|_| !self.refusals_only) {
            let name = name.to_string();
            if let Err(error) = signature.check_name(module.short_name(), &name)
                && !self.run.modules.documents(module.name(), &name)
            {
                let may_be_omitted = value.needs_rendering() && value.to_string().contains("omit");
                self.findings.add(task.blame(if may_be_omitted {
                    Diagnostic::warning(error.to_string())
                        .help("it runs only while that is omitted")
                } else {
                    Diagnostic::invalid(error.to_string())
                }));
            }
        }
    }
}
