//! Runs one task on its hosts.

use std::sync::Arc;

use refit_event::cue::Cue;
use refit_event::{Event, Step, TaskInfo};
use refit_host::parallel;
use refit_module::{Traits, Work};
use refit_playbook::{Action, Keyword, Meta, Strategy, Task};
use refit_value::map;
use refit_value::source::{Diagnostic, is_secret_name};
use tracing::Span;

use super::batch::Batch;
use super::halt::Halt;
use super::include::{self, Inclusion};
use super::member::{Enclosing, Member, MemberStatus};
use super::{meta, results};
use crate::report::{Report, StepReport};
use crate::resume::{FailedBy, Placement, SavedTask, StepWriter, TaskJournal, TaskWriter};
use crate::variables::Resolver;
use crate::{slice, step};

/// What the walk has to do before the next task.
pub enum Next<'m> {
    Continue,
    Include(Vec<Inclusion<'m>>),
    FlushHandlers(Vec<&'m Member>),
}

/// The members that run the task, each with what the journal has of it.
type Runners<'m> = Vec<(&'m Member, SavedTask)>;

pub fn run<'m>(
    batch: &Batch<'_>,
    task: &Arc<Task>,
    members: &[&'m Member],
    enclosing: Enclosing,
) -> Result<Next<'m>, Halt> {
    let (context, run) = (batch.context, &batch.context.run);
    let Some(first) = members.first() else { return Ok(Next::Continue) };
    run.inventory.preload(members.iter().map(|member| &member.host.name), &run.config)?;
    if !context.selector.selects(run, batch.play, task, members)? {
        return Ok(Next::Continue);
    }
    // The audit before the run cannot follow an include whose name is a template.
    if let Some(refusal) =
        run.settings.slice.and_then(|_| slice::objection_to_task(task, &run.config))
    {
        return Err(refusal.into());
    }
    let _span =
        tracing::info_span!(target: "refit::engine", "task", name = %task.label()).entered();

    let traits = run.modules.traits_of(&task.action);
    let scope = batch.scope(task, Some(first))?;
    let resolver = Resolver::new(&scope, &task.keywords);
    let spread = Spread::of(batch, task, &traits, &resolver).map_err(|error| task.blame(error))?;
    let placement = Placement {
        once: spread.once,
        in_lockstep: batch.strategy == Strategy::Linear || batch.hosts.members.len() == 1,
        has_rescue: enclosing.rescue,
    };
    let notified_as = || batch.handlers.names_of(task);
    let journal = TaskJournal::new(&context.journal, task, &traits, placement, notified_as);
    let runners = journal.begin(members, |member| batch.scope(task, Some(member)));
    let runners = runners.map_err(|error| task.blame(error))?;

    let hosts_left = runners.iter().filter(|(_, saved)| !saved.is_finished()).count();
    // A name that uses the loop's item cannot be rendered here, and is shown as it is written.
    let name = resolver.read::<String>("name", task.name.as_ref()).ok().flatten();
    let name = name.or_else(|| task.name.as_ref().map(ToString::to_string));
    let info = Arc::new(TaskInfo {
        number: journal.number(runners.iter().map(|(_, saved)| saved)),
        name: name.map_or_else(|| task.label(), |name| task.titled(name.trim_end())),
        written_name: task.label(),
        role_length: task.name.as_ref().map_or(0, |_| task.titled("").len()),
        module: task.action_name.to_string(),
        gathers_facts: traits.gathers_facts,
        is_registered: task.register.is_some(),
        has_rescue: enclosing.rescue,
        prints_secret: task.register.as_deref().is_some_and(is_secret_name),
        position: Some(task.position.clone()),
        is_handler: task.is_handler,
        is_bundled: task.is_bundled(&run.settings.bundled),
        host_count: (batch.strategy == Strategy::Linear).then_some(hosts_left),
    });
    // The scope shares the host's map of variables, so setting one would clone that map.
    drop(resolver);
    drop(scope);
    // A task that every host had finished before the run was resumed is not shown again.
    let is_shown = hosts_left > 0;
    if is_shown {
        batch.banner.show(context, batch.play)?;
        run.sink().emit(Event::TaskStarted(&info));
        if run.sink().has_callbacks() {
            let mut outline = context.outlines.of(run, task);
            let notified = members.iter().filter(|_| task.is_handler).map(|it| &it.host.name);
            outline.names.set("notified", notified.collect::<Vec<_>>());
            run.sink().cue(Cue::TaskStarted { task: &info, outline });
        }
    }

    let running = RunningTask { batch, task, info, journal, spread, enclosing, is_shown };
    match task.action {
        Action::Meta(meta) => running.meta(meta, runners),
        Action::Module(_) | Action::Include(_) => running.module_or_include(members, runners),
    }
}

