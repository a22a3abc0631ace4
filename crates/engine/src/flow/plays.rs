//! One play: its hosts, their order, and the batches that `serial` makes of them.

use std::sync::Arc;

use refit_event::board::Turn;
use refit_event::cue::Cue;
use refit_event::{Event, Tally};
use refit_playbook::Play;
use refit_value::source::Diagnostic;
use refit_value::{Text, Value};

use super::banner::{self, LateBanner};
use super::batch::Batch;
use super::board::announce_turn;
use super::context::FlowContext;
use super::halt::{Flow, Halt};
use super::walk::Walk;
use crate::resume::{HostJournal, PlayJournal};
use crate::run::{HostState, Run};
use crate::variables::{PlayHosts, PlayState, Resolver, Scope};

pub fn run(context: &FlowContext, play: &Arc<Play>) -> Flow {
    let _span =
        tracing::info_span!(target: "refit::engine", "play", name = %play.label()).entered();
    let run = &context.run;
    // Entering another folder closes the local sessions.
    context.journal.release_commands()?;
    run.enter_folder(&play.dir)?;
    context.board.enter(play);
    let (state, journal) = (PlayState::new(play), PlayJournal::begin(&context.journal, play));
    let answers = journal.prompt_answers(&Scope::new(run, Some(&state), None, None)?)?;
    run.secrets().learn_variables(&answers);
    Arc::make_mut(&mut state.shared.write().vars).extend(answers);

    let scope = Scope::new(run, Some(&state), None, None)?;
    let resolver = Resolver::new(&scope, &play.keywords);
    let name = name_of(play, &resolver);
    state.shared.write().name.clone_from(&name);
    let chooser = Resolver::new(&scope, &play.keywords);
    let names = choose_hosts(run, play, &chooser)?;
    // If `hosts` uses `random` or the like, a resumed run keeps the hosts that it gave the first
    // time.
    let names = journal.earlier_hosts().filter(|_| chooser.templar.was_volatile()).unwrap_or(names);
    run.inventory.preload(names.iter(), &run.config)?;
    run.hosts.fact_cache.open()?;
    let hosts: Vec<_> = names.iter().map(|name| run.host(name)).collect();
    state.shared.write().hosts = PlayHosts::new(&hosts);
    if hosts.is_empty() {
        banner::announce(context, &state, &[]);
    }

    let mut sizes = batch_sizes(play, &resolver, hosts.len())?;
    let mut queue = in_order(&hosts, play, &resolver)?;
    journal.keep_order(&mut queue, run)?;
    announce_turn(context, play, &queue, Turn::Queued);
    let mut waiting = queue.as_slice();
    while !waiting.is_empty() {
        let (members, rest) =
            waiting.split_at(sizes.next().unwrap_or(usize::MAX).min(waiting.len()));
        let had_begun = members
            .iter()
            .any(|host| HostJournal::new(&context.journal, &host.name).is_replaying());
        if !had_begun {
            context.check_timetable();
            postpone_if_stopped(context, play, waiting)?;
            banner::announce(context, &state, &remaining(members));
        }
        announce_turn(context, play, members, Turn::Begun);
        waiting = rest;
        tracing::info!(target: "refit::engine::flow::plays", "play {name}: a batch of {}, {} to go", members.len(), waiting.len());
        let banner = LateBanner(had_begun.then(|| remaining(members)).into());
        let batch = Batch::new(context, &state, members, &resolver, banner)?;
        let walked = Walk::new(&batch, &resolver)?.run();
        if walked.is_ok() {
            announce_turn(context, play, members, Turn::Done);
        }
        if matches!(walked, Ok(()) | Err(Halt::EndPlay | Halt::EndBatch | Halt::Postponed)) {
            postpone_if_stopped(context, play, waiting)?;
        }
        let (halt, rule) = match walked {
            Err(Halt::EndPlay) => break,
            Ok(()) | Err(Halt::EndBatch) => match batch.hosts.stopping_rule() {
                Some(rule) => (Halt::BatchLost, rule),
                None => continue,
            },
            Err(Halt::TooManyFailed) => (Halt::TooManyFailed, "max_fail_percentage was exceeded"),
            Err(Halt::Interrupted) => (Halt::Interrupted, "the run was interrupted"),
            Err(halt) => return Err(halt),
        };
        if matches!(halt, Halt::TooManyFailed) {
            run.sink().cue(Cue::NoHostsLeft);
        }
        let not_attempted: Vec<_> = waiting.iter().map(|host| host.name.clone()).collect();
        run.sink().emit(Event::PlayStopped { rule, not_attempted: &not_attempted });
        return Err(halt);
    }
    Ok(())
}

/// A play without a name is named after its `hosts`. What cannot be rendered is shown as it is
/// written.
fn name_of(play: &Play, resolver: &Resolver<'_>) -> String {
    let rendered = match &play.name {
        Some(name) => resolver.read("name", Some(name)).ok().flatten(),
        None => resolver
            .read("hosts", Some(&play.hosts))
            .ok()
            .flatten()
            .filter(|_| play.hosts.as_list().is_none()),
    };
    rendered.unwrap_or_else(|| play.label())
}

