//! All that the collectors want to know about a node, fetched in the time of one round trip.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use refit_host::{
    Account, Command, Host, HostError, Inspect, Metadata, Request, Session, parallel,
};
use refit_module::{Context, Failure};

/// Starts a section of the script's output.
const PRELUDE: &str = r#"exec 2>/dev/null; PATH=$PATH:/sbin:/usr/sbin:/usr/local/sbin; export LC_ALL=C
section() { printf '\036%s\n' "$1"; }
"#;

#[derive(Clone, Copy)]
pub struct Needs {
    pub files: &'static [&'static str],
    /// Paths whose metadata is wanted.
    pub paths: &'static [&'static str],
    pub globs: &'static [&'static str],
    /// Patterns whose files are read.
    pub contents: &'static [&'static str],
    /// Shell, for what no file tells.
    pub script: &'static str,
    /// Shell that takes long enough to be worth running beside the other scripts.
    pub slow_script: &'static str,
}

impl Needs {
    pub const NOTHING: Self =
        Self { files: &[], paths: &[], globs: &[], contents: &[], script: "", slow_script: "" };

    pub const fn files(files: &'static [&'static str]) -> Self {
        Self { files, ..Self::NOTHING }
    }

    pub const fn paths(paths: &'static [&'static str]) -> Self {
        Self { paths, ..Self::NOTHING }
    }

    pub const fn script(script: &'static str) -> Self {
        Self { script, ..Self::NOTHING }
    }
}

/// What the task adds to the collectors' needs.
pub struct Wishes<'a> {
    pub extra_glob: Option<&'a str>,
    /// The Python that the user chose. It is `$2` of the script.
    pub interpreter: Option<&'a str>,
    pub timeout: Duration,
}

#[derive(Default)]
pub struct Snapshot {
    pub session: Arc<Session>,
    pub account: Option<Account>,
    /// The node's clock, if a script ran.
    pub now: Option<SystemTime>,
    pub timed_out: bool,
    files: HashMap<String, String>,
    paths: HashMap<&'static str, Metadata>,
    globs: HashMap<String, Vec<String>>,
    sections: HashMap<String, String>,
}

