//! `loop` and `with_*`.

use std::time::{Duration, Instant};

use refit_event::cue::Cue;
use refit_event::{Event, Item};
use refit_playbook::{Loop, invalid_variable_name, is_variable_name};
use refit_value::map;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value};

use super::item::Execution;
use crate::report::{LOOP_DETAILS, Report, StepReport};
use crate::resume::{LoopReports, StepWriter};
use crate::variables::{Resolver, Scope};

/// `loop_control`, rendered.
struct Control {
    variable: String,
    index_variable: Option<String>,
    pause: Option<Duration>,
    extended: bool,
    with_all_items: bool,
}

pub fn run(execution: &Execution<'_>, repeat: &Loop, scope: &mut Scope) -> Report {
    let items =
        execution.journal.earlier_items().map_or_else(|| new_items(execution, repeat, scope), Ok);
    let plan = items.and_then(|items| Ok((items, read_control(execution, repeat, scope)?)));
    let (items, control) = match plan {
        Ok(plan) => plan,
        Err(error) => {
            return Report { summary: without_items(execution, scope, error), items: None };
        }
    };
    let mut reports =
        LoopReports::new(execution.info.is_registered || scope.run.sink().shows_results());
    for (index, item) in items.one_or_many().iter().enumerate() {
        let writer = StepWriter::begin(execution.journal, index);
        if let Some(report) = writer.earlier_report() {
            Execution::expose_effect(scope, &report);
            execution.register(scope, &report);
            let is_last = report.ends_loop;
            reports.push(report);
            if is_last {
                break;
            }
            continue;
        }
        let pause = control.pause.filter(|_| index > 0).unwrap_or_default();
        if !scope.run.interrupt.sleep(pause) {
            let interrupted = Diagnostic::invalid("the run was interrupted before the loop ended");
            reports.push(execution.fault(scope, execution.step(None), interrupted));
            execution.journal.cut_short();
            break;
        }
        let began = Instant::now();
        let variables = control.variables(&items, index);
        scope.locals.update(&variables);
        scope.run.secrets().learn_variable(&control.variable, item);
        let label = repeat.label.as_ref().and_then(|label| scope.templar().render(label).ok());
        let may_change = label.is_none() || execution.task.register.is_some();
        let mut report = execution.run_item(
            scope,
            Some(Item { index, label: label.unwrap_or_else(|| item.clone()) }),
            &writer,
        );
        if let Some(label) = repeat.label.as_ref().filter(|_| may_change) {
            relabel(execution, label, scope, &mut report);
        }
        report.result.update(&variables);
        report.loop_variables = variables;

        report.ends_loop = breaks(execution, repeat, scope, &mut report);
        if execution.is_shown(&report) {
            scope.run.sink().emit(Event::ItemFinished(report.finished(began.elapsed())));
        } else {
            scope.run.sink().cue(Cue::IncludeChosen(report.finished(began.elapsed())));
        }
        writer.finish_item(&report);
        let is_last = report.ends_loop || execution.journal.check().is_err();
        reports.push(report);
        if is_last {
            break;
        }
    }
    let reports = reports.finish();
    Report { summary: summarise(execution, scope, &reports), items: Some(reports) }
}

fn new_items(execution: &Execution<'_>, repeat: &Loop, scope: &Scope) -> Result<Value, Diagnostic> {
    let templar = scope.templar();
    let items = match &repeat.lookup {
        Some(lookup) => {
            templar.lookup(&execution.task.action_name, lookup, &repeat.source).map(Value::from)
        }
        None => templar.render(&repeat.source),
    };
    match items.map_err(|error| error.diagnostic())? {
        items @ Value::List(_) => {
            execution.journal.note_items(Some(&items));
            Ok(items)
        }
        other => {
            let message =
                format!("The `loop` value must resolve to a 'list', not '{}'.", other.type_name());
            Err(Diagnostic::invalid(message).help("for a lookup, use `query` or `wantlist=True`"))
        }
    }
}

fn read_control(
    execution: &Execution<'_>,
    repeat: &Loop,
    scope: &Scope,
) -> Result<Control, Diagnostic> {
    let resolver = Resolver::new(scope, &execution.task.keywords);
    let name = |keyword, value| match resolver.read::<String>(keyword, value)? {
        Some(name) if !is_variable_name(&name) => Err(invalid_variable_name(&name)),
        name => Ok(name),
    };
    Ok(Control {
        variable: name("loop_var", Some(&repeat.variable))?.unwrap_or_else(|| "item".into()),
        index_variable: name("index_var", repeat.index_variable.as_ref())?,
        pause: resolver.read("pause", repeat.pause.as_ref())?,
        extended: resolver.read("extended", repeat.extended.as_ref())?.unwrap_or(false),
        with_all_items: resolver
            .read("extended_allitems", repeat.extended_all_items.as_ref())?
            .unwrap_or(true),
    })
}

