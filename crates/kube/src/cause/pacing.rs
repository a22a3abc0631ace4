//! Looks for the reason during a wait, seldom enough to cost a healthy run nothing.

use std::time::{Duration, Instant};

use super::{Clue, Kind, best};

/// Most waits are over sooner.
const FIRST_LOOK: Duration = Duration::from_secs(5);
const INTERVAL: Duration = Duration::from_secs(10);
/// What crashes again and again also runs for moments, and a look may fall into one.
const MEMORY: Duration = Duration::from_secs(25);

pub struct Paced<'a> {
    explain: Option<&'a dyn Fn() -> Vec<Clue>>,
    due: Instant,
    clues: Vec<Clue>,
    found: Instant,
    /// What was missing when the clues were found.
    symptoms: Vec<String>,
}

impl<'a> Paced<'a> {
    pub fn new(explain: Option<&'a dyn Fn() -> Vec<Clue>>) -> Self {
        let now = Instant::now();
        Self { explain, due: now + FIRST_LOOK, clues: Vec::new(), found: now, symptoms: Vec::new() }
    }

    /// As of the last look, or of a new one if that is due.
    pub fn clues(&mut self, missing: &[String]) -> &[Clue] {
        if Instant::now() >= self.due {
            self.look(missing);
        }
        &self.clues
    }

    /// After one more look.
    pub fn conclude(mut self, missing: &[String]) -> Vec<Clue> {
        self.look(missing);
        self.clues
    }

    fn look(&mut self, missing: &[String]) {
        let Some(explain) = self.explain else { return };
        let began = Instant::now();
        let clues = explain();
        let rank = |clues: &[Clue]| best(clues).map_or(Kind::Circumstance, |clue| clue.kind);
        let still_holds = self.symptoms == missing && self.found.elapsed() < MEMORY;
        if rank(&clues) <= rank(&self.clues) || !still_holds {
            (self.clues, self.found, self.symptoms) = (clues, Instant::now(), missing.to_vec());
        }
        // In a large cluster a look is slow, and is taken less often.
        self.due = Instant::now() + INTERVAL.max(began.elapsed() * 4);
    }
}