impl Snapshot {
    pub fn take(cx: &Context<'_>, needs: &[Needs], wishes: &Wishes<'_>) -> Result<Self, Failure> {
        let host = cx.host()?;
        let mut session = host.session()?;
        if !cx.environment.is_empty() {
            Arc::make_mut(&mut session).env.extend(cx.environment.iter().cloned());
        }
        let mut snapshot = Self { session, ..Self::default() };
        let joined = |script: fn(&Needs) -> &'static str| {
            let pieces: Vec<_> = needs.iter().map(script).filter(|it| !it.is_empty()).collect();
            (!pieces.is_empty()).then(|| {
                let mut command = Command::shell(format!("{PRELUDE}{}", pieces.join("\n")));
                command.argv.extend(["sh".to_owned(), snapshot.session.uname.node.clone()]);
                command.argv.extend(wishes.interpreter.map(str::to_owned));
                cx.in_task(Command { timeout: Some(wishes.timeout), ..command })
            })
        };
        let scripts = [joined(|needs| needs.slow_script), joined(|needs| needs.script)];
        snapshot.fetch(&*host, needs, wishes.extra_glob, scripts.into_iter().flatten())?;
        Ok(snapshot)
    }

    fn fetch(
        &mut self,
        host: &dyn Host,
        needs: &[Needs],
        extra_glob: Option<&str>,
        scripts: impl Iterator<Item = Command>,
    ) -> Result<(), HostError> {
        let all = |list: fn(&Needs) -> &'static [&'static str]| -> BTreeSet<&'static str> {
            needs.iter().flat_map(list).copied().collect()
        };
        let (files, paths) = (all(|needs| needs.files), all(|needs| needs.paths));
        let globs: Vec<_> = all(|needs| needs.globs).into_iter().chain(extra_glob).collect();
        let mut requests = vec![Request::Account { name: self.session.user.clone() }];
        requests.extend(files.iter().map(|&path| Request::Read { path: path.into(), offset: 0 }));
        let how = Inspect::default();
        requests.extend(paths.iter().map(|&path| Request::Inspect { path: path.into(), how }));
        requests.extend(globs.iter().map(|&pattern| Request::Glob { pattern: pattern.into() }));
        let contents = all(|needs| needs.contents);
        requests
            .extend(contents.iter().map(|&pattern| Request::ReadGlob { pattern: pattern.into() }));
        let mut probes = scripts.map(|command| Request::Probe { command });
        requests.extend(probes.next());
        let batches: Vec<_> = [requests].into_iter().chain(probes.map(|it| vec![it])).collect();
        let answers = parallel::map(&batches, batches.len(), |batch| host.batch(batch.clone()));

        // What cannot be read is a fact that this node does not have.
        let mut answers = answers.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        self.account = answers.next().and_then(|answer| answer.account().ok()?);
        self.files.extend(files.into_iter().zip(&mut answers).filter_map(|(path, answer)| {
            Some((path.to_owned(), String::from_utf8_lossy(&answer.bytes().ok()?.0).into_owned()))
        }));
        let inspected = paths.into_iter().zip(&mut answers);
        self.paths.extend(inspected.filter_map(|(path, a)| Some((path, a.metadata().ok()??))));
        let matched = globs.into_iter().zip(&mut answers);
        self.globs.extend(matched.filter_map(|(glob, a)| Some((glob.into(), a.paths().ok()?))));
        let contents =
            answers.by_ref().take(contents.len()).filter_map(|a| a.files().ok()).flatten();
        self.files
            .extend(contents.map(|file| (file.path, String::from_utf8_lossy(&file.data).into())));
        for answer in answers {
            let ran = answer.captured()?;
            self.now = Some(ran.exit.started);
            self.timed_out |= ran.exit.timed_out;
            self.add_output(&String::from_utf8_lossy(&ran.stdout));
        }
        Ok(())
    }

    fn add_output(&mut self, output: &str) {
        let sections = output.split('\x1e').filter_map(|section| section.split_once('\n'));
        self.sections.extend(sections.map(|(name, body)| (name.to_owned(), body.to_owned())));
    }

    /// The content of a file, without surrounding space.
    pub fn file(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(|text| text.trim())
    }

    /// As [`Self::file`], and empty if there is none.
    pub fn text(&self, path: &str) -> &str {
        self.file(path).unwrap_or_default()
    }

    pub fn number(&self, path: &str) -> Option<i64> {
        self.file(path)?.parse().ok()
    }

    pub fn metadata(&self, path: &str) -> Option<&Metadata> {
        self.paths.get(path)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.paths.contains_key(path)
    }

    pub fn glob(&self, pattern: &str) -> impl Iterator<Item = &str> {
        self.globs.get(pattern).into_iter().flatten().map(String::as_str)
    }

    pub fn section(&self, name: &str) -> &str {
        self.sections.get(name).map_or("", |text| text.trim_end())
    }

    #[cfg(test)]
    pub fn of(files: &[(&str, &str)], output: &str) -> Self {
        let files = files.iter().map(|&(path, text)| (path.into(), text.into())).collect();
        let mut snapshot = Self { files, ..Self::default() };
        snapshot.add_output(output);
        snapshot
    }
}

/// The value of `key` in lines of `KEY=value` or `key: value`, without quotes.
pub fn field<'a>(text: &'a str, key: &str, separator: char) -> Option<&'a str> {
    text.lines().find_map(|line| {
        let (name, value) = line.split_once(separator)?;
        (name.trim() == key).then(|| value.trim().trim_matches(['"', '\'']))
    })
}

/// The word that follows `key` in a line of words.
pub fn word_after<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split_whitespace().skip_while(|word| *word != key).nth(1)
}

/// Each link's path and target, in what `ls -ld` printed for absolute paths.
pub fn links_in(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing.lines().filter_map(|line| line.get(line.find(" /")? + 1..)?.split_once(" -> "))
}