/// A loop that cannot be rendered is no error if `when` skips the task anyway.
fn without_items(execution: &Execution<'_>, scope: &Scope, error: Diagnostic) -> StepReport {
    match execution.skip(scope, &execution.step(None)) {
        Ok(Some(skipped)) => skipped,
        Ok(None) | Err(_) => execution.fault(scope, execution.step(None), error),
    }
}

/// Renders `loop_control.label` again, since it may use the item's own result. As in Ansible, the
/// item fails if the label is still undefined.
fn relabel(execution: &Execution<'_>, label: &Value, scope: &mut Scope, report: &mut StepReport) {
    let rendered = scope.templar().render(label);
    match rendered {
        Ok(label) => {
            if let Some(item) = &mut report.step.item {
                item.label = label;
            }
        }
        Err(error) if error.is_undefined() && !report.went_wrong() => {
            report.force_failure();
            report.result.set("msg", format!("Failed to template loop_control.label: {error}"));
            report.diagnostic = Some(execution.task.blame(error.diagnostic()));
            execution.conclude(scope, report);
        }
        Err(_) => {}
    }
}

/// `break_when`.
fn breaks(
    execution: &Execution<'_>,
    repeat: &Loop,
    scope: &Scope,
    report: &mut StepReport,
) -> bool {
    if repeat.break_when.is_empty() {
        return false;
    }
    match Resolver::new(scope, &execution.task.keywords).all_hold(&repeat.break_when) {
        Ok(breaks) => breaks,
        Err(error) => {
            *report = execution.fault(scope, report.step.clone(), error);
            true
        }
    }
}

/// The result of the whole loop, as Ansible registers it.
fn summarise(execution: &Execution<'_>, scope: &Scope, items: &[StepReport]) -> StepReport {
    let any = |flag| items.iter().any(|item| item.says(flag));
    let results: Value = items.iter().map(|item| item.result.clone()).collect();
    let mut result = map! { "changed" => any("changed"), "results" => results };
    let skipped = items.iter().all(|item| item.says("skipped"));
    result.set("skipped", skipped);
    match () {
        () if items.is_empty() => result.set("skipped_reason", "No items in the list"),
        () if any("failed") => {
            result.update(&map! { "failed" => true, "msg" => "One or more items failed" })
        }
        () if skipped => result.set("msg", "All items skipped"),
        () => result.set("msg", "All items completed"),
    }
    if any("unreachable") {
        result.set("unreachable", true);
    }
    let warnings = items.iter().filter_map(|item| item.result.get("warnings"));
    let warnings: Vec<_> = warnings.flat_map(Value::one_or_many).cloned().collect();
    if !warnings.is_empty() {
        result.set("warnings", warnings);
    }
    let mut summary = StepReport::new(execution.step(None), result);
    summary.step.no_log =
        items.iter().any(|item| item.step.no_log) || (items.is_empty() && execution.no_log(scope));
    let mut trouble = items.iter().filter(|item| item.went_wrong()).peekable();
    summary.ignored = trouble.peek().is_some() && trouble.all(|item| item.ignored);
    summary
}

impl Control {
    fn variables(&self, all: &Value, index: usize) -> Map {
        let items = all.one_or_many();
        let mut variables =
            map! { &self.variable => items.get(index), "ansible_loop_var" => &self.variable };
        if let Some(name) = &self.index_variable {
            variables.update(&map! { name => index, "ansible_index_var" => name });
        }
        if self.extended {
            let mut details = map! {
                "index" => index + 1,
                "index0" => index,
                "first" => index == 0,
                "last" => index + 1 == items.len(),
                "length" => items.len(),
                "revindex" => items.len() - index,
                "revindex0" => items.len() - index - 1,
            };
            let previous = index.checked_sub(1).and_then(|index| items.get(index));
            let optional = [
                ("allitems", self.with_all_items.then_some(all)),
                ("nextitem", items.get(index + 1)),
                ("previtem", previous),
            ];
            details.extend(
                optional
                    .into_iter()
                    .filter_map(|(name, value)| Some((name.into(), value?.clone()))),
            );
            variables.set(LOOP_DETAILS, details);
        }
        variables
    }
}
