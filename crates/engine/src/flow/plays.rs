//! A playbook's plays, and each play's batches.

use std::sync::Arc;

use refit_event::Event;
use refit_playbook::{Condition, Play, PlaybookEntry};
use refit_value::source::Diagnostic;
use refit_value::{Text, Value};

use super::batch::Batch;
use super::{Flow, Halt};
use crate::Run;
use crate::step::Resolver;
use crate::variables::{HostState, PlayState, Scope};

/// A `repeat_while` that needs more passes than this is taken for a mistake.
const MAX_PASSES: usize = 1000;

pub fn run_entries(run: &Arc<Run>, entries: &[PlaybookEntry]) -> Flow {
    entries.iter().try_for_each(|entry| match entry {
        PlaybookEntry::Play(play) => run_play(run, play).map_err(|halt| match halt {
            Halt::Error(error) => Halt::Error(error.at(&play.position)),
            other => other,
        }),
        PlaybookEntry::Repeat { conditions, entries } => repeat(run, conditions, entries),
    })
}

fn repeat(run: &Arc<Run>, conditions: &[Condition], entries: &[PlaybookEntry]) -> Flow {
    for _ in 0..MAX_PASSES {
        let scope = Scope::new(run, None, None, Some(&run.host("localhost")))?;
        if !Resolver::new(&scope, &refit_playbook::Keywords::default()).all_hold(conditions)? {
            return Ok(());
        }
        drop(scope);
        run_entries(run, entries)?;
    }
    let endless =
        Diagnostic::invalid(format!("`repeat_while` still holds after {MAX_PASSES} passes"));
    Err(conditions.iter().fold(endless, |error, condition| error.at(&condition.position)).into())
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
    let hosts = run.select(&patterns)?;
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

fn run_play(run: &Arc<Run>, play: &Arc<Play>) -> Flow {
    let replay = run.replay()?;
    // Entering another folder ends the local sessions.
    replay.settle()?;
    run.enter_folder(&play.dir)?;
    let state = PlayState::new(play);
    let key = replay.begin_play(play);
    let answers = replay.answers(&key, play, &Scope::new(run, Some(&state), None, None)?)?;
    run.learn_secrets(&answers);
    Arc::make_mut(&mut state.shared.write().vars).extend(answers);

    let scope = Scope::new(run, Some(&state), None, None)?;
    let resolver = Resolver::new(&scope, &play.keywords);
    let by_hosts = || {
        resolver
            .read("hosts", Some(&play.hosts))
            .ok()
            .flatten()
            .filter(|_| play.hosts.as_list().is_none())
    };
    let name = play
        .name
        .as_ref()
        .map_or_else(by_hosts, |name| resolver.read("name", Some(name)).ok().flatten());
    let name = name.unwrap_or_else(|| play.label());
    state.shared.write().name.clone_from(&name);
    let chooser = Resolver::new(&scope, &play.keywords);
    let names = choose_hosts(run, play, &chooser)?;
    // Hosts that were drawn by lot are not drawn again.
    let drawn = replay.earlier_hosts(&key).filter(|_| chooser.templar.was_volatile());
    let names = drawn.unwrap_or(names);
    let hosts: Vec<_> = names.iter().map(|name| run.host(name)).collect();
    state.count_hosts(&hosts, &hosts);
    let announce = |hosts: &[Arc<HostState>]| {
        let hosts = &names_of(hosts.iter().filter(|host| !host.is_lost()));
        let (written_name, position) = (&play.label(), Some(&play.position));
        run.sink().emit(Event::PlayStarted { name: &name, written_name, position, hosts });
    };
    if hosts.is_empty() {
        announce(&[]);
    }

    let mut sizes = batch_sizes(play, &resolver, hosts.len())?;
    let mut queue = in_order(&hosts, play, &resolver)?;
    replay.keep_order(&key, &mut queue, |host| {
        run.additions.lock().iter().any(|it| it.is_of(host))
    })?;
    let mut waiting = queue.as_slice();
    while !waiting.is_empty() {
        let (members, rest) =
            waiting.split_at(sizes.next().unwrap_or(usize::MAX).min(waiting.len()));
        let has_begun = members.iter().any(|host| replay.is_ahead(host));
        if !has_begun {
            run.timetable.check(run.settings.window.as_ref(), run.settings.deadline);
            postpone_if_stopped(run, waiting)?;
            announce(members);
        }
        waiting = rest;
        tracing::info!(target: "refit::engine::flow::plays", "play {name}: a batch of {}, {} to go", members.len(), waiting.len());
        let batch = Batch::new(run, &state, &hosts, members, &resolver)?;
        *batch.unannounced.lock() =
            has_begun.then(|| names_of(batch.members.iter().map(|it| &it.host)));
        let walked = batch.run();
        if matches!(walked, Ok(()) | Err(Halt::EndPlay | Halt::EndBatch | Halt::Postponed)) {
            postpone_if_stopped(run, waiting)?;
        }
        let (halt, rule) = match walked {
            Err(Halt::EndPlay) => break,
            Ok(()) | Err(Halt::EndBatch) => match batch.stopping_rule() {
                Some(rule) => (Halt::BatchLost, rule),
                None => continue,
            },
            Err(Halt::TooManyFailed) => (Halt::TooManyFailed, "max_fail_percentage was exceeded"),
            Err(Halt::Interrupted) => (Halt::Interrupted, "the run was interrupted"),
            Err(halt) => return Err(halt),
        };
        run.sink().emit(Event::PlayStopped { rule, not_attempted: &names_of(waiting.iter()) });
        return Err(halt);
    }
    Ok(())
}

fn postpone_if_stopped(run: &Run, waiting: &[Arc<HostState>]) -> Flow {
    let Some(reason) = run.timetable.stopped() else { return Ok(()) };
    let not_attempted = &names_of(waiting.iter().filter(|host| !host.is_lost()));
    run.sink().emit(Event::Postponed { reason: &reason.to_string(), not_attempted });
    Err(Halt::Postponed)
}

fn names_of<'a>(hosts: impl Iterator<Item = &'a Arc<HostState>>) -> Vec<Text> {
    hosts.map(|host| host.name.clone()).collect()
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
