//! What the engine does for a module while it runs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use refit_event::Step;
use refit_host::{Host, Route, Target};
use refit_module::job::Jobs;
use refit_module::{Definition, Engine, Failure, Modules, OutputUse, RunState};
use refit_playbook::Task;
use refit_template::Templar;
use refit_value::{Map, Value};

use super::arguments::rendered_defaults;
use super::{defaults, target};
use crate::resume::RunNotes;
use crate::variables::Scope;

pub struct Services<'a> {
    scope: &'a Scope,
    step: &'a Step,
    arguments: &'a Map,
    journal: &'a dyn RunNotes,
    /// The task's own host, once the module has asked for it.
    host: RefCell<Option<Arc<dyn Host>>>,
    /// What an action plugin has chosen for the module that it runs.
    variables: Map,
    is_for_plugin: bool,
    /// A signal has cut the module's latest wait short.
    pub was_interrupted: Rc<Cell<bool>>,
    pub warnings: Rc<RefCell<Vec<String>>>,
}

impl<'a> Services<'a> {
    pub fn new(
        scope: &'a Scope,
        step: &'a Step,
        arguments: &'a Map,
        journal: &'a dyn RunNotes,
    ) -> Self {
        Self {
            scope,
            step,
            arguments,
            journal,
            host: RefCell::default(),
            variables: Map::new(),
            is_for_plugin: false,
            was_interrupted: Rc::default(),
            warnings: Rc::default(),
        }
    }

    fn connect(&self, target: &Target, name: Option<&str>) -> Arc<dyn Host> {
        if target.route == Route::Local {
            self.journal.uses_jump_host();
        }
        let (run, name) = (&self.scope.run, name.unwrap_or(self.step.host.as_str()));
        run.connections.watched_host(target, name, run.files.sink())
    }

    fn on_host(&self, what: &str) -> String {
        format!("{what} on {}", self.step.delegate.as_ref().unwrap_or(&self.step.host))
    }
}

impl Engine for Services<'_> {
    fn host(&self, name: Option<&str>) -> Result<Arc<dyn Host>, Failure> {
        let connect = |name: Option<&str>| {
            Ok::<_, Failure>(self.connect(&target::of(self.scope, name)?, name))
        };
        if name.is_some() {
            return connect(name);
        }
        if let (Some(reads), None) = (&self.scope.reads, &self.step.delegate) {
            // If the address changes before a resume, the saved result is about another machine.
            ["ansible_host", "ansible_port"].into_iter().for_each(|name| reads.variable(name));
        }
        let known = self.host.borrow().clone();
        let host = known.map_or_else(|| connect(self.step.delegate.as_deref()), Ok)?;
        self.host.replace(Some(Arc::clone(&host)));
        Ok(host)
    }

    fn target(&self) -> Result<Target, Failure> {
        Ok(target::of(self.scope, self.step.delegate.as_deref())?)
    }

    fn host_at(&self, target: &Target) -> Arc<dyn Host> {
        self.connect(target, self.step.delegate.as_deref())
    }

    fn task(&self) -> Option<&Task> {
        self.scope.task.as_deref()
    }

    fn output_use(&self) -> OutputUse {
        let info = &self.step.task;
        // Such a task can fail although its command has succeeded.
        let may_fail_later = |task: &Task| {
            !task.failed_when.is_empty()
                || !task.retry.until.is_empty()
                || (task.repeat.is_some() && info.has_rescue)
        };
        match () {
            () if info.is_registered || self.is_for_plugin => OutputUse::Read,
            () if self.scope.run.sink().shows_results() => OutputUse::Read,
            () if self.task().is_some_and(may_fail_later) => OutputUse::Read,
            () if info.has_rescue || info.is_bundled => OutputUse::ReadIfFailed,
            () => OutputUse::Unread,
        }
    }

    fn modules(&self) -> &Modules {
        &self.scope.run.modules
    }

    fn templar(&self) -> Templar<'_> {
        self.scope.templar()
    }

    fn for_plugin<'a>(
        &'a self,
        arguments: &'a Map,
        host: Arc<dyn Host>,
        variables: Map,
    ) -> Box<dyn Engine + 'a> {
        Box::new(Services {
            host: RefCell::new(Some(host)),
            is_for_plugin: true,
            variables,
            was_interrupted: Rc::clone(&self.was_interrupted),
            warnings: Rc::clone(&self.warnings),
            ..Services::new(self.scope, self.step, arguments, self.journal)
        })
    }

    fn target_variable(&self, name: &str) -> Result<Option<Value>, Failure> {
        if let Some(chosen) = self.variables.get(name) {
            return Ok(Some(chosen.clone()));
        }
        let delegate = self.step.delegate.as_deref().map(|name| self.scope.for_host(name));
        let delegate = delegate.transpose()?;
        let scope = delegate.as_ref().unwrap_or(self.scope);
        Ok(scope.defined(name).map(|value| scope.templar().render(&value)).transpose()?)
    }

    fn arguments(&self) -> &Map {
        self.arguments
    }

    fn module(&self, name: &str) -> Result<(&'static Definition, Map), Failure> {
        let module = self.scope.run.modules.definition(name)?;
        let defaults = rendered_defaults(module, self.scope, &self.scope.templar())?;
        self.scope.run.secrets().learn_variables(&defaults);
        Ok((module, defaults))
    }

    fn has_defaults_for(&self, name: &str) -> Result<bool, Failure> {
        Ok(defaults::has_entry(name, self.scope)?)
    }

    fn note_warning(&self, message: &str) {
        self.warnings.borrow_mut().push(message.to_owned());
        self.scope.run.module_state.states.note_warning(self.step, message);
    }

    fn jobs(&self) -> &Jobs {
        &self.scope.run.jobs
    }

    fn sleep(&self, duration: Duration) -> bool {
        let goes_on = self.scope.run.abort.signal.sleep(duration);
        self.was_interrupted.set(!goes_on);
        goes_on
    }

    fn is_interrupted(&self) -> bool {
        self.scope.run.interrupt.is_requested()
    }

    fn raise_shield(&self, what: &str) -> Result<(), Failure> {
        let is_in_time = self.scope.run.abort.raise_shield(self.on_host(what));
        if is_in_time { Ok(()) } else { Err(Failure::interrupted()) }
    }

    fn lower_shield(&self, what: &str) {
        self.scope.run.abort.lower_shield(&self.on_host(what));
    }

    fn run_state(&self) -> &RunState {
        let state = &self.scope.run.module_state;
        if state.mark_used() {
            self.journal.holds_state();
        }
        &state.states
    }
}
