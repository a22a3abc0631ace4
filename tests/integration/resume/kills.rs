//! `kill -9` at random moments. `REFIT_TEST_SEED` tries other moments than the usual ones.

use std::collections::HashSet;
use std::time::Duration;
use std::{env, fs, thread};

use fastrand::Rng;

use super::Running;
use crate::support::Project;
use crate::support::project::{Output, files_below};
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
}

/// The files on the node, and the recap.
type EndState = (Vec<(String, String)>, Vec<String>);

impl Site {
    fn new(no_agent: &str) -> Self {
        let sshd = Sshd::start();
        sshd.exec("for home in home/ops home/root; do ln -s $PWD/work $home/work; done");
        let line = |(name, account)| format!("{name} {}\n", sshd.host_vars(account));
        let hosts = [("n1", "ops"), ("n2", "ops"), ("n3", "root"), ("n4", "root")].map(line);
        let project = Project::new()
            .file("hosts", &hosts.concat())
            .file("play.yml", include_str!("kills.yml"))
            .file("part.yml", PART)
            .env("REFIT_NO_AGENT", no_agent);
        Self { sshd, project }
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
        let file = |path: &std::path::PathBuf| {
            (path.display().to_string(), fs::read_to_string(path).unwrap())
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
        marks.sort_unstable();
        let mut running = Running::play(&self.project);
        for (kills, mark) in marks.into_iter().enumerate() {
            // Some fall on the start of a resumed run: its replay, its logins, its attaching.
            if kills > 0 && rng.u8(..5) == 0 {
                thread::sleep(Duration::from_millis(rng.u64(..200)));
            } else {
                while self.journal_size() < mark && !running.has_ended() {
                    thread::sleep(Duration::from_micros(300));
                }
                thread::sleep(Duration::from_micros(rng.u64(..4000)));
            }
            let output = running.kill();
            if output.code.is_some() {
                return (output, kills);
            }
            running = Running::resume(&self.project);
        }
        (running.finish(), most)
    }

    fn survives(&self, kills: usize) {
        self.clear();
        let expected = self.end_state(self.project.play(&[]).succeeds());
        let size = self.journal_size();
        for (path, content) in expected.0.iter().filter(|(path, _)| path.ends_with("/ran")) {
            let different: HashSet<_> = content.lines().collect();
            assert_eq!((different.len(), content.lines().count()), (22, 22), "{path}:\n{content}");
        }

        let seed = env::var("REFIT_TEST_SEED").map_or(7, |seed| seed.parse().unwrap());
        let (mut rng, mut left) = (Rng::with_seed(seed), kills);
        while left > 0 {
            self.clear();
            let (output, made) = self.play_with_kills(&mut rng, size, left.min(KILLS_A_RUN));
            left -= made;
            let (files, recap) = self.end_state(output.succeeds());
            assert_eq!(files, expected.0, "with the seed {seed}:\n{}", output.text());
            // The last kill may come after the run's last event.
            if !output.stdout.contains("nothing to resume") {
                assert_eq!(recap, expected.1, "with the seed {seed}");
            }
        }
    }
}

#[test]
fn after_fifty_kills_every_command_has_run_once() {
    Site::new("").survives(50);
}

#[test]
fn the_shell_fallback_survives_kills_too() {
    Site::new("1").survives(10);
}
