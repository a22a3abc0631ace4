use refit_host::Command;
use refit_module::{Cause, Choice, Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::Map;

use super::image;
use super::queue::Turn;
use super::settings::Settings;
use crate::maintenance::boot;
use crate::plan::job::{self, Job, Verdict};
use crate::plan::progress::{Progress, Stage};
use crate::plan::{Identity, Step};

/// Runs the Plan's `prepare` or `upgrade` with its Secrets, and waits out any restart that it causes.
/// A step that an earlier run started is followed, and not run again. Returns `restarted`, and the
/// command's output.
#[derive(Params)]
pub struct PlanStep {
    /// Which of the two.
    step: Which,
    #[param(flatten)]
    settings: Settings,
}

#[derive(Choice, Clone, Copy)]
enum Which {
    Prepare,
    Upgrade,
}

refit_module::register!(PlanStep);

impl Module for PlanStep {
    const NAMES: &[&str] = &["refit.k8s.plan_step"];
    const SUPPORTS_CHECK: bool = false;

    /// A node that is lost in mid-step has failed: a play would go on past one that is unreachable.
    fn run(self, cx: &Context<'_>) -> ModuleResult {
        self.see_through(cx).map_err(|failure| Failure { cause: Cause::Failed, ..failure })
    }
}

impl PlanStep {
    fn see_through(&self, cx: &Context<'_>) -> ModuleResult {
        let turn = Turn::of(cx)?;
        let (site, mut progress) = (turn.site(), turn.progress()?);
        let (step, during, after) = match self.step {
            Which::Prepare => (Step::Prepare, Stage::Preparing, Stage::Preparing),
            Which::Upgrade => (Step::Upgrade, Stage::Upgrading, Stage::Upgraded),
        };
        if ![Stage::Preparing, during].contains(&progress.stage) {
            return Ok(Outcome::skipped("an earlier run has done this"));
        }
        let id = Job::id(&progress.attempt, step);
        let Some((line, command)) = self.command(cx, &turn, &progress, step)? else {
            return Ok(Outcome::skipped("the Plan has no such step"));
        };
        progress.stage = during;
        turn.session.change(|| turn.note(&progress))?;

        let (output, is_late) =
            cx.shielded("the Plan's step", || self.follow(cx, &turn, &id, &line, command))?;
        let with_output = |error| Failure::from(error).with_all(output.clone());
        let verdict =
            if is_late { None } else { Some(site.outlast(&id, self.settings.patience(), cx)) };
        let verdict = verdict.transpose().map_err(with_output)?;
        progress.failure = complaint(verdict).map(|cause| format!("`{}` {cause}", step.name()));
        progress.stage = if progress.failure.is_none() { after } else { during };
        let tidied = site.tidy();
        turn.note(&progress).and(tidied).map_err(with_output)?;
        site.machine.host.acknowledge(&id);

        if let Some(failure) = progress.failure {
            let message = format!("Plan {}: {failure}", turn.resolved.plan.name);
            return Err(Failure::new(message).with_all(output).with("changed", true));
        }
        Ok(Outcome::new(true)
            .with_all(output)
            .with("restarted", verdict == Some(Verdict::Restarted)))
    }

    /// With the line to show for it.
    fn command(
        &self,
        cx: &Context<'_>,
        turn: &Turn<'_>,
        progress: &Progress,
        step: Step,
    ) -> Result<Option<(String, Command)>, Failure> {
        let Some(container) = turn.resolved.plan.container(step) else { return Ok(None) };
        let id = Job::id(&progress.attempt, step);
        if turn.site().last_job()?.as_ref() == Some(&id) {
            return Ok(Some(("(started by an earlier run)".to_owned(), job::follower(&id))));
        }
        let image = image::provide(cx, &turn.resolved, container, self.settings.socket.as_ref())?;
        let pod = Identity { node: &turn.node, attempt: &progress.attempt };
        let job = Job::new(&id, &turn.resolved, container, &pod, image.as_ref())?;
        for name in job.dropped {
            let position = &container.position;
            cx.warn(format!(
                "{position}: the variable {name} is left out: a shell has no such names"
            ));
        }
        Ok(Some((job.line, job.command)))
    }

    /// Logs the command's output for as long as there is any. Gives that, and whether the deadline
    /// ended it. How else it ended is for the node's record to say, which outlasts a restart.
    fn follow(
        &self,
        cx: &Context<'_>,
        turn: &Turn<'_>,
        id: &str,
        line: &str,
        mut command: Command,
    ) -> Result<(Map, bool), Failure> {
        let (machine, mut output) = (turn.site().machine, Map::new());
        loop {
            let failure = match cx.logged(line, |on_output| machine.host.run(&command, on_output)) {
                Ok(ran) => return Ok((ran.values(), false)),
                Err(failure) => failure,
            };
            output.extend(failure.values.into_iter().filter(|(_, value)| value.is_truthy()));
            if !matches!(failure.cause, Cause::Unreachable) {
                return Ok((output, matches!(failure.cause, Cause::TimedOut)));
            }
            boot::await_up(machine, None, cx, self.settings.boot_timeout)
                .map_err(|error| Failure::from(error).with_all(output.clone()))?;
            command = job::follower(id);
        }
    }
}

/// There is no verdict on a step that ran out of time.
fn complaint(verdict: Option<Verdict>) -> Option<String> {
    Some(match verdict {
        Some(Verdict::Succeeded | Verdict::Restarted) => return None,
        Some(Verdict::Exited(code)) => format!("exited with {code}"),
        Some(Verdict::Killed) => "was killed".to_owned(),
        Some(Verdict::NotStarted) => "could not be started".to_owned(),
        None => "was ended at its deadline, jobActiveDeadlineSecs".to_owned(),
    })
}