/// A play's name and its `hosts`, rendered as far as they can be before it runs.
pub fn heading_of(run: &Arc<Run>, play: &Arc<Play>) -> (String, Value) {
    let Ok(scope) = Scope::new(run, Some(&PlayState::new(play)), None, None) else {
        return (play.label(), play.hosts.clone());
    };
    let resolver = Resolver::new(&scope, &play.keywords);
    let hosts = resolver.templar.render(&play.hosts).unwrap_or_else(|_| play.hosts.clone());
    (name_of(play, &resolver), hosts)
}

/// The hosts that a play would run on.
pub fn hosts_of(run: &Arc<Run>, play: &Arc<Play>) -> Result<Vec<Text>, Diagnostic> {
    let scope = Scope::new(run, Some(&PlayState::new(play)), None, None)?;
    choose_hosts(run, play, &Resolver::new(&scope, &play.keywords))
        .map_err(|error| error.at(&play.position))
}

fn choose_hosts(run: &Run, play: &Play, resolver: &Resolver<'_>) -> Result<Vec<Text>, Diagnostic> {
    let patterns = resolver.templar.render(&play.hosts).map_err(|error| Diagnostic {
        problem: refit_value::source::Problem::Syntax,
        ..error.diagnostic()
    })?;
    let patterns = patterns.one_or_many().iter().flat_map(Value::one_or_many).map(Value::to_string);
    let patterns: Vec<_> = patterns.collect();
    let hosts = run.inventory.select(&patterns, run.sink())?;
    match run.settings.slice {
        Some(slice) => slice.share(play, &patterns, hosts),
        None => Ok(hosts),
    }
}

fn in_order(
    hosts: &[Arc<HostState>],
    play: &Play,
    resolver: &Resolver<'_>,
) -> Result<Vec<Arc<HostState>>, Diagnostic> {
    let mut hosts = hosts.to_vec();
    match resolver.read::<String>("order", play.order.as_ref())?.as_deref() {
        None | Some("inventory") => {}
        Some("reverse_inventory") => hosts.reverse(),
        Some("sorted") => hosts.sort_by(|left, right| left.name.cmp(&right.name)),
        Some("reverse_sorted") => hosts.sort_by(|left, right| right.name.cmp(&left.name)),
        Some("shuffle") => fastrand::shuffle(&mut hosts),
        Some(other) => {
            return Err(Diagnostic::invalid(format!("`{other}` is not an order")).help(
                "the orders are inventory, reverse_inventory, sorted, reverse_sorted and shuffle",
            ));
        }
    }
    Ok(hosts)
}

fn postpone_if_stopped(context: &FlowContext, play: &Play, waiting: &[Arc<HostState>]) -> Flow {
    let Some(reason) = context.timetable.stopped() else { return Ok(()) };
    let mut waiting = waiting.to_vec();
    // Only a play with `serial` is a host's turn in a bundled playbook. The others borrow a host
    // that may be done.
    if play.keywords.bundled.is_some() && play.serial.is_none() {
        waiting.retain(|host| host.tally() == Tally::default());
    }
    let (reason, not_attempted) = (&reason.to_string(), &remaining(&waiting));
    context.run.sink().emit(Event::Postponed { reason, not_attempted });
    Err(Halt::Postponed)
}

/// The names of the hosts that have not failed.
fn remaining(hosts: &[Arc<HostState>]) -> Vec<Text> {
    hosts.iter().filter(|host| !host.is_lost()).map(|host| host.name.clone()).collect()
}

/// The sizes that `serial` gives. The last one repeats.
fn batch_sizes(
    play: &Play,
    resolver: &Resolver<'_>,
    total: usize,
) -> Result<impl Iterator<Item = usize> + use<>, Diagnostic> {
    let size = |value: &Value| {
        let size = match value.as_str().and_then(|text| text.strip_suffix('%')) {
            Some(percent) => percent
                .trim()
                .parse::<usize>()
                .ok()
                .map(|it| (total.saturating_mul(it) / 100).max(1)),
            None => value
                .to_int()
                .map(|size| usize::try_from(size).ok().filter(|size| *size > 0).unwrap_or(total)),
        };
        size.ok_or_else(|| {
            Diagnostic::invalid(format!(
                "`serial` must be a number or a percentage, not {}",
                value.repr()
            ))
        })
    };
    let serial = if total == 0 {
        None
    } else {
        resolver.read::<Vec<Value>>("serial", play.serial.as_ref())?
    };
    let sizes = serial.unwrap_or_default().iter().map(size).collect::<Result<Vec<_>, _>>()?;
    let last = sizes.last().copied().unwrap_or(total);
    Ok(sizes.into_iter().chain(std::iter::repeat(last)))
}
