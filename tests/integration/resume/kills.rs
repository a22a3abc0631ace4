//! `kill -9` at random moments. `REFIT_TEST_SEED` tries other moments than the usual ones.

use std::collections::HashSet;
use std::time::Duration;
use std::{env, fs, thread};

use fastrand::Rng;

use super::Running;
use crate::support::Project;
use crate::support::project::{Output, files_below};
use crate::support::relay::Relay;
use crate::support::sshd::Sshd;

const PART: &str = "
    - shell: echo {{ part }} {{ item }} {{ ran }}
      loop: [1, 2]
    - copy: {content: '{{ part }}', dest: '{{ own }}/{{ part }}'}
";
const KILLS_A_RUN: usize = 10;

/// A node with four hosts on it, in two accounts.
struct Site {
    sshd: Sshd,
    project: Project,
    /// Each way.
    delay: Duration,
    _link: Option<Relay>,
}

/// The files on the node, and the recap.
type EndState = (Vec<(String, String)>, Vec<String>);

impl Site {
    fn with_commands(no_agent: &str) -> Self {
        Self::new(include_str!("kills.yml"), no_agent, Duration::ZERO)
    }

    fn with_edits(no_agent: &str, delay_in_ms: u64) -> Self {
        Self::new(include_str!("kills-in-edits.yml"), no_agent, Duration::from_millis(delay_in_ms))
    }

    fn new(play: &str, no_agent: &str, delay: Duration) -> Self {
        let sshd = Sshd::start();
        let link = (!delay.is_zero()).then(|| Relay::link(sshd.port, delay, || false));
        sshd.exec("for home in home/ops home/root; do ln -s $PWD/work $home/work; done");
        let line = |(name, account)| match &link {
            Some(link) => format!("{name} {}\n", link.host_vars(&sshd, account)),
            None => format!("{name} {}\n", sshd.host_vars(account)),
        };
        let hosts = [("n1", "ops"), ("n2", "ops"), ("n3", "root"), ("n4", "root")].map(line);
        let project = Project::new()
            .file("hosts", &hosts.concat())
            .file("play.yml", play)
            .file("part.yml", PART)
            .env("REFIT_NO_AGENT", no_agent);
        Self { sshd, project, delay, _link: link }
    }

    fn clear(&self) {
        self.sshd.exec(
            "rm -rf work; mkdir -m 777 work; for n in 1 2 3 4; do mkdir -m 777 work/n$n; done
             for file in batches n1/ran n2/ran n3/ran n4/ran; do install -m 666 /dev/null work/$file; done",
        );
        _ = fs::remove_dir_all(self.project.state().join("runs"));
    }

    /// How far the run has got, in a measure that does not depend on the machine's speed.
    fn journal_size(&self) -> u64 {
        let runs = fs::read_dir(self.project.state().join("runs")).into_iter().flatten().flatten();
        runs.filter_map(|run| run.path().join("journal").metadata().ok()).map(|it| it.len()).sum()
    }

    fn end_state(&self, output: &Output) -> EndState {
        // What follows a dot is the random part of a backup's or a temporary file's name.
        let file = |path: &std::path::PathBuf| {
            let name = path.strip_prefix(self.sshd.path("work")).unwrap().to_str().unwrap();
            let name = name.split_inclusive('.').next().unwrap();
            (name.to_owned(), fs::read_to_string(path).unwrap())
        };
        // Which hosts count the `run_once` task depends on the shuffle.
        let rows = output.stdout.lines().filter_map(|line| line.split_once(" : ok="));
        let mut recap: Vec<_> = rows.map(|(_, counters)| counters.to_owned()).collect();
        recap.sort();
        (files_below(&self.sshd.path("work")).iter().map(file).collect(), recap)
    }

    /// Runs the play to its end, and gives that and the number of kills on the way.
    fn play_with_kills(&self, rng: &mut Rng, size: u64, most: usize) -> (Output, usize) {
        let mut marks: Vec<_> = (0..most).map(|_| rng.u64(size / 100..size)).collect();
        marks.sort_unstable_by(|left, right| right.cmp(left));
        let (mut running, mut kills, mut failures) = (Running::play(&self.project), 0, 0);
        loop {
            let output = match marks.last() {
                Some(mark) => {
                    self.await_moment(&mut running, rng, *mark, kills > 0);
                    running.kill()
                }
                None => running.finish(),
            };
            match output.code {
                None => (kills, _) = (kills + 1, marks.pop()),
                // A kill in a `rescue` or an `always` may cost one more failure.
                Some(2) if failures < self.failing_blocks() * (kills + 1) => {
                    failures += 1;
                    self.mend(failures);
                }
                Some(_) => return (output, kills),
            }
            // A rollback by a command may have undone anything.
            let flags = if self.failing_blocks() > 0 { &["--blocks", "restart"][..] } else { &[] };
            let command = self.project.command(["resume", "last"].iter().chain(flags));
            running = Running::start(&self.project, command);
        }
    }

