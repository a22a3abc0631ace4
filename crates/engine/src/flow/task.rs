//! One task on many hosts, and what its results mean for them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use refit_event::{Event, Status, Step, TaskInfo};
use refit_host::parallel;
use refit_module::Effect;
use refit_playbook::{Action, Keyword, Strategy, Task};
use refit_value::Value;
use refit_value::map;
use refit_value::source::{Diagnostic, is_secret_name};

use super::batch::{Batch, Shelter};
use super::member::{Member, Standing, standing};
use super::{Flow, Halt, meta, turns};
use crate::Run;
use crate::replay::{Digester, Identity, Recall, Sheet, Turn};
use crate::step::{Execution, Report, Resolver, StepReport};

/// How a task is spread over its hosts. The first host's variables decide.
struct Spread {
    once: bool,
    is_fatal: bool,
    threads: usize,
    throttle: Option<usize>,
    only_computes: bool,
}

impl Batch<'_> {
    pub(super) fn task(&self, task: &Arc<Task>, members: &[&Member], shelter: Shelter) -> Flow {
        if self.run.interrupt.is_requested() {
            return Err(Halt::Interrupted);
        }
        if self.run.timetable.stopped().is_some() {
            return Err(Halt::Postponed);
        }
        self.halt.lock().clone().map_or(Ok(()), Err)?;
        let Some(first) = members.first() else { return Ok(()) };
        if !self.selects(task, members)? {
            return Ok(());
        }
        self.run.admit_to_slice(task)?;
        let scope = self.scope(task, Some(first))?;
        let resolver = Resolver::new(&scope, &task.keywords);
        let spread = self.spread(task, &resolver).map_err(|error| task.blame(error))?;
        let sheet = Sheet {
            replay: self.replay,
            identity: Identity::of(task, spread.only_computes),
            digester: Digester::new(
                self.replay,
                self.strategy == Strategy::Linear || self.members.len() == 1,
            ),
            has_rescue: shelter.rescue,
        };
        let runners = self.runners(task, &sheet, members, spread.once)?;
        let is_news = runners.iter().any(|(_, recall)| !recall.is_finished());
        let info = self.describe(task, &resolver, &runners);
        drop(resolver);
        drop(scope);
        if is_news {
            self.announce(&info)?;
        }
        if let Action::Meta(meta) = task.action {
            return self.meta(meta, task, &info, &sheet, &runners, shelter);
        }

        let threads = if is_news { spread.threads } else { 1 };
        let reports = parallel::map(&runners, threads, |(member, recall)| {
            self.execute(task, &info, &sheet, member, recall, &spread)
        });
        let (mut finished, mut has_new_trouble) = (Vec::with_capacity(reports.len()), false);
        for ((member, recall), report) in runners.into_iter().zip(reports) {
            let Some(report) = report? else { continue };
            self.replay.review(task, &sheet.identity, &recall, &report);
            has_new_trouble |= !recall.is_finished() && report.summary.is_trouble();
            member.state.lock().position = recall.position();
            for sharer in if spread.once { members } else { std::slice::from_ref(&member) } {
                let step = || Step::first(&info, &member.host.name);
                sharer.state.lock().hindsight.add(task, &recall, step);
            }
            finished.push((member, report));
        }
        for (index, (member, report)) in finished.iter().enumerate() {
            let sharers = spread.once.then(|| self.sharers(member, index == 0));
            let audience = sharers.as_deref().unwrap_or(std::slice::from_ref(member));
            self.absorb(task, member, audience, report, shelter)?;
        }
        let includes = self.load_includes(task, &finished, shelter, is_news)?;

        let is_trouble = |(member, _): &(&Member, Report)| member.standing() != Standing::Active;
        if finished.iter().any(is_trouble) {
            self.spread_failure(task, members, &spread, shelter, has_new_trouble)?;
        }
        if spread.is_fatal && shelter.rescue {
            self.divert_as_before(task, members);
        }
        drop(finished);
        includes
            .iter()
            .try_for_each(|include| self.items(&include.content.items, &include.members, shelter))
    }

    fn describe(
        &self,
        task: &Task,
        resolver: &Resolver<'_>,
        runners: &[(&Member, Recall)],
    ) -> Arc<TaskInfo> {
        // A name that uses the loop's item cannot be rendered, and is shown as written.
        let name = resolver.read::<String>("name", task.name.as_ref()).ok().flatten();
        // A task keeps its number from life to life, above all for a host that is not done with it.
        let numbers = runners.iter().filter_map(|(_, it)| Some((it.is_finished(), it.number()?)));
        let next = || self.run.tasks_started.fetch_add(1, Ordering::Relaxed) + 1;
        Arc::new(TaskInfo {
            number: numbers.min().map_or_else(next, |(_, number)| number),
            name: name.map_or_else(|| task.label(), |name| task.qualified(&name)),
            written_name: task.label(),
            module: task.action_name.to_string(),
            is_registered: task.register.is_some(),
            prints_secret: task.register.as_deref().is_some_and(is_secret_name),
            position: Some(task.position.clone()),
            is_handler: task.is_handler,
            host_count: (self.strategy == Strategy::Linear)
                .then(|| runners.iter().filter(|(_, it)| !it.is_finished()).count()),
        })
    }

    fn announce(&self, info: &Arc<TaskInfo>) -> Flow {
        // Under the free strategy, no host may start before the play is announced.
        let mut unannounced = self.unannounced.lock();
        if let Some(hosts) = &*unannounced {
            // Replaying touched no host, so this is the batch's start as far as the clock goes.
            let Run { timetable, settings, .. } = &**self.run;
            timetable.check(settings.window.as_ref(), settings.deadline);
            if timetable.stopped().is_some() {
                return Err(Halt::Postponed);
            }
            let name = &self.state.shared.read().name.clone();
            let position = Some(&self.state.play.position);
            let written_name = &self.state.play.label();
            self.run.sink().emit(Event::PlayStarted { name, written_name, position, hosts });
        }
        *unannounced = None;
        drop(unannounced);
        self.run.sink().emit(Event::TaskStarted(info));
        Ok(())
    }

    fn spread(&self, task: &Task, resolver: &Resolver<'_>) -> Result<Spread, Diagnostic> {
        let effect = match &task.action {
            Action::Module(Value::Str(name)) => {
                refit_module::find(name).map_or(Effect::OnHost, |module| module.effect)
            }
            Action::Module(_) => Effect::OnHost,
            Action::Include(_) | Action::Meta(_) => Effect::None,
        };
        let in_lockstep = self.strategy == Strategy::Linear;
        let once = resolver.flag(Keyword::RunOnce, false)?
            || matches!(effect, Effect::OncePerPlay | Effect::AddsHost);
        let is_fatal = resolver.flag(Keyword::AnyErrorsFatal, self.run.config.any_errors_fatal)?;
        if (once || is_fatal) && !in_lockstep {
            let warning =
                "the free strategy ignores `run_once` and `any_errors_fatal`, as in Ansible";
            self.run.warn(Diagnostic::warning(warning).at(&task.position));
        }
        let throttle = resolver.get::<usize>(Keyword::Throttle)?.filter(|limit| *limit > 0);
        let may_wait = effect == Effect::OnHost
            || task.retry.retries.is_some()
            || !task.retry.until.is_empty();
        // Work that only computes gains nothing from a thread a host, and keeps its order without.
        let useful = if may_wait { usize::MAX } else { self.members.len().div_ceil(64).min(16) };
        Ok(Spread {
            once: match task.action {
                Action::Meta(meta) => meta::is_shared(meta),
                _ => once && in_lockstep,
            },
            only_computes: !matches!(effect, Effect::OnHost | Effect::OncePerPlay),
            is_fatal: (once || is_fatal) && in_lockstep,
            threads: self.run.hosts_at_once().min(useful).min(throttle.unwrap_or(usize::MAX)),
            throttle: throttle.filter(|_| !in_lockstep),
        })
    }

    /// Gives nothing for a host that an interrupt reached first.
    fn execute(
        &self,
        task: &Arc<Task>,
        info: &Arc<TaskInfo>,
        sheet: &Sheet<'_>,
        member: &Member,
        recall: &Recall,
        spread: &Spread,
    ) -> Result<Option<Report>, Diagnostic> {
        let step = Step::first(info, &member.host.name);
        if let Some(report) = recall.report(&step) {
            return Ok(Some(turns::renew_notify(task, report)));
        }
        let run = || {
            if self.run.interrupt.is_requested() {
                return Ok(None);
            }
            let scope = self.watched_scope(task, member)?;
            let turn = Turn::new(sheet, recall, &scope, step, member.hindsight());
            let report = Execution { task, info, host: &member.host, turn }.run(scope);
            report.map(Some).map_err(|error| task.blame(error))
        };
        match spread.throttle {
            Some(limit) => self.throttles.hold(task.position.to_string(), limit, run),
            None => run(),
        }
    }

    /// Counts a result, and acts on it. `audience` gets its variables: with `run_once`, every host.
    fn absorb(
        &self,
        task: &Task,
        member: &Member,
        audience: &[&Member],
        report: &Report,
        shelter: Shelter,
    ) -> Flow {
        let summary = &report.summary;
        let (status, mut changed) = (summary.status(), summary.says("changed"));
        if matches!(status, Status::Ok | Status::Changed) {
            for step in report.steps().iter().filter(|step| !step.says("skipped")) {
                changed |=
                    self.apply_effect(step, member, audience)? && task.changed_when.is_empty();
            }
            if changed {
                let names = report.steps().iter().flat_map(|step| &step.notify);
                self.notify(member, names).map_err(|error| task.blame(error))?;
            }
        }
        if let Some(name) = &task.register {
            let registered = map! { name => summary.result.clone().with("changed", changed) };
            audience.iter().for_each(|member| member.host.set(&registered));
        }
        let was_reached = !matches!(status, Status::Skipped | Status::Unreachable);
        if let Some(role) = task.keywords.role.as_ref().filter(|_| was_reached) {
            member.state.lock().roles_begun.insert(role.identity.clone());
        }

        let mut progress = member.host.progress.lock();
        match status {
            Status::Skipped => progress.tally.skipped += 1,
            // An include counts once for each file that it loads.
            Status::Ok | Status::Changed if matches!(task.action, Action::Include(_)) => {}
            _ if summary.ignored || matches!(status, Status::Ok | Status::Changed) => {
                progress.tally.ok += 1;
                progress.tally.ignored += u64::from(summary.ignored);
                progress.tally.changed += u64::from(changed);
            }
            Status::Unreachable => {
                progress.tally.unreachable += 1;
                progress.unreachable = true;
                drop(progress);
                member.stand(Standing::Gone);
            }
            _ => {
                drop(progress);
                Self::fail(task, member, audience, summary, shelter);
            }
        }
        Ok(())
    }

    pub(super) fn fail(
        task: &Task,
        member: &Member,
        audience: &[&Member],
        report: &StepReport,
        shelter: Shelter,
    ) {
        member.fail(task, false);
        let tally = &mut member.host.progress.lock().tally;
        if !shelter.rescue {
            tally.failed += 1;
            return;
        }
        tally.rescued += 1;
        let data = |value: &Value| value.as_str().map_or_else(|| value.clone(), Value::from);
        let name = task
            .name
            .as_ref()
            .map(|_| report.step.task.name.trim_start_matches(&task.qualified("")));
        let failed_task = map! {
            "name" => name.unwrap_or_default(),
            "action" => &task.action_name,
            "args" => task.arguments.given.iter().map(|(key, value)| (data(key), data(value))).collect::<refit_value::Map>(),
            "register" => task.register.as_ref(),
            "tags" => task.keywords.tags.iter().collect::<Value>(),
        };
        let variables = map! { "ansible_failed_task" => failed_task, "ansible_failed_result" => report.result.clone() };
        audience.iter().for_each(|member| member.host.set(&variables));
    }

    /// Applies `any_errors_fatal` and `max_fail_percentage` after a task that some host failed.
    fn spread_failure(
        &self,
        task: &Task,
        members: &[&Member],
        spread: &Spread,
        shelter: Shelter,
        is_new: bool,
    ) -> Flow {
        let everyone: Vec<_> = self.members.iter().collect();
        let fail_all = |members: &[&Member], shelter| {
            // What a host finished in an earlier life, a new failure cannot take back.
            let is_spared = |member: &&Member| is_new && self.replay.is_ahead(&member.host);
            let active = standing(members, Standing::Active).into_iter();
            active
                .filter(|member| !is_spared(member))
                .try_for_each(|member| self.drag(member, task, shelter))
        };
        if spread.is_fatal {
            self.met_fatal_error.store(true, Ordering::Relaxed);
            // Hosts that are elsewhere in the play cannot join this task's rescue.
            fail_all(if shelter.rescue { members } else { &everyone }, shelter)?;
        }
        if !shelter.rescue {
            // They may still have an `always` to run, but the others no longer count on them.
            let failed = standing(&everyone, Standing::Failed);
            self.state
                .shared
                .write()
                .ended
                .extend(failed.iter().map(|member| member.host.name.clone()));
        }
        self.settle(members, shelter);
        self.count_hosts();

        let failed = everyone.iter().filter(|member| member.host.progress.lock().failed).count();
        #[expect(clippy::cast_precision_loss, reason = "host counts are small")]
        let share = 100.0 * failed as f64 / self.hosts.len() as f64;
        if self.strategy == Strategy::Linear
            && self.max_fail_percentage.is_some_and(|most| share > most)
        {
            fail_all(&everyone, Shelter::default())?;
            return Err(Halt::TooManyFailed);
        }
        Ok(())
    }
}
