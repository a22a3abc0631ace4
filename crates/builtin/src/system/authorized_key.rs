use refit_host::{FileKind, Inspect};
use refit_module::{Context, Failure, Module, ModuleResult, Params, one_line};

use crate::files::edit::Presence;
use crate::files::shared::path::{join, parent};
use crate::files::shared::{NodeFile, Permissions, TextFile, end_line, split_lines};
use crate::network::download;

/// Adds SSH keys to an account's `authorized_keys`, or removes them.
#[derive(Params)]
pub struct AuthorizedKey {
    /// The account.
    user: String,
    /// The public keys, a line each, or a URL that serves them.
    key: String,
    /// Whether they should be there.
    #[param(default = "present")]
    state: Presence,
    /// Options to put before each key.
    key_options: Option<String>,
    /// A comment to put after each key.
    comment: Option<String>,
    /// Remove all other keys.
    exclusive: bool,
    /// The file, instead of `~/.ssh/authorized_keys`.
    path: Option<String>,
    /// Make the file's folder, and give it to the account.
    #[param(default = true)]
    manage_dir: bool,
    /// Allow the file or its folder to be a link.
    follow: bool,
    /// Check the server's certificate.
    #[param(default = true)]
    validate_certs: bool,
}

#[derive(PartialEq)]
struct Key<'a> {
    options: &'a str,
    kind: &'a str,
    blob: &'a str,
    comment: &'a str,
}

impl<'a> Key<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
        let is_kind = |text: &str| {
            ["ssh-", "ecdsa-", "sk-", "rsa-sha2-"].iter().any(|it| text.starts_with(it))
        };
        let (mut is_quoted, mut previous) = (false, ' ');
        let (start, _) = line.char_indices().find(|&(at, c)| {
            is_quoted ^= c == '"' && previous != '\\';
            std::mem::replace(&mut previous, c).is_whitespace()
                && !is_quoted
                && is_kind(&line[at..])
        })?;
        let (kind, rest) = line[start..].split_once(char::is_whitespace)?;
        let (blob, comment) =
            rest.trim().split_once(char::is_whitespace).unwrap_or((rest.trim(), ""));
        Some(Self { options: line[..start].trim(), kind, blob, comment: comment.trim() })
    }

    fn line(&self) -> String {
        format!("{} {} {} {}\n", self.options, self.kind, self.blob, self.comment)
            .trim_start()
            .to_owned()
    }
}

refit_module::register!(AuthorizedKey);

impl Module for AuthorizedKey {
    const NAMES: &[&str] = &["ansible.posix.authorized_key"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let host = cx.host()?;
        let keys = self.keys(cx)?;
        let account = host.account(&self.user)?;
        let account =
            account.ok_or_else(|| Failure::new(format!("Failed to lookup user {}", self.user)))?;
        let path = self
            .path
            .as_ref()
            .map_or(Ok(join(&account.home, ".ssh/authorized_keys")), |it| cx.path(it))?;
        let places = vec![parent(&path).to_owned(), path.clone()];
        let places = NodeFile::inspect_all(cx, places, Inspect::default())?;
        // The account owns these paths, and could point them at a file that only root may touch.
        if let Some(link) = places.iter().find(|it| it.is(FileKind::Symlink) && !self.follow) {
            return Err(Failure::new(format!(
                "{} is a link; set `follow: true` to allow that",
                link.path
            )));
        }
        let file = TextFile::edit(cx, &path, |mut file| {
            let text = self.edit(&file.text, &keys)?;
            if text != file.text {
                if self.manage_dir {
                    let folder = NodeFile::new(parent(&path), places[0].metadata.clone());
                    let mut folder = folder.resolved(cx, Inspect::default())?;
                    let permissions = Permissions::private_to(&account, 0o700);
                    if !folder.exists() {
                        folder.make_directory(cx, &permissions)?;
                    }
                    folder.enforce(cx, &permissions)?;
                }
                file.save(cx, &text, &Permissions::private_to(&account, 0o600).into())?;
            }
            Ok(file.file)
        })?;
        let outcome =
            file.bare_outcome(cx).returning_diff().with("keyfile", path).with("user", self.user);
        Ok(outcome
            .with("key", self.key)
            .with("state", self.state.as_str())
            .with("exclusive", self.exclusive))
    }
}

impl AuthorizedKey {
    fn keys(&self, cx: &Context<'_>) -> Result<String, Failure> {
        if !["http://", "https://", "file://"].iter().any(|scheme| self.key.starts_with(scheme)) {
            return Ok(self.key.clone());
        }
        let served = download(cx, self.key.trim(), self.validate_certs)?;
        Ok(String::from_utf8_lossy(&cx.host()?.read(&served.path)?).into())
    }

    fn edit(&self, text: &str, keys: &str) -> Result<String, Failure> {
        let (mut lines, mut named) = (split_lines(text), Vec::new());
        for given in keys.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
            let key = Key::parse(given)
                .ok_or_else(|| Failure::new(format!("invalid key specified: {given}")))?;
            let options = self.key_options.as_deref().unwrap_or(key.options).trim();
            let key = Key {
                options,
                comment: self.comment.as_deref().unwrap_or(key.comment).trim(),
                ..key
            };
            one_line("a key's options or comment", &[key.options, key.comment].concat())?;
            named.push(key.blob);
            let is_wanted = self.state == Presence::Present;
            if is_wanted && lines.iter().any(|line| Key::parse(line).as_ref() == Some(&key)) {
                continue;
            }
            lines.retain(|line| Key::parse(line).is_none_or(|old| old.blob != key.blob));
            if is_wanted {
                lines.iter_mut().for_each(end_line);
                lines.push(key.line());
            }
        }
        if self.exclusive && self.state == Presence::Present {
            lines.retain(|line| Key::parse(line).is_none_or(|old| named.contains(&old.blob)));
        }
        Ok(lines.concat())
    }
}