    fn await_moment(&self, running: &mut Running<'_>, rng: &mut Rng, mark: u64, is_resumed: bool) {
        // Some fall on the start of a resumed run: its replay, its logins, its attaching.
        if is_resumed && rng.u8(..5) == 0 {
            return thread::sleep(Duration::from_millis(rng.u64(..200)));
        }
        while self.journal_size() < mark && !running.has_ended() {
            thread::sleep(Duration::from_micros(300));
        }
        thread::sleep((Duration::from_millis(4) + 2 * self.delay).mul_f64(rng.f64()));
    }

    fn failing_blocks(&self) -> usize {
        self.project.read("play.yml").matches("test -e work/healthy").count()
    }

    /// Lets the checks of the first blocks pass.
    fn mend(&self, blocks: usize) {
        for block in 1..=blocks.min(self.failing_blocks()) {
            fs::write(self.sshd.path(&format!("work/healthy-{block}")), "").unwrap();
        }
    }

    /// What a run leaves that neither fails nor is killed.
    fn undisturbed(&self) -> EndState {
        self.clear();
        self.mend(self.failing_blocks());
        self.end_state(self.project.play(&[]).succeeds())
    }

    fn survives(&self, expected: &EndState, seed: u64, kills: usize) {
        let (mut rng, mut left) = (Rng::with_seed(seed), kills);
        // Failures make the journal longer.
        let size = self.journal_size() * (4 + self.failing_blocks() as u64) / 4;
        while left > 0 {
            self.clear();
            let (output, made) = self.play_with_kills(&mut rng, size, left.min(KILLS_A_RUN));
            left -= made;
            assert_eq!(output.code, Some(0), "with the seed {seed}:\n{}", output.text());
            let (files, recap) = self.end_state(&output);
            assert_eq!(files, expected.0, "with the seed {seed}:\n{}", output.text());
            // The last kill may come after the run's last event.
            if !output.stdout.contains("nothing to resume") {
                assert_eq!(recap, expected.1, "with the seed {seed}");
            }
        }
    }

    fn runs_commands_once(&self, kills: usize) {
        let expected = self.undisturbed();
        for (path, content) in expected.0.iter().filter(|(path, _)| path.ends_with("/ran")) {
            let different: HashSet<_> = content.lines().collect();
            assert_eq!((different.len(), content.lines().count()), (22, 22), "{path}:\n{content}");
        }
        self.survives(&expected, seed(), kills);
    }

    fn makes_edits_once(&self, seed: u64, kills: usize) {
        let expected = self.undisturbed();
        for (name, content) in [
            ("batches", "xxxx"),
            ("n1/boot", "start two one\n"),
            ("n1/node", "start patched twice\n"),
            ("n1/ran", "start new\ndrained\nrestart\nreload\n"),
            ("n1/release.", "start\n"),
            ("n1/scratch.", "two\nlines\n"),
        ] {
            assert!(expected.0.contains(&(name.into(), content.into())), "{name}: {expected:?}");
        }
        self.survives(&expected, seed, kills);
    }
}

fn seed() -> u64 {
    env::var("REFIT_TEST_SEED").map_or(7, |seed| seed.parse().unwrap())
}

#[test]
fn after_fifty_kills_every_command_has_run_once() {
    Site::with_commands("").runs_commands_once(50);
}

#[test]
fn the_shell_fallback_survives_kills_too() {
    Site::with_commands("1").runs_commands_once(10);
}

#[test]
fn edits_and_blocks_that_roll_back_survive_kills_over_a_slow_link() {
    Site::with_edits("", 5).makes_edits_once(seed(), 10);
}

#[test]
#[ignore = "takes minutes"]
fn edits_survive_kills_with_many_seeds() {
    for (no_agent, delay, seeds) in [("", 5, 0..12), ("", 25, 12..16), ("1", 5, 16..20)] {
        let site = Site::with_edits(no_agent, delay);
        seeds.for_each(|offset| site.makes_edits_once(seed() + 1 + offset, 10));
    }
}
