//! The SSH key that the `user` module can make for an account.

use refit_host::Account;
use refit_module::{Arguments, Context, Failure, Params};
use refit_value::Map;
use refit_value::map;

use crate::files::shared::path::{join, parent};
use crate::files::shared::{NodeFile, Permissions};

#[derive(Params)]
pub struct SshKey {
    /// Make the account an SSH key, if it has none.
    #[param(name = "generate_ssh_key")]
    generate: bool,
    /// The key's type.
    #[param(name = "ssh_key_type", default = "rsa")]
    kind: String,
    /// The key's size.
    #[param(name = "ssh_key_bits")]
    bits: Option<u32>,
    /// The key's file, from the home folder.
    #[param(name = "ssh_key_file")]
    file: Option<String>,
    /// The key's comment.
    #[param(name = "ssh_key_comment")]
    comment: Option<String>,
}

impl SshKey {
    pub fn ensure(
        &self,
        cx: &Context<'_>,
        account: &Account,
        replace: bool,
    ) -> Result<Map, Failure> {
        if !self.generate {
            return Ok(Map::new());
        }
        let host = cx.host()?;
        let file = self.file.as_deref().map(|file| cx.path(file)).transpose()?;
        let private = join(&account.home, &file.unwrap_or(format!(".ssh/id_{}", self.kind)));
        let public = format!("{private}.pub");
        let is_missing = host.lstat(&private)?.is_none();
        if is_missing && !replace && host.lstat(&public)?.is_some() {
            cx.warn(format!("{public} exists, so no key is made; `force: true` replaces it"));
            return Ok(map! { "ssh_key_file" => private });
        }
        if replace || is_missing {
            let node = cx.probe(["uname", "-n"])?.stdout;
            let comment = format!("ansible-generated on {}", node.trim());
            let keygen = Arguments::of("ssh-keygen")
                .words(["-q", "-N", "", "-t", &self.kind, "-f", &private])
                .option("-b", self.bits.filter(|bits| *bits > 0))
                .option("-C", self.comment.as_ref().or(Some(&comment)));
            let made = cx.change(|| {
                NodeFile::new(parent(&private), None)
                    .make_directory(cx, &Permissions::private_to(account, 0o700))?;
                [&private, &public].into_iter().try_for_each(|path| host.remove(path, false))?;
                cx.administer(keygen)?;
                cx.administer([
                    "chown",
                    "-h",
                    "--",
                    &format!("{}:{}", account.uid, account.gid),
                    &private,
                    &public,
                ])
            })?;
            if made.is_none() {
                return Ok(Map::new());
            }
        }
        let fingerprint = cx.probe(["ssh-keygen", "-l", "-f", &private])?.stdout;
        let key =
            host.read(&public).ok().map(|key| String::from_utf8_lossy(&key).trim().to_owned());
        Ok(
            map! { "ssh_fingerprint" => fingerprint.trim(), "ssh_key_file" => private, "ssh_public_key" => key },
        )
    }
}
