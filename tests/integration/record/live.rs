//! The live view, in a real terminal.

use super::tasks;
use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::wait_until;

/// A tmux server of the test's own.
struct Terminal<'a>(&'a Project);

impl Terminal<'_> {
    fn tmux(&self, arguments: &[&str]) -> String {
        let output = self.0.program("tmux").args(["-S", "tmux.socket"]).args(arguments).output();
        Output::from(output.expect("tmux, from Debian's package `tmux`")).stdout
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    fn wait_for(&self, shows: impl Fn(&str) -> bool) {
        wait_until("the screen", || shows(&self.screen()));
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen());
        }
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn busy_hosts_are_shown_and_leave_no_trace() {
    let project =
        tasks("\n- {name: Pull, shell: 'echo got $((6 * 7)) sesame-42; WAIT', timeout: 300}")
            .file("hosts", "web[01:14] ansible_connection=local api_token=sesame-42\n");
    let terminal = Terminal(&project);
    let run = format!("'{}' run -i hosts play.yml; read _", env!("CARGO_BIN_EXE_refit"));
    terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", &run]);
    terminal.wait_for(|screen| {
        screen.contains("14 of 14 hosts busy (4 not shown), task 1 of play all")
            && screen.matches("s of 5m00s  got 42 ********\n").count() == 10
    });
    project.write("go", "");
    terminal.wait_for(|screen| screen.contains("Run folder"));
    let history = terminal.tmux(&["capture-pane", "-p", "-S", "-"]);
    assert_eq!(history.matches("changed: [web").count(), 14, "{history}");
    assert!(!history.contains("busy") && !history.contains("got 42"), "{history}");
}
