//! Which tasks run: tags, `--start-at-task` and `--step`. None of them can skip a single step of a
//! bundled playbook or role, because those are only safe as a whole.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use refit_playbook::{Bundled, Keywords, Play, TagFilter, Task};
use refit_value::Value;
use refit_value::source::Diagnostic;

use super::member::Member;
use crate::run::{Run, Settings};
use crate::variables::{PlayState, Scope, prompt};

/// A task's own tags and those that it inherits.
pub struct Tags {
    /// Inside a bundled playbook or role, the tags that the user gave to the whole of it.
    outer: Vec<String>,
    inner: Vec<String>,
    bundled: Option<Arc<Bundled>>,
}

pub fn tags_of(run: &Arc<Run>, play: &Arc<Play>, task: &Arc<Task>) -> Result<Tags, Diagnostic> {
    Tags::of(task, || Scope::new(run, Some(&PlayState::new(play)), Some(task), None))
}

impl Tags {
    fn of(task: &Task, scope: impl Fn() -> Result<Scope, Diagnostic>) -> Result<Self, Diagnostic> {
        let render = |tags: &[Value]| {
            let mut tags: Value = tags.iter().collect();
            if tags.needs_rendering() {
                let rendered = scope()?.templar().render(&tags);
                tags = rendered.map_err(|error| task.blame(error.diagnostic()))?;
            }
            let each = tags.one_or_many().iter().flat_map(Value::one_or_many);
            Ok::<Vec<_>, Diagnostic>(each.map(Value::to_string).collect())
        };
        let Keywords { tags, bundled, .. } = &task.keywords;
        let (outer, inner) = tags.split_at(bundled.as_ref().map_or(tags.len(), |it| it.outer_tags));
        Ok(Self { outer: render(outer)?, inner: render(inner)?, bundled: bundled.clone() })
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.outer.iter().chain(&self.inner)
    }

    pub fn without(&self, tag: &str) -> Self {
        let rest = |tags: &[String]| tags.iter().filter(|own| *own != tag).cloned().collect();
        Self { outer: rest(&self.outer), inner: rest(&self.inner), bundled: self.bundled.clone() }
    }

    pub fn pass(&self, filter: &TagFilter) -> bool {
        self.whole_passes(filter) && (self.bundled.is_none() || filter.selects_step(&self.inner))
    }

    /// A bundled playbook that the user has not tagged is never left out.
    fn whole_passes(&self, filter: &TagFilter) -> bool {
        self.bundled.as_ref().is_some_and(|it| it.is_playbook && it.outer_tags == 0)
            || filter.selects(&self.outer)
    }
}

pub struct TaskSelector {
    /// `--start-at-task` has not found its task yet.
    is_seeking_start: AtomicBool,
    /// `--step`, until the user answers "continue".
    is_stepping: AtomicBool,
    /// The bundled playbooks and roles that tags have left out. Each is reported once.
    left_out: Mutex<HashSet<String>>,
}

impl TaskSelector {
    pub fn new(settings: &Settings) -> Self {
        Self {
            is_seeking_start: settings.start_at_task.is_some().into(),
            is_stepping: settings.step.into(),
            left_out: Mutex::default(),
        }
    }

    pub fn is_seeking_start(&self) -> bool {
        self.is_seeking_start.load(Ordering::Relaxed)
    }

    pub fn selects(
        &self,
        run: &Arc<Run>,
        play: &Arc<PlayState>,
        task: &Arc<Task>,
        members: &[&Member],
    ) -> Result<bool, Diagnostic> {
        if task.is_handler {
            return Ok(true);
        }
        let (tags, filter) =
            (Tags::of(task, || Scope::new(run, Some(play), Some(task), None))?, &run.settings.tags);
        let bundled = task.keywords.bundled.as_deref();
        if !tags.pass(filter) {
            if let Some(bundled) = bundled.filter(|_| !tags.whole_passes(filter))
                && self.left_out.lock().insert(bundled.to_string())
            {
                run.warn(Diagnostic::warning(format!("the tag filter leaves out {bundled}")));
            }
            return Ok(false);
        }
        if self.is_seeking_start() && !Arc::ptr_eq(task, &play.play.gather_task) {
            let wanted = run.settings.start_at_task.as_deref().unwrap_or_default();
            let matches = |name: &str| {
                name == wanted || glob::Pattern::new(wanted).is_ok_and(|it| it.matches(name))
            };
            let is_start = task.name.as_ref().is_some_and(|name| matches(&name.to_string()))
                || matches(&task.label());
            // Nothing has run yet, so this refusal is still in time.
            if let Some(bundled) = bundled.filter(|it| is_start || it.is_playbook) {
                let message = format!("--start-at-task would skip steps of {bundled}");
                return Err(Diagnostic::invalid(message)
                    .help("run it from its start: it does only what is left"));
            }
            if !is_start {
                return Ok(false);
            }
            self.is_seeking_start.store(false, Ordering::Relaxed);
        }
        // The user has agreed to the include that led to a bundled role.
        if !self.is_stepping.load(Ordering::Relaxed) || bundled.is_some() {
            return Ok(true);
        }
        // A resumed run does not ask again about the tasks that it has been through.
        let agreed = members.iter().find_map(|member| member.journal.ran_next(task));
        agreed.map_or_else(|| self.user_agrees(task), Ok)
    }

    fn user_agrees(&self, task: &Task) -> Result<bool, Diagnostic> {
        let question = format!("Perform task: TASK: {} (N)o/(y)es/(c)ontinue: ", task.label());
        let answer = prompt::read(&question, false);
        let answer = answer.map_err(|error| {
            Diagnostic::invalid(format!("--step cannot read the answer: {error}"))
        })?;
        let answer = answer.trim().to_lowercase();
        let goes_on = ["c", "continue"].contains(&answer.as_str());
        self.is_stepping.store(!goes_on, Ordering::Relaxed);
        Ok(goes_on || ["y", "yes"].contains(&answer.as_str()))
    }
}
