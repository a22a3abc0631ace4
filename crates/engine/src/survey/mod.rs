//! Reads all that a play can reach without running it: the work behind `refit check`.

mod includes;
mod templates;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use refit_module::{Definition, ParamError};
use refit_playbook::{Action, Item, Keyword, Loaded, Play, PlaybookEntry, Role, Task};
use refit_value::Value;
use refit_value::source::{Diagnostic, Position, Problem};

use super::Run;
use super::slice::Audit;
use super::step::target;

pub struct Survey<'a> {
    run: &'a Run,
    /// Only what is sure to be reached and that refit lacks, as `refit run` asks before it starts.
    refusals_only: bool,
    findings: IndexMap<String, Diagnostic>,
    /// Whether each task, by its position, runs natively.
    tasks: HashMap<String, bool>,
    /// The includes, roles and template files that have been read.
    visited: HashSet<Value>,
    roles: IndexSet<PathBuf>,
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
    pub unfollowed: Vec<Position>,
}

impl<'a> Survey<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self {
            run,
            refusals_only: false,
            findings: IndexMap::new(),
            tasks: HashMap::new(),
            visited: HashSet::new(),
            roles: IndexSet::new(),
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
            .into_values()
            .filter(|finding| finding.problem == Problem::Unsupported)
            .chain(Self::reasons_not_to_slice(run, entries))
            .collect()
    }

    /// Looks at all that may be reached, so that every slice comes to the same answer.
    fn reasons_not_to_slice(run: &'a Run, entries: &[PlaybookEntry]) -> Vec<Diagnostic> {
        if run.settings.slice.is_none() {
            return Vec::new();
        }
        let mut survey = Self { audit: Some(Audit::default()), ..Self::new(run) };
        survey.plays(entries);
        survey.audit.map(|audit| audit.finish(run)).unwrap_or_default()
    }

    pub fn playbook(&mut self, loaded: Loaded<Vec<PlaybookEntry>>) {
        let entries = self.accept(loaded);
        self.run.learn_playbook_secrets(&entries);
        self.plays(&entries);
    }

    pub fn finish(self) -> Surveyed {
        let native_tasks = self.tasks.values().filter(|is_native| **is_native).count();
        let python_tasks = self.tasks.len() - native_tasks;
        let (findings, roles) = (self.findings.into_values().collect(), Vec::from_iter(self.roles));
        let unfollowed = self.unfollowed.into_values().collect();
        Surveyed { findings, native_tasks, python_tasks, roles, unfollowed }
    }

    fn report(&mut self, finding: Diagnostic) {
        let place = finding.position.as_ref().map(Position::to_string).unwrap_or_default();
        self.findings.entry(format!("{place} {}", finding.message)).or_insert(finding);
    }

    fn accept<T>(&mut self, loaded: Loaded<T>) -> T {
        for finding in loaded.findings {
            if let (Problem::MissingModule, Some(position)) = (finding.problem, &finding.position) {
                self.tasks.insert(position.to_string(), false);
            }
            self.report(finding);
        }
        loaded.value
    }

    fn plays(&mut self, entries: &[PlaybookEntry]) {
        for play in PlaybookEntry::plays(entries) {
            self.audit.iter_mut().for_each(|audit| audit.play(play));
            self.variables(&play.vars);
            self.value(&play.hosts);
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

    fn role(&mut self, role: &Role) {
        self.roles.insert(role.path.clone());
        if self.visited.insert(role.identity.clone()) {
            self.variables(&role.exported_defaults);
            self.variables(&role.exported_vars);
            self.variables(&role.params);
            self.template_folder(&role.path.join("templates"));
        }
    }

    fn task(&mut self, play: &Play, task: &Arc<Task>) {
        let module = match &task.action {
            Action::Module(Value::Str(name)) => self.run.modules.definition(name).ok(),
            _ => None,
        };
        self.audit.iter_mut().for_each(|audit| audit.task(task, self.run));
        let is_native = module.is_none_or(Definition::is_native);
        if self.tasks.insert(task.position.to_string(), is_native).is_none() {
            self.task_templates(task, play);
            self.keywords(task);
            if let Some(module) = module {
                self.runnable(task, module);
                self.parameters(task, module);
            }
        }
        if let Action::Include(include) = &task.action {
            self.include(play, task, include);
        }
    }

    /// A task that may be skipped fails only if it is reached.
    fn runnable(&mut self, task: &Task, module: &Definition) {
        if let Err(mut error) = module.check_runnable() {
            if self.refusals_only && task.keywords.when.is_empty() && !task.is_handler {
                error.problem = Problem::Unsupported;
            }
            self.report(task.blame(error));
        }
    }

    fn keywords(&mut self, task: &Task) {
        let literal =
            |keyword| task.keywords.get(keyword).next().filter(|value| !value.needs_rendering());
        let connection =
            literal(Keyword::Connection).map(|name| target::is_local(&name.to_string()).map(drop));
        let method = literal(Keyword::BecomeMethod)
            .map(|name| target::become_method(&name.to_string()).map(drop));
        for error in connection.into_iter().chain(method).filter_map(Result::err) {
            self.report(task.blame(error));
        }
    }

    fn parameters(&mut self, task: &Task, module: &Definition) {
        let signature = (module.signature)();
        let names = task.arguments.given.keys().filter(|name| !name.needs_rendering());
        for error in names
            .filter_map(|name| signature.check_name(module.short_name(), &name.to_string()).err())
        {
            let problem = if matches!(error, ParamError::Refused { .. }) {
                Problem::Unsupported
            } else {
                Problem::Invalid
            };
            self.report(task.blame(Diagnostic::new(problem, error.to_string())));
        }
        let is_zero = |value: &Option<Value>| value.as_ref().and_then(Value::to_int) == Some(0);
        if task.async_limit.is_some() && !is_zero(&task.async_limit) && is_zero(&task.poll) {
            module
                .check_detach()
                .err()
                .into_iter()
                .for_each(|error| self.report(task.blame(error)));
        }
    }
}
