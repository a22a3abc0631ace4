//! Starts and ends a lab, and runs commands in it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// A running cluster at 1.32.3 with the test workload, ended when dropped.
pub struct Lab {
    /// Console logs and run folders. They outlast the test, to be read after a failure.
    pub folder: PathBuf,
    pub control_planes: usize,
    pub workers: usize,
    options: Vec<String>,
    /// The refit that runs: the one that was built with the tests, or `REFIT_LAB_BINARY`.
    pub binary: PathBuf,
    /// Variables for the jump host.
    pub env: Vec<(&'static str, &'static str)>,
    /// A machine holds one lab at a time.
    _turn: File,
}

impl Lab {
    pub fn up(name: &str, control_planes: usize, workers: usize) -> Self {
        Self::up_with(name, control_planes, workers, &[])
    }

    /// `options` are those of `tests/lab/lab up`, such as `["--install", "rpm"]`.
    pub fn up_with(name: &str, control_planes: usize, workers: usize, options: &[&str]) -> Self {
        let binary = env::var_os("REFIT_LAB_BINARY").unwrap_or(env!("CARGO_BIN_EXE_refit").into());
        let binary = Path::new(CHECKOUT).join(binary);
        assert!(binary.is_file(), "REFIT_LAB_BINARY: there is no file {}", binary.display());

        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("lab");
        let folder = root.join(name);
        fs::create_dir_all(&folder).expect("make the scenario's folder");
        let turn = File::create(root.join("lock")).expect("make the lab's lock");
        turn.lock().expect("wait for the lab");
        fs::remove_dir_all(&folder).expect("remove the last run's files");
        fs::create_dir(&folder).expect("make the scenario's folder");

        let lab = Self {
            folder,
            control_planes,
            workers,
            options: options.iter().map(ToString::to_string).collect(),
            binary,
            env: Vec::new(),
            _turn: turn,
        };
        let (control_planes, workers) = (control_planes.to_string(), workers.to_string());
        let size = ["--control-planes", &control_planes, "--workers", &workers];
        lab.call(&[&["up", "--version", "1.32.3"], &size[..], options].concat());
        lab
    }

    /// `tests/lab/lab` with these arguments, in the checkout.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(Path::new(CHECKOUT).join("tests/lab/lab"));
        command
            .args(arguments)
            .current_dir(CHECKOUT)
            .env("REFIT_STATE_DIR", self.folder.join("state"))
            .envs(self.env.iter().copied())
            .stdin(Stdio::null());
        command
    }

    /// The command's output, or all that it printed if it failed.
    pub fn try_call(&self, arguments: &[&str]) -> Result<String, String> {
        let output = self.command(arguments).output().expect("run tests/lab/lab");
        let stdout = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        if output.status.success() {
            Ok(stdout)
        } else {
            Err(format!("{stdout}\n{}", String::from_utf8_lossy(&output.stderr)))
        }
    }

    pub fn call(&self, arguments: &[&str]) -> String {
        self.try_call(arguments)
            .unwrap_or_else(|output| panic!("`lab {}` failed:\n{output}", arguments.join(" ")))
    }

    /// Runs a shell command on the jump host, where `kubectl` works.
    pub fn shell(&self, command: &str) -> String {
        self.call(&["exec", "bash", "-eo", "pipefail", "-c", command])
    }

    pub fn ssh(&self, host: &str, command: &str) -> String {
        self.call(&["ssh", host, command])
    }

    /// Whether `up` was given these words, in a row.
    pub fn has_option(&self, words: &[&str]) -> bool {
        self.options.windows(words.len()).any(|given| given == words)
    }

    /// The hosts that are Nodes.
    pub fn hosts(&self) -> Vec<String> {
        let control_planes = (1..=self.control_planes).map(|number| format!("cp{number}"));
        control_planes.chain((1..=self.workers).map(|number| format!("w{number}"))).collect()
    }

    /// How often the host has gone down, as the lab saw it from outside.
    pub fn shutdowns_of(&self, host: &str) -> usize {
        let console = self.shell(&format!("cat /var/lib/refit-lab/logs/{host}.log"));
        console.matches(" shut down with status ").count()
    }

    /// Polls the workload and cluster DNS during `work`, which must move the workload's pods and
    /// fail no request or query.
    pub fn without_failed_requests(&self, work: impl FnOnce()) {
        let totals = self.under_traffic(work);
        let pods = totals["pods"].as_object().expect("answers by pod");
        assert!(pods.len() >= 4, "both replicas should have been replaced: {totals:#}");
    }

    /// The same for work that need move no pod. Gives the totals.
    pub fn under_traffic(&self, work: impl FnOnce()) -> serde_json::Value {
        self.call(&["traffic", "start"]);
        work();
        let totals = self.call(&["traffic", "stop"]);
        fs::write(self.folder.join("traffic.json"), &totals).expect("keep the totals");
        let totals: serde_json::Value = serde_json::from_str(&totals).expect("totals in JSON");
        assert_eq!(totals["failed"], 0, "{totals:#}");
        assert_eq!(totals["failed_queries"], 0, "{totals:#}");
        assert_eq!(totals["queries"], totals["requests"], "{totals:#}");
        totals
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.call(&["down"]);
        } else if env::var_os("REFIT_LAB_KEEP").is_none()
            && let Err(output) = self.try_call(&["down"])
        {
            eprintln!("`lab down` failed:\n{output}");
        }
    }
}
