//! The live view, in a real terminal.

use super::tasks;
use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::wait_until;

/// A tmux server of the test's own.
pub struct Terminal<'a>(&'a Project);

impl<'a> Terminal<'a> {
    fn play(project: &'a Project, flags: &str) -> Self {
        Self::run(project, &format!("run -i hosts play.yml {flags}"))
    }

    /// Runs refit at 80 columns and 24 rows.
    pub fn run(project: &'a Project, arguments: &str) -> Self {
        let terminal = Self(project);
        let run = format!("'{}' {arguments}; read _", env!("CARGO_BIN_EXE_refit"));
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", &run]);
        terminal
    }

    /// All that has scrolled by when the run is over, with wrapped lines joined.
    pub fn history(&self) -> String {
        let history = || self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]);
        wait_until("the run's end", || history().contains("Run folder"));
        history()
    }

    pub fn resize(&self, columns: usize, rows: usize) {
        self.tmux(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let output = self.0.program("tmux").args(["-S", "tmux.socket"]).args(arguments).output();
        Output::from(output.expect("tmux, from Debian's package `tmux`")).stdout
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    pub fn wait_for(&self, shows: impl Fn(&str) -> bool) {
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
    let terminal = Terminal::play(&project, "-v");
    terminal.wait_for(|screen| {
        ["Task 1 of play all: Pull", "0 of 14 done, 14 busy", "and 6 more"]
            .iter()
            .all(|it| screen.contains(it))
            && screen.matches("s of 5m00s  got 42 ********\n").count() == 8
    });
    project.write("go", "");
    let history = terminal.history();
    assert_eq!(history.matches("changed: [web").count(), 14, "{history}");
    assert!(!history.contains("busy") && !history.contains("5m00s"), "{history}");
}

#[test]
fn five_hundred_hosts_fit_one_screen() {
    let project = tasks(
        r"
        - {name: Greet, debug: {msg: hello}}
        - {name: Mark, debug: {verbosity: 9}, when: false}
        - name: Install
          shell: printf '<b>\033[2Jno space\n'; exit 1
          when: inventory_hostname < 'web004'
        - {name: Wait, wait_for: {path: go}, when: inventory_hostname == 'web500'}",
    )
    .file("hosts", "web[001:500] ansible_connection=local\n");
    let terminal = Terminal::play(&project, "");
    terminal
        .wait_for(|screen| screen.contains("496 of 497 done, 1 busy") && screen.contains("web500"));
    project.write("go", "");
    let history = terminal.history();
    for text in [
        "PLAY [all] on 500 hosts",
        "[web001, web002, web003 and 497 more] hello",
        r"  | <b>\u001b[2Jno space",
        "the same failure on web00",
        "3 failed, 497 skipped",
        "web004 and 495 more : ok=1 changed=0 failed=0 skipped=3",
    ] {
        assert_eq!(history.matches(text).count(), 1, "{text:?} in {history}");
    }
    let tasks = history
        .lines()
        .filter(|line| line.starts_with(char::is_lowercase) && !line.starts_with("web"));
    assert_eq!(tasks.filter(|line| line.trim_end().chars().count() <= 80).count(), 4, "{history}");
    assert!(history.trim_end().lines().count() <= 24, "{history}");
}

#[test]
fn a_question_is_not_drawn_over() {
    let project = tasks(
        "\n- {name: Slow, shell: 'WAIT'}\n- {pause: {prompt: Sure}, register: it}\n- debug: {msg: 'said {{ it.user_input }}'}",
    );
    let terminal = Terminal::play(&project, "");
    terminal.wait_for(|screen| screen.contains("Task 1 of play all: Slow\nnode"));
    project.write("go", "");
    terminal.wait_for(|screen| screen.contains("[node] Sure"));
    terminal.tmux(&["send-keys", "typed"]);
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(terminal.screen().trim_end().ends_with("Sure\ntyped"));
    terminal.tmux(&["send-keys", "Enter"]);
    assert!(terminal.history().contains("said typed"));
}

#[test]
fn no_color_and_ci_are_honoured() {
    let has_colour = |project: Project| {
        let terminal = Terminal::play(&project, "");
        terminal.history();
        terminal.tmux(&["capture-pane", "-p", "-e"]).contains('\x1b')
    };
    assert!(has_colour(tasks("\n- debug:")));
    assert!(!has_colour(tasks("\n- debug:").env("NO_COLOR", "1")));
    let project = tasks("\n- debug:").env("CI", "true");
    assert!(Terminal::play(&project, "").history().contains("ok: [node]"));
}
