use refit_host::Request;
use refit_module::{Context, Failure, Module, ModuleResult, Params, one_line};

use crate::files::edit::Presence;
use crate::files::shared::{Content, Mode, NodeFile, Permissions, TextFile};
use crate::network::download;

const KEYRINGS: &str = "/etc/apt/keyrings";

/// Keeps a repository in a `.sources` file of its own. sources.list(5) explains the fields.
#[derive(Params)]
pub struct Deb822Repository {
    /// The repository's name, which gives the file its name.
    name: String,
    /// Whether it should be there.
    #[param(default = "present")]
    state: Presence,
    /// The file's mode.
    #[param(default = "0644")]
    mode: Mode,
    /// The key: its URL, its path, its fingerprint, or its text.
    signed_by: Option<String>,
    /// `Types`.
    #[param(default = "deb")]
    types: Vec<String>,
    /// `URIs`.
    uris: Vec<String>,
    /// `Suites`.
    suites: Vec<String>,
    /// `Components`.
    components: Vec<String>,
    /// `Architectures`.
    architectures: Vec<String>,
    /// `Languages`.
    languages: Vec<String>,
    /// `Targets`.
    targets: Vec<String>,
    /// `Enabled`.
    enabled: Option<bool>,
    /// `Trusted`.
    trusted: Option<bool>,
    /// `Allow-Insecure`.
    allow_insecure: Option<bool>,
    /// `Allow-Weak`.
    allow_weak: Option<bool>,
    /// `Allow-Downgrade-To-Insecure`.
    allow_downgrade_to_insecure: Option<bool>,
    /// `By-Hash`.
    by_hash: Option<bool>,
    /// `Check-Date`.
    check_date: Option<bool>,
    /// `Check-Valid-Until`.
    check_valid_until: Option<bool>,
    /// `Pdiffs`.
    pdiffs: Option<bool>,
    /// `Date-Max-Future`.
    date_max_future: Option<i64>,
    /// `Inrelease-Path`.
    inrelease_path: Option<String>,
}

refit_module::register!(Deb822Repository);

impl Module for Deb822Repository {
    const NAMES: &[&str] = &["ansible.builtin.deb822_repository"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let lower = self.name.to_lowercase();
        let words =
            lower.split(|c: char| c == '_' || c.is_whitespace()).filter(|word| !word.is_empty());
        let mut slug = words.collect::<Vec<_>>().join("-");
        slug.retain(|c| c.is_ascii_alphanumeric() || c == '-');
        let path = format!("/etc/apt/sources.list.d/{slug}.sources");
        let (mut text, mut key_file) = (None, None);
        let file;
        if self.state == Presence::Absent {
            file = TextFile::edit(cx, &path, |mut file| file.remove(cx).map(|()| file))?;
            let keys = ["asc", "gpg"].map(|suffix| format!("{KEYRINGS}/{slug}.{suffix}"));
            for mut key in NodeFile::inspect_all(cx, keys.into(), NodeFile::FOLLOWING)? {
                if key.exists() {
                    key.change(cx, Request::Remove { path: key.path.clone(), recursive: false })?;
                }
                key_file = Some(key.path);
            }
        } else {
            let url =
                self.signed_by.as_ref().filter(|key| key.contains("://") && !key.contains('\n'));
            key_file = url.map(|url| install_key(cx, url, &slug)).transpose()?;
            let stanza = self.stanza(key_file.as_ref().or(self.signed_by.as_ref()))?;
            let writing = Permissions::default().with_mode(Some(self.mode)).into();
            file = TextFile::edit(cx, &path, |mut file| {
                file.save(cx, &stanza, &writing).map(|_| file)
            })?;
            text = Some(stanza);
        }
        Ok(file.file.outcome(cx, "dest").with("repo", text).with("key_filename", key_file))
    }
}

impl Deb822Repository {
    /// In the order in which Ansible writes the fields, so that neither changes the other's file.
    fn stanza(&self, signed_by: Option<&String>) -> Result<String, Failure> {
        let switch =
            |value: Option<bool>| value.map(|is_on| if is_on { "yes" } else { "no" }.to_owned());
        let list = |items: &[String]| (!items.is_empty()).then(|| items.join(" "));
        let mut stanza = Vec::new();
        for (name, value) in [
            ("Allow-Downgrade-To-Insecure", switch(self.allow_downgrade_to_insecure)),
            ("Allow-Insecure", switch(self.allow_insecure)),
            ("Allow-Weak", switch(self.allow_weak)),
            ("Architectures", list(&self.architectures)),
            ("By-Hash", switch(self.by_hash)),
            ("Check-Date", switch(self.check_date)),
            ("Check-Valid-Until", switch(self.check_valid_until)),
            ("Components", list(&self.components)),
            ("Date-Max-Future", self.date_max_future.map(|seconds| seconds.to_string())),
            ("Enabled", switch(self.enabled)),
            ("Inrelease-Path", self.inrelease_path.clone()),
            ("Languages", list(&self.languages)),
            ("X-Repolib-Name", Some(self.name.clone())),
            ("Pdiffs", switch(self.pdiffs)),
            ("Signed-By", signed_by.map(|key| key.trim().to_owned())),
            ("Suites", list(&self.suites)),
            ("Targets", list(&self.targets)),
            ("Trusted", switch(self.trusted)),
            ("Types", list(&self.types)),
            ("URIs", list(&self.uris)),
        ] {
            match value {
                Some(key) if name == "Signed-By" && key.contains('\n') => {
                    let folded =
                        key.lines().map(str::trim).map(|it| if it.is_empty() { "." } else { it });
                    stanza.push(format!("{name}:\n"));
                    stanza.extend(folded.map(|line| format!("    {line}\n")));
                }
                Some(value) => {
                    stanza.push(one_line(name, &value).map(|()| format!("{name}: {value}\n"))?)
                }
                None => {}
            }
        }
        Ok(stanza.concat())
    }
}

/// apt tells an armoured key from a binary one by its suffix.
fn install_key(cx: &Context<'_>, url: &str, slug: &str) -> Result<String, Failure> {
    let key = cx.host()?.read(&download(cx, url, true)?.path)?;
    let is_armoured =
        String::from_utf8_lossy(&key).contains("-----BEGIN PGP PUBLIC KEY BLOCK-----");
    let path = format!("{KEYRINGS}/{slug}.{}", if is_armoured { "asc" } else { "gpg" });
    if cx.host()?.stat(KEYRINGS)?.is_none() {
        NodeFile::new(KEYRINGS, None).make_directory(cx, &Permissions::of_mode(0o755))?;
    }
    let mut file = NodeFile::inspect(cx, &path, NodeFile::WITH_CHECKSUM)?;
    file.install(cx, &Content::Bytes(key), &Permissions::of_mode(0o644).into())?;
    Ok(path)
}
