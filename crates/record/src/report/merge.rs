//! Several runs, such as the slices of one, on one page.

use std::collections::{BTreeSet, HashMap};

use chrono::TimeDelta;
use indexmap::IndexMap;
use refit_engine::Slice;
use refit_event::Tally;

use super::data::{Report, Row};
use crate::event::HostTally;
use crate::history::RunState;

impl Report {
    /// Gives nothing for no runs.
    pub fn merge(mut parts: Vec<Self>) -> Option<Self> {
        if parts.len() <= 1 {
            return parts.pop();
        }
        parts.sort_by_key(|part| part.run.started);
        let mut whole = Self::new(parts[0].run.clone());
        let mut numbers = HashMap::new();
        let mut tallies = IndexMap::new();
        for part in parts {
            for HostTally { host, tally } in &part.recap {
                add(tallies.entry(host.clone()).or_default(), tally);
            }
            whole.absorb(part, &mut numbers);
        }
        whole.recap = tallies.into_iter().map(|(host, tally)| HostTally { host, tally }).collect();
        whole.results.sort_by_key(|row| (row.task, row.host));
        whole.parts.sort_by_key(|part| part.slice);
        whole.check_slices();
        Some(whole)
    }

    /// `numbers` tells the same task in different runs, whose own numbers an include may have shifted.
    fn absorb(&mut self, part: Self, numbers: &mut HashMap<([String; 3], u32), u64>) {
        let mut seen = HashMap::new();
        let mut renumbered = HashMap::new();
        for (own, task) in part.tasks {
            let name = [task.play.clone(), task.name.clone(), task.source.clone()];
            let count = seen.entry(name.clone()).or_insert(0);
            *count += 1;
            let next = numbers.len() as u64 + 1;
            let number = *numbers.entry((name, *count)).or_insert(next);
            renumbered.insert(own, number);
            self.tasks.insert(number, task);
        }
        let hosts: Vec<_> = part.hosts.into_iter().map(|it| self.hosts.insert_full(it).0).collect();
        let later = (part.run.started - self.run.started).max(TimeDelta::zero());
        let later = later.num_milliseconds().cast_unsigned();
        self.results.extend(part.results.into_iter().map(|row| Row {
            task: renumbered.get(&row.task).copied().unwrap_or_default(),
            host: hosts[row.host],
            start: row.start + later,
            end: row.end + later,
            ..row
        }));
        let name = part
            .run
            .slice
            .map_or_else(|| format!("Run {}", part.run.id), |it| format!("Slice {it}"));
        self.errors.extend(part.errors.iter().map(|error| format!("{name}: {error}")));
        self.warnings.extend(part.warnings);
        self.conclusions.extend(part.conclusions);

        let run = &mut self.run;
        run.elapsed_ms = run.elapsed_ms.max(later + part.run.elapsed_ms);
        run.check &= part.run.check;
        let new: Vec<_> =
            part.run.playbooks.iter().filter(|it| !run.playbooks.contains(it)).cloned().collect();
        run.playbooks.extend(new);
        if gravity(part.run.outcome) > gravity(run.outcome) {
            (run.outcome, run.exit_code) = (part.run.outcome, part.run.exit_code);
        }
        self.parts.push(part.run);
    }

    /// A page that lacks a slice must not say that all is well.
    fn check_slices(&mut self) {
        let slices: BTreeSet<Slice> = self.parts.iter().filter_map(|part| part.slice).collect();
        let totals: BTreeSet<u32> = slices.iter().map(|slice| slice.of).collect();
        let gap = match Vec::from_iter(totals)[..] {
            [] => None,
            [of] => {
                let all = (1..=of).map(|number| Slice { number, of });
                let missing = all.filter(|slice| !slices.contains(slice)).take(20);
                let missing: Vec<_> = missing.map(|slice| slice.to_string()).collect();
                (!missing.is_empty()).then(|| format!("slices are missing: {}", missing.join(", ")))
            }
            _ => Some("the runs divide the hosts into different numbers of slices".to_owned()),
        };
        if let Some(gap) = &gap {
            self.errors.insert(0, format!("Incomplete: {gap}"));
        }
        self.gap = gap;
    }
}

fn gravity(outcome: RunState) -> u8 {
    match outcome {
        RunState::Ok => 0,
        RunState::Running => 1,
        RunState::Interrupted | RunState::Held => 2,
        RunState::Failed => 3,
    }
}

fn add(sum: &mut Tally, more: &Tally) {
    sum.ok += more.ok;
    sum.changed += more.changed;
    sum.unreachable += more.unreachable;
    sum.failed += more.failed;
    sum.skipped += more.skipped;
    sum.rescued += more.rescued;
    sum.ignored += more.ignored;
}