/// How a task is spread over its hosts. The first host's variables decide.
struct Spread {
    /// One host runs it for all.
    once: bool,
    /// A failure on one host fails them all.
    is_fatal: bool,
    threads: usize,
    /// `throttle` under the free strategy. Under the linear one it only limits `threads`.
    throttle: Option<usize>,
}

impl Spread {
    fn of(
        batch: &Batch<'_>,
        task: &Task,
        traits: &Traits,
        resolver: &Resolver<'_>,
    ) -> Result<Self, Diagnostic> {
        let (run, is_linear) = (&batch.context.run, batch.strategy == Strategy::Linear);
        let once = resolver.flag(Keyword::RunOnce, false)? || traits.runs_once;
        let is_fatal = resolver.flag(Keyword::AnyErrorsFatal, run.config.any_errors_fatal)?;
        if (once || is_fatal) && !is_linear {
            let warning =
                "the free strategy ignores `run_once` and `any_errors_fatal`, as in Ansible";
            run.warn(Diagnostic::warning(warning).at(&task.position));
        }
        let throttle = resolver.get::<usize>(Keyword::Throttle)?.filter(|limit| *limit > 0);
        let may_wait = matches!(traits.work, Work::OnHost | Work::OnJumpHost)
            || task.retry.retries.is_some()
            || !task.retry.until.is_empty()
            || batch.hosts.members.len() > 1 && uses_python_lookup(task);
        // A task that never waits gains nothing from a thread for each host, and on one thread its
        // output stays in the order of the hosts.
        let useful =
            if may_wait { usize::MAX } else { batch.hosts.members.len().div_ceil(64).min(16) };
        Ok(Self {
            once: match task.action {
                Action::Meta(meta) => meta::is_decided_once(meta),
                _ => once && is_linear,
            },
            is_fatal: (once || is_fatal) && is_linear,
            threads: run.hosts_at_once().min(useful).min(throttle.unwrap_or(usize::MAX)),
            throttle: throttle.filter(|_| !is_linear),
        })
    }
}

/// Such a lookup often waits for a service, as those of secret stores do.
fn uses_python_lookup(task: &Task) -> bool {
    let repeat = task.repeat.as_ref();
    let variables = task.keywords.vars.iter().flat_map(|variables| variables.values());
    let mut values =
        task.arguments.given.values().chain(variables).chain(repeat.map(|it| &it.source));
    repeat.and_then(|it| it.lookup.as_ref()).is_some_and(|name| !refit_template::has_lookup(name))
        || values.any(refit_template::names_python_lookup)
}

struct RunningTask<'a> {
    batch: &'a Batch<'a>,
    task: &'a Arc<Task>,
    info: Arc<TaskInfo>,
    journal: TaskJournal<'a>,
    spread: Spread,
    enclosing: Enclosing,
    is_shown: bool,
}

