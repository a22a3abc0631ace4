//! Acts on a task's result. It makes no difference whether the result is new or from the journal.

use refit_event::Status;
use refit_playbook::{Action, Task};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value, map};

use super::batch::Batch;
use super::effects;
use super::member::{Enclosing, Member, MemberStatus};
use crate::report::{Report, StepReport};
use crate::resume::FailedBy;

/// Applies the module's effects, notifies handlers, registers the result, counts it for the recap,
/// and fails the host if the task failed.
///
/// `member` ran the task, and `recipients` get its variables: with `run_once`, every host of the
/// batch.
pub fn apply(
    batch: &Batch<'_>,
    task: &Task,
    member: &Member,
    recipients: &[&Member],
    report: &Report,
    enclosing: Enclosing,
) -> Result<(), Diagnostic> {
    let summary = &report.summary;
    let (status, mut changed) = (summary.status(), summary.says("changed"));
    let succeeded = matches!(status, Status::Ok | Status::Changed);
    // Only now is it known which steps changed the inventory.
    let mut corrected = Vec::new();
    if succeeded {
        corrected = effects::apply(batch.context, report.steps(), member, recipients);
        corrected.retain(|_| task.changed_when.is_empty());
        changed |= corrected.iter().any(|(_, did_change)| *did_change);
    }
    if succeeded && changed {
        for name in report.steps().iter().flat_map(|step| &step.notify) {
            let notified = batch.handlers.notify(member, name, &batch.context.run);
            notified.map_err(|error| task.blame(error))?;
        }
    }
    if let Some(name) = &task.register {
        let mut result = summary.registered().with("changed", changed);
        if let Some(items) = report.items.as_ref().filter(|_| !corrected.is_empty()) {
            let mut results: Vec<_> = items.iter().map(|item| item.result.clone()).collect();
            for (index, did_change) in corrected {
                results[index].set("changed", did_change);
            }
            result.set("results", results);
        }
        let registered = map! { name => result };
        recipients.iter().for_each(|member| member.host.set(&registered));
    }
    let has_run = !matches!(status, Status::Skipped | Status::Unreachable);
    if let Some(role) = task.keywords.role.as_ref().filter(|_| has_run) {
        member.state.lock().roles_begun.insert(role.identity.clone());
    }

    let mut progress = member.host.progress.lock();
    if status.went_wrong() && !summary.ignored {
        let step = report.steps().iter().find(|step| step.went_wrong()).unwrap_or(summary);
        progress.failures.push(step.failure(recipients.len() > 1));
    }
    match status {
        Status::Skipped => progress.tally.skipped += 1,
        // An include counts once for each file that it loads.
        _ if succeeded && matches!(task.action, Action::Include(_)) => {}
        _ if succeeded || summary.ignored => {
            progress.tally.ok += 1;
            progress.tally.ignored += u64::from(summary.ignored);
            progress.tally.changed += u64::from(changed);
        }
        Status::Unreachable => {
            progress.tally.unreachable += 1;
            progress.unreachable = true;
            drop(progress);
            member.set_status(MemberStatus::Gone);
        }
        _ => {
            let tally = &mut progress.tally;
            *(if enclosing.rescue { &mut tally.rescued } else { &mut tally.failed }) += 1;
            drop(progress);
            member.fail(task, FailedBy::Result, enclosing)?;
            if enclosing.rescue {
                let variables = rescue_variables(task, summary);
                recipients.iter().for_each(|member| member.host.set(&variables));
            }
        }
    }
    Ok(())
}

/// `ansible_failed_task` and `ansible_failed_result`.
fn rescue_variables(task: &Task, report: &StepReport) -> Map {
    // The arguments are given as text, so that reading them does not render their templates.
    let data = |value: &Value| value.as_str().map_or_else(|| value.clone(), Value::from);
    let name =
        task.name.as_ref().map(|_| report.step.task.name.trim_start_matches(&task.qualified("")));
    let failed_task = map! {
        "name" => name.unwrap_or_default(),
        "action" => &task.action_name,
        "args" => task.arguments.given.iter().map(|(key, value)| (data(key), data(value))).collect::<Map>(),
        "no_log" => report.step.no_log,
        "register" => task.register.as_ref(),
        "tags" => task.keywords.tags.iter().collect::<Value>(),
    };
    map! { "ansible_failed_task" => failed_task, "ansible_failed_result" => report.result.clone() }
}
