//! Telling from its log whether a kubelet refused its set-up, or was stopped by the isolation.
//!
//! A trial always ends in an error, and the kubelet has no exit codes. So a set-up passes only on
//! the kubelet's word that it has started, and is refused only if the same program gets further
//! with no settings at all. If a release rewords its log, neither holds, and the user is told.

use crate::rehearsal::last_words;

/// Its first step once it has started is a mount, which fails in a sandbox and may be logged first.
const STARTED: [&str; 2] = ["Started kubelet", "Failed to initialize internal modules"];
/// It logs its version once the flags and the configuration have passed.
const VALIDATED: &str = "Kubelet version";
const LENIENT: &str = "lenient decoding";
/// What a sandbox may be to blame for. Its runtime may also use another cgroup driver.
const ISOLATION: [&str; 6] = [
    "network is unreachable",
    "connection refused",
    "operation not permitted",
    "read-only file system",
    "/run/",
    "cgroup",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nowhere,
    Validated,
    Started,
}

/// One start of a kubelet.
pub struct Attempt {
    pub log: String,
    /// By itself, and in time.
    pub has_ended: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    /// Accepted, but for settings that it does not know.
    Ignores(String),
    Refused(String),
    /// Says how far it got, and its words.
    Unknown(String),
}

impl Attempt {
    pub fn reach(&self) -> Reach {
        if STARTED.iter().any(|words| self.log.contains(words)) {
            Reach::Started
        } else if self.log.contains(VALIDATED) {
            Reach::Validated
        } else {
            Reach::Nowhere
        }
    }

    /// `bare` is how far the same program gets with no settings.
    pub fn verdict(&self, bare: Reach) -> Verdict {
        let (reach, words) = (self.reach(), self.words());
        let may_be_isolation = ISOLATION.iter().any(|it| words.contains(it));
        match reach {
            Reach::Started => match self.log.lines().find(|line| line.contains(LENIENT)) {
                Some(line) => {
                    Verdict::Ignores(line.split_once("] ").map_or(line, |it| it.1).to_owned())
                }
                None => Verdict::Accepted,
            },
            Reach::Nowhere if self.has_ended && reach < bare => Verdict::Refused(words),
            Reach::Validated if self.has_ended && reach < bare && !may_be_isolation => {
                Verdict::Refused(words)
            }
            Reach::Validated => Verdict::Unknown(format!(
                "it takes its flags and its configuration, but gets no further in isolation: {words}"
            )),
            Reach::Nowhere => {
                Verdict::Unknown(format!("refit cannot tell whether it would start: {words}"))
            }
        }
    }

    pub fn words(&self) -> String {
        // Calls to the API server keep failing in the background.
        let is_noise = |line: &&str| line.contains("dial tcp") && !line.contains("command failed");
        let lines: Vec<_> = self.log.lines().filter(|line| !is_noise(line)).collect();
        let words = last_words(&lines.join("\n"));
        let last = words.lines().last().unwrap_or_default();
        // After this, some releases print the whole configuration.
        last.split(", path: &").next().unwrap_or_default().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION: &str = "I0101 03:50:55.1  5 server.go:529] \"Kubelet version\"\n";

    fn verdict(log: &str, bare: Reach) -> Verdict {
        Attempt { log: log.to_owned(), has_ended: true }.verdict(bare)
    }

    fn failure(error: &str) -> String {
        format!("E0101 03:50:56.1  5 run.go:72] \"command failed\" err=\"{error}\"\n")
    }

    #[test]
    fn a_refusal_takes_a_program_that_gets_further_without_the_set_up() {
        let flag = failure("unknown flag: --x") + "Usage:\n  kubelet [flags]\n";
        assert_eq!(verdict(&flag, Reach::Validated), Verdict::Refused("unknown flag: --x".into()));
        assert!(matches!(verdict(&flag, Reach::Nowhere), Verdict::Unknown(_)));

        let late = VERSION.to_owned() + &failure("bad policy, path: &{secret}");
        assert_eq!(verdict(&late, Reach::Started), Verdict::Refused("bad policy".into()));
        assert!(matches!(verdict(&late, Reach::Validated), Verdict::Unknown(_)));
    }

    #[test]
    fn the_isolation_and_new_wording_neither_pass_nor_block() {
        let cut_off = VERSION.to_owned() + &failure("cloud: dial tcp: network is unreachable");
        assert!(matches!(verdict(&cut_off, Reach::Started), Verdict::Unknown(_)));
        assert!(matches!(verdict("The node agent is up", Reach::Nowhere), Verdict::Unknown(_)));
        let stuck = Attempt { log: VERSION.to_owned(), has_ended: false };
        assert!(matches!(stuck.verdict(Reach::Started), Verdict::Unknown(_)));
    }
}
