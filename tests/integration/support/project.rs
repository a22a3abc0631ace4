//! A folder of playbooks in which the binary runs, cut off from the user's own settings.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub struct Project {
    root: TempDir,
    env: Vec<(String, String)>,
    pub binary: PathBuf,
}

impl Project {
    #[expect(clippy::new_without_default, reason = "it makes folders")]
    pub fn new() -> Self {
        let project = Self {
            root: TempDir::new().expect("a temporary folder"),
            env: Vec::new(),
            binary: env!("CARGO_BIN_EXE_refit").into(),
        };
        for folder in [project.path(""), project.home()] {
            fs::create_dir(folder).expect("a new folder");
        }
        project
    }

    /// A project with a `play.yml`, and an inventory `hosts` that has only this machine.
    pub fn local(playbook: &str) -> Self {
        Self::new().file("hosts", "node ansible_connection=local\n").file("play.yml", playbook)
    }

    /// Adds a file. The text loses its common indentation and its leading line break.
    pub fn file(self, name: &str, text: &str) -> Self {
        self.write(name, textwrap::dedent(text.strip_prefix('\n').unwrap_or(text)));
        self
    }

    pub fn script(self, name: &str, text: &str) -> Self {
        let project = self.file(name, text);
        fs::set_permissions(project.path(name), fs::Permissions::from_mode(0o755)).expect("chmod");
        project
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a parent")).expect("the file's folder");
        fs::write(path, content).expect("a written file");
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("project").join(name)
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// `REFIT_STATE_DIR`.
    pub fn state(&self) -> PathBuf {
        self.root.path().join("state")
    }

    /// The folder of the newest run.
    pub fn last_run(&self) -> PathBuf {
        let runs = fs::read_dir(self.state().join("runs")).expect("a folder of runs");
        runs.map(|entry| entry.expect("a run").path()).max().expect("at least one run")
    }

    /// Every file of the newest run, by its path inside that run's folder.
    pub fn run_files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let run = self.last_run();
        let read = |path: PathBuf| {
            let content = fs::read(&path).expect("a readable file");
            (path.strip_prefix(&run).expect("a file of the run").to_owned(), content)
        };
        files_below(&run).into_iter().map(read).collect()
    }

    /// The binary, set up to run in this project.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin")
            .env("LC_ALL", "C.UTF-8")
            .env("HOME", self.home())
            .env("REFIT_STATE_DIR", self.state())
            .envs(self.env.iter().cloned());
        command
    }

    pub fn refit(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Output {
        self.command(arguments).output().expect("refit starts").into()
    }

    /// `refit run -i hosts play.yml`, with more arguments.
    pub fn play(&self, more: &[&str]) -> Output {
        self.refit(["run", "-i", "hosts", "play.yml"].iter().chain(more))
    }
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("a readable folder");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("an entry").path()).collect();
    paths.sort();
    paths
        .into_iter()
        .flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] })
        .collect()
}

pub struct Output {
    /// Absent if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Output {
    /// Standard output, then standard error.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.text());
        self
    }

    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        let is_said = self.text().contains(text) || self.conclusion().contains(text);
        assert!(is_said, "{text:?} is not in:\n{}", self.text());
        self
    }

    /// What a run prints last, with single spaces in place of its line breaks and columns.
    pub fn conclusion(&self) -> String {
        let end = self.stdout.rsplit_once("\nRun folder: ").map_or("", |(_, end)| end);
        end.lines().skip(1).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(!self.text().contains(text), "{text:?} is in:\n{}", self.text());
        self
    }

    /// Checks some counters of a host's recap line: `recap("web1", "ok=2 changed=1")`.
    #[track_caller]
    pub fn recap(&self, host: &str, counters: &str) -> &Self {
        let rows = self.stdout.rsplit_once("PLAY RECAP").map_or("", |(_, rows)| rows);
        let row = rows
            .lines()
            .find(|row| row.split_whitespace().next() == Some(host))
            .unwrap_or_default();
        for counter in counters.split_whitespace() {
            assert!(
                row.split_whitespace().any(|word| word == counter),
                "{host} lacks {counter}:\n{}",
                self.text()
            );
        }
        self
    }
}