impl RunningTask<'_> {
    fn module_or_include<'m>(
        &self,
        members: &[&'m Member],
        runners: Runners<'m>,
    ) -> Result<Next<'m>, Halt> {
        let Self { batch, task, enclosing, .. } = *self;
        let (threads, task_span) =
            (if self.is_shown { self.spread.threads } else { 1 }, Span::current());
        let reports = parallel::map(&runners, threads, |(member, saved)| {
            let name = &member.host.name;
            tracing::info_span!(target: "refit::engine", parent: &task_span, "host", name = %name)
                .in_scope(|| self.run_on(member, saved))
        });

        let (mut finished, mut has_new_failure) = (Vec::with_capacity(reports.len()), false);
        for ((member, saved), report) in runners.into_iter().zip(reports) {
            let Some(report) = report? else { continue };
            let sharers = if self.spread.once { members } else { std::slice::from_ref(&member) };
            self.journal.got_report(member, sharers, &saved, &report);
            has_new_failure |= !saved.is_finished() && report.summary.went_wrong();
            finished.push((member, report));
        }
        for (index, (member, report)) in finished.iter().enumerate() {
            let everyone = self.spread.once.then(|| self.run_once_recipients(member, index == 0));
            let recipients = everyone.as_deref().unwrap_or(std::slice::from_ref(member));
            results::apply(batch, task, member, recipients, report, enclosing)?;
        }
        let includes = include::load(batch, task, &finished, enclosing, self.is_shown)?;

        let is_fatal = self.spread.is_fatal;
        if finished.iter().any(|(member, _)| member.status() != MemberStatus::Active) {
            batch.hosts.after_failure(task, members, enclosing, is_fatal, has_new_failure)?;
        }
        if is_fatal && enclosing.rescue {
            for member in members.iter().filter(|member| member.journal.was_rescued_with_others()) {
                member.fail(task, FailedBy::OtherHost, enclosing)?;
            }
        }
        Ok(Next::Include(includes))
    }

    /// `None` if a signal came before the host's turn.
    fn run_on(&self, member: &Member, saved: &SavedTask) -> Result<Option<Report>, Diagnostic> {
        let Self { batch, task, .. } = *self;
        let step = Step::first(&self.info, &member.host.name);
        if let Some(report) = saved.report(task, &step) {
            return Ok(Some(report));
        }
        let run = || {
            if batch.context.run.interrupt.is_requested() {
                return Ok(None);
            }
            let mut scope = batch.scope(task, Some(member))?;
            let writer = TaskWriter::new(&self.journal, &member.journal, saved, &mut scope, step);
            let report = step::run(task, &self.info, &member.host.name, &writer, scope);
            report.map(Some).map_err(|error| task.blame(error))
        };
        match self.spread.throttle {
            Some(limit) => batch.throttles.hold(task.position.to_string(), limit, run),
            None => run(),
        }
    }

    /// Every host of the batch gets the result of a `run_once` task. After a resume has started a
    /// block again, another host may run the task too. Only the restarted hosts get that result.
    fn run_once_recipients(&self, runner: &Member, is_first: bool) -> Vec<&Member> {
        let members = self.batch.hosts.members.iter();
        members.filter(|it| is_first || runner.journal.shares_result_with(&it.journal)).collect()
    }

    fn meta<'m>(&self, meta: Meta, runners: Runners<'m>) -> Result<Next<'m>, Halt> {
        let mut chosen = Vec::new();
        for (member, saved) in runners {
            if self.meta_applies(meta, member, &saved)? {
                chosen.push(member);
            }
        }
        if chosen.is_empty() {
            return Ok(Next::Continue);
        }
        if meta == Meta::FlushHandlers && self.task.is_handler {
            let error = Diagnostic::invalid("a handler cannot flush handlers");
            return Err(self.task.blame(error).into());
        }
        meta::run(self.batch, self.task, meta, &chosen)?;
        Ok(if meta == Meta::FlushHandlers { Next::FlushHandlers(chosen) } else { Next::Continue })
    }

    /// Evaluates a `meta` task's `when`. The answer is all that the journal keeps of such a task.
    fn meta_applies(
        &self,
        meta: Meta,
        member: &Member,
        saved: &SavedTask,
    ) -> Result<bool, Diagnostic> {
        let Self { batch, task, .. } = *self;
        let step = Step::first(&self.info, &member.host.name);
        if let Some(report) = saved.report(task, &step) {
            return Ok(!report.summary.says("skipped"));
        }
        let mut scope = batch.scope(task, Some(member))?;
        let writer =
            TaskWriter::new(&self.journal, &member.journal, saved, &mut scope, step.clone());
        let holds = Resolver::new(&scope, &task.keywords).all_hold(&task.keywords.when)?;
        let holds = writer.confirm_when(&scope, holds).map_err(|error| task.blame(error))?;
        let mut report = StepReport::new(step, map! { "skipped" => !holds });
        if !holds {
            let reason = meta::skip_reason(meta, &member.host.name);
            meta::note(&scope.run, &reason);
            report.result.set("skip_reason", reason);
            scope.run.sink().emit(Event::HostFinished(report.finished(std::time::Duration::ZERO)));
        }
        StepWriter::begin(&writer, 0).finish_task(&report).map(|()| holds)
    }
}
