//! A copy of a case to run refit in, and what is observed there. It mirrors `record.py`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Map, Value, json};
use tempfile::TempDir;

pub const ANSWER: &str = "expected.json";

pub struct Stage {
    root: TempDir,
    pub name: String,
    pub folder: PathBuf,
}

impl Stage {
    pub fn new(case: &Path) -> Self {
        let root = TempDir::new().unwrap();
        let folder = root.path().canonicalize().unwrap().join("case");
        copy(case, &folder);
        for new in [folder.join("out"), root.path().join("home"), root.path().join("tmp")] {
            fs::create_dir(&new).unwrap();
            set_mode(&new, 0o755);
        }
        Self { root, name: case.file_name().unwrap().to_string_lossy().into(), folder }
    }

    /// refit in a bare environment, under the umask that the answers were recorded with.
    pub fn refit(&self) -> Command {
        let home = self.root.path().join("home");
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", r#"umask 022 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_refit")])
            .current_dir(&self.folder)
            .env_clear()
            .envs([("PATH", "/usr/local/bin:/usr/bin:/bin"), ("LC_ALL", "C.UTF-8"), ("TZ", "UTC")])
            .env("TMPDIR", self.root.path().join("tmp"))
            .env("ANSIBLE_REMOTE_TMP", home.join(".ansible/tmp"))
            .env("HOME", home);
        command
    }

    /// Runs a command line that is split as a shell would.
    pub fn run(&self, arguments: &str) -> Output {
        self.refit().args(shlex::split(arguments).unwrap()).output().unwrap()
    }

    /// The lines of one of the case's files; none if it has no such file.
    pub fn lines(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.folder.join(name)).unwrap_or_default();
        text.lines().map(String::from).collect()
    }

    pub fn content(&self, bytes: &[u8], is_json: bool) -> Value {
        let Ok(text) = str::from_utf8(bytes) else {
            return json!({ "hex": hex::encode(bytes) });
        };
        let text = self.portable(text);
        match serde_json::from_str::<Value>(&text) {
            Ok(value) if is_json => json!({ "json": value }),
            _ => json!({ "lines": text.split_inclusive('\n').collect::<Vec<_>>() }),
        }
    }

    /// Everything below `folder`, by its path after `prefix`.
    pub fn tree(&self, folder: &Path, prefix: &str) -> Map<String, Value> {
        let mut found = Map::new();
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().display()));
            if let Ok(target) = path.read_link() {
                found.insert(name, json!({ "link": self.portable(target.to_str().unwrap()) }));
                continue;
            }
            let bits = entry.metadata().unwrap().permissions().mode() & 0o7777;
            set_mode(&path, bits | if path.is_dir() { 0o700 } else { 0o400 });
            let mode = format!("{bits:04o}");
            if path.is_dir() {
                found.extend(self.tree(&path, &format!("{name}/")));
                found.insert(name + "/", json!({ "mode": mode }));
            } else {
                let is_json = path.extension().is_some_and(|extension| extension == "json");
                let mut file = self.content(&fs::read(&path).unwrap(), is_json);
                file["mode"] = mode.into();
                found.insert(name, file);
            }
        }
        found
    }

    fn portable(&self, text: &str) -> String {
        text.replace(self.folder.to_str().unwrap(), "<CASE>")
    }
}

/// Of each mode, only the executable bit is kept, as in Git.
fn copy(from: &Path, to: &Path) {
    if let Ok(target) = from.read_link() {
        return symlink(target, to).unwrap();
    }
    if from.is_dir() {
        fs::create_dir(to).unwrap();
        let names = fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name());
        names
            .filter(|name| name != ANSWER)
            .for_each(|name| copy(&from.join(&name), &to.join(&name)));
    } else {
        fs::copy(from, to).unwrap();
    }
    let is_executable = from.metadata().unwrap().permissions().mode() & 0o100 != 0;
    set_mode(to, if is_executable { 0o755 } else { 0o644 });
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}
