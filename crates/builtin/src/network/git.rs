use refit_host::{Command, quote};
use refit_module::{Arguments, Context, Failure, Module, ModuleResult, Outcome, Params, Ran};

use crate::files::shared::path::{as_operand, join};

/// Keeps a checkout of a git repository at a version, with the node's `git`.
#[derive(Params)]
#[param(lacks = "archive archive_prefix bare=false gpg_allowlist=[] gpg_whitelist=[] reference")]
#[param(lacks = "separate_git_dir track_submodules=false umask verify_commit=false")]
pub struct Git {
    /// The repository's address.
    #[param(alias = "name")]
    repo: String,
    /// The checkout's folder.
    dest: Option<String>,
    /// A branch, a tag or a commit.
    #[param(default = "HEAD")]
    version: String,
    /// The remote's name.
    #[param(default = "origin")]
    remote: String,
    /// More to fetch.
    refspec: Option<String>,
    /// Fetch only this many commits.
    depth: Option<u32>,
    /// Fetch only the one branch.
    single_branch: bool,
    /// Check out submodules too.
    #[param(default = true)]
    recursive: bool,
    /// Discard local changes.
    force: bool,
    /// Make the checkout if it is missing.
    #[param(default = true)]
    clone: bool,
    /// Move a checkout that exists.
    #[param(default = true)]
    update: bool,
    /// Do not check the server's SSH key.
    accept_hostkey: bool,
    /// Accept the server's SSH key if it is not known yet.
    accept_newhostkey: bool,
    /// A private SSH key on the node.
    key_file: Option<String>,
    /// More options for `ssh`.
    ssh_opts: Option<String>,
    /// The `git` program.
    #[param(default = "git")]
    executable: String,
}

/// What `version` is in the repository.
enum Target {
    Branch { name: String, commit: String },
    Tag { commit: String },
    Commit,
}

refit_module::register!(Git);

impl Module for Git {
    const NAMES: &[&str] = &["ansible.builtin.git"];

    fn run(mut self, cx: &Context<'_>) -> ModuleResult {
        if let Some(word) =
            [&self.version, &self.remote].into_iter().find(|word| word.starts_with('-'))
        {
            return Err(Failure::new(format!("{word} is not a name that git allows")));
        }
        if self.dest.is_none() && self.clone {
            return Err(Failure::new(
                "the destination directory must be specified unless clone=no",
            ));
        }
        self.dest = self.dest.as_ref().map(|dest| cx.path(dest)).transpose()?;
        self.key_file = self.key_file.as_ref().map(|key| cx.path(key)).transpose()?;
        let dest = self.dest.clone().unwrap_or_default();
        let exists = !dest.is_empty() && cx.host()?.stat(&join(&dest, ".git"))?.is_some();
        let before =
            if exists { self.local(cx, &["rev-parse", "--verify", "HEAD"])? } else { None };
        if exists && !self.update {
            return Ok(Outcome::unchanged().with("before", before.clone()).with("after", before));
        }
        let target = self.resolve(cx)?;
        let wanted = match &target {
            Target::Branch { commit, .. } | Target::Tag { commit } => commit.clone(),
            Target::Commit => before
                .clone()
                .filter(|head| head.starts_with(&self.version))
                .unwrap_or(self.version.clone()),
        };
        let mut outcome = Outcome::unchanged().with("before", before.clone());
        let made = if exists {
            outcome = outcome.with("remote_url_changed", self.prepare(cx)?);
            let is_behind = before.as_ref() != Some(&wanted);
            is_behind
                .then(|| cx.change(|| self.fetch_and_check_out(cx, &target)))
                .transpose()?
                .flatten()
        } else if self.clone {
            cx.change(|| self.make_clone(cx, &dest, &target))?
        } else {
            return Ok(Outcome { changed: true, ..outcome }.with("after", wanted));
        };
        Ok(Outcome { changed: cx.changed(), ..outcome }
            .with("after", made.flatten().unwrap_or(wanted)))
    }
}

impl Git {
    fn command(&self, arguments: Arguments) -> Command {
        let ssh = Arguments::of("ssh")
            .words(self.ssh_opts.clone())
            .flag("-o StrictHostKeyChecking=no", self.accept_hostkey)
            .flag("-o StrictHostKeyChecking=accept-new", self.accept_newhostkey)
            .option("-o IdentitiesOnly=yes -i", self.key_file.as_deref().map(quote));
        let mut env =
            vec![("LC_ALL".into(), "C".into()), ("GIT_TERMINAL_PROMPT".into(), "0".into())];
        env.extend(
            ssh.has_any().then(|| ("GIT_SSH_COMMAND".into(), Vec::from_iter(ssh).join(" "))),
        );
        Command { env, ..Command::new(arguments) }
    }

    fn git(&self) -> Arguments {
        Arguments::of(&self.executable)
    }

    fn inside(&self, words: &[&str]) -> Arguments {
        self.git().option("-C", self.dest.as_deref().map(as_operand)).words(words.iter().copied())
    }

    /// What a question about the checkout prints, if it has an answer.
    fn local(&self, cx: &Context<'_>, words: &[&str]) -> Result<Option<String>, Failure> {
        let ran = cx.query(self.command(self.inside(words)))?;
        Ok(ran.exit.success().then(|| ran.stdout.trim().to_owned()))
    }

    fn work(&self, cx: &Context<'_>, arguments: Arguments) -> Result<Ran, Failure> {
        cx.run(self.command(arguments))?.or_fail("git failed")
    }

    fn resolve(&self, cx: &Context<'_>) -> Result<Target, Failure> {
        let version = &self.version;
        let list = self.git().words(["ls-remote", "--symref"]).operands([
            &self.repo,
            version,
            &format!("{version}^{{}}"),
        ]);
        let listed = cx.query(self.command(list))?;
        if !listed.exit.success() {
            return Err(Failure::new(listed.stderr.trim()).with_all(listed.values()));
        }
        let pairs = || listed.stdout.lines().filter_map(|line| line.split_once('\t'));
        let commit_of =
            |name: &str| pairs().rfind(|(_, it)| *it == name).map(|(commit, _)| commit.to_owned());
        let default = pairs().find_map(|(target, _)| target.strip_prefix("ref: refs/heads/"));
        let branch = match default.filter(|_| version == "HEAD") {
            Some(name) => commit_of("HEAD").map(|commit| (name.into(), commit)),
            None => {
                commit_of(&format!("refs/heads/{version}")).map(|commit| (version.clone(), commit))
            }
        };
        let tag = commit_of(&format!("refs/tags/{version}^{{}}"))
            .or_else(|| commit_of(&format!("refs/tags/{version}")));
        let branch = branch.map(|(name, commit)| Target::Branch { name, commit });
        Ok(branch.or(tag.map(|commit| Target::Tag { commit })).unwrap_or(Target::Commit))
    }

    /// Clears local changes and corrects the remote's address. Says whether the address was wrong.
    fn prepare(&self, cx: &Context<'_>) -> Result<bool, Failure> {
        let changes = self.local(cx, &["status", "--porcelain", "--untracked-files=no"])?;
        if changes.is_some_and(|changes| !changes.is_empty()) {
            if !self.force {
                let dest = self.dest.as_deref().unwrap_or_default();
                return Err(Failure::new(format!(
                    "Local modifications exist in the destination: {dest} (force=no)."
                )));
            }
            cx.change(|| self.work(cx, self.inside(&["reset", "--hard", "HEAD"])))?;
        }
        let address = self.local(cx, &["config", &format!("remote.{}.url", self.remote)])?;
        let is_wrong = address.as_deref().map(|it| it.trim_end_matches('/'))
            != Some(self.repo.trim_end_matches('/'));
        if is_wrong {
            let verb = if address.is_some() { "set-url" } else { "add" };
            cx.change(|| {
                self.work(cx, self.inside(&["remote", verb, "--", &self.remote, &self.repo]))
            })?;
        }
        Ok(is_wrong)
    }

    /// `depth` is not used when `version` is a commit id, since a shallow fetch may not reach it.
    fn depth(&self, target: &Target) -> Option<u32> {
        self.depth.filter(|_| !matches!(target, Target::Commit))
    }

    fn make_clone(
        &self,
        cx: &Context<'_>,
        dest: &str,
        target: &Target,
    ) -> Result<Option<String>, Failure> {
        let is_named = self.version != "HEAD" && !matches!(target, Target::Commit);
        let clone = (self.git().words(["clone", "--origin", &self.remote]))
            .option("--depth", self.depth(target))
            .flag("--single-branch", self.single_branch)
            .option("--branch", is_named.then_some(&self.version));
        self.work(cx, clone.operands([&self.repo, dest]))?;
        self.fetch_and_check_out(cx, target)
    }

    fn fetch_and_check_out(
        &self,
        cx: &Context<'_>,
        target: &Target,
    ) -> Result<Option<String>, Failure> {
        let Self { remote, version, .. } = self;
        let (refspec, checkout) = match target {
            Target::Branch { name, .. } => (
                format!("+refs/heads/{name}:refs/remotes/{remote}/{name}"),
                self.inside(&["checkout", "--force", "-B", name, &format!("{remote}/{name}")]),
            ),
            Target::Tag { .. } => (
                format!("+refs/tags/{version}:refs/tags/{version}"),
                self.inside(&["checkout", "--force", &format!("refs/tags/{version}")]),
            ),
            Target::Commit => (
                format!("+refs/heads/*:refs/remotes/{remote}/*"),
                self.inside(&["checkout", "--force", version]),
            ),
        };
        let fetch = self
            .inside(&["fetch"])
            .option("--depth", self.depth(target))
            .flag("--tags", self.depth.is_none());
        self.work(
            cx,
            fetch
                .flag("--force", self.force)
                .operands([remote, &refspec].into_iter().chain(&self.refspec)),
        )?;
        cx.run(self.command(checkout.words(["--"])))?
            .or_fail(&format!("Failed to checkout {version}"))?;
        if self.recursive {
            self.work(cx, self.inside(&["submodule", "update", "--init", "--recursive"]))?;
        }
        self.local(cx, &["rev-parse", "HEAD"])
    }
}
