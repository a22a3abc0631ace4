use std::collections::BTreeSet;

use refit_host::{Command, FileKind, Inspect};
use refit_module::{
    Context, Detaching, Failure, Module, ModuleResult, Outcome, Params, Ran, Scratch,
};
use refit_value::map;
use refit_value::{Map, bytes, literal};

use super::shared::path::{as_operand, join};
use super::shared::{Content, NodeFile, Permissions};
use super::zip_diff::{Wanted, itemize};
use crate::network::download;

/// Unpacks a tar or zip archive, with the node's GNU `tar` or `unzip`.
#[derive(Params)]
#[param(lacks = "io_buffer_size=65536")]
pub struct Unarchive {
    /// The archive, sought under `files/`. With `remote_src`, a path on the node or a URL.
    src: String,
    /// The folder to unpack into, which must exist.
    dest: String,
    /// `src` is on the node.
    remote_src: bool,
    /// The opposite of `remote_src`.
    copy: Option<bool>,
    /// Skip the task if this path exists.
    creates: Option<String>,
    /// Unpack only these members.
    include: Vec<String>,
    /// Leave these members out.
    exclude: Vec<String>,
    /// More options for `tar` or `unzip`.
    extra_opts: Vec<String>,
    /// Keep files that are newer than the archive's.
    keep_newer: bool,
    /// Return the members as `files`.
    list_files: bool,
    /// Decrypt an archive that is vaulted.
    #[param(default = true)]
    decrypt: bool,
    /// Check the server's certificate.
    #[param(default = true)]
    validate_certs: bool,
    #[param(flatten)]
    permissions: Permissions,
}

/// The first bytes of each format, and Ansible's name for it. Anything else is given to `tar`.
const FORMATS: [(&[u8], &str); 5] = [
    (b"PK", ZIP),
    (b"\x1f\x8b", "TgzArchive"),
    (b"BZh", "TarBzipArchive"),
    (b"\xfd7zX", "TarXzArchive"),
    (b"\x28\xb5\x2f\xfd", "TarZstdArchive"),
];
const ZIP: &str = "ZipArchive";

refit_module::register!(Unarchive);

impl Module for Unarchive {
    const NAMES: &[&str] = &["ansible.builtin.unarchive"];
    const DETACHING: Detaching = Detaching::Refused;

    fn lacks(arguments: &Map) -> Option<String> {
        arguments.get("src")?.as_str()?.starts_with("ftp://").then(|| "`ftp://`".into())
    }

    fn run_for_plugin(arguments: Map, cx: &Context<'_>) -> ModuleResult {
        Self { remote_src: true, copy: None, ..Self::from_arguments("unarchive", arguments)? }
            .run(cx)
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let host = cx.host()?;
        if !self.include.is_empty() && !self.exclude.is_empty() {
            return Err(Failure::new("parameters are mutually exclusive: include|exclude"));
        }
        if let Some(creates) = self.creates.as_deref().filter(|path| !path.is_empty()) {
            let creates = cx.transfer_path(creates)?;
            if host.stat(&creates)?.is_some() {
                return Ok(Outcome::skipped(format!("skipped, since {creates} exists")));
            }
        }
        let mut dest = NodeFile::through(cx, &cx.transfer_path(&self.dest)?, None)?;
        if !dest.is(FileKind::Directory) {
            return Err(Failure::new(format!("dest '{}' must be an existing dir", dest.path)));
        }
        let (archive, _scratch) = self.obtain(cx)?;
        let start = host.capture(&Command::new(["head", "-c", "4", &archive]))?.stdout;
        let format = FORMATS.iter().find(|(magic, _)| start.starts_with(magic));
        let handler = format.map_or("TarArchive", |(_, name)| name);
        let mut values = map! { "handler" => handler, "src" => &archive };
        let mut members = if handler == ZIP {
            self.unzip(cx, &archive, &dest.path, &mut values)?
        } else if cx.check {
            return Ok(Outcome::skipped(
                "remote module (ansible.legacy.unarchive) does not support check mode when using gtar",
            ));
        } else {
            self.untar(cx, &archive, &dest.path, &mut values)?
        };
        self.enforce(cx, &dest.path, &members)?;
        // `--strip-components` leaves the top folder without a name: it is `dest` itself.
        if members.iter().any(String::is_empty) {
            dest.enforce(cx, &self.permissions)?;
        }
        members.retain(|name| !name.is_empty());
        let outcome = dest.outcome(cx, "dest").with_all(values);
        Ok(outcome.with_some("files", self.list_files.then_some(members)))
    }
}

impl Unarchive {
    /// The archive's path on the node, where it may be only for as long as the scratch file lives.
    fn obtain(&self, cx: &Context<'_>) -> Result<(String, Option<Scratch>), Failure> {
        let host = cx.host()?;
        let is_url = self.src.contains("://");
        let scratch = if !self.copy.map_or(self.remote_src, |copy| !copy) {
            if is_url {
                return Err(Failure::new("src is a URL, which needs `remote_src: true`"));
            }
            let content =
                Content::of_local(cx, &cx.templar.find_file("files", &self.src)?, self.decrypt)?;
            let scratch = Scratch::new(cx, None, false)?;
            host.upload(&scratch.path, &mut content.reader(&*host)?)?;
            scratch
        } else if is_url {
            download(cx, &self.src, self.validate_certs)?
        } else {
            let path = cx.path(&self.src)?;
            let missing = || Failure::new(format!("Source '{path}' does not exist"));
            host.stat(&path)?.ok_or_else(missing)?;
            return Ok((host.real_path(&path)?, None));
        };
        Ok((scratch.path.clone(), Some(scratch)))
    }

    fn tar(&self, action: &str, archive: &str, dest: &str) -> Command {
        let mut command = Command::new(["tar", action, "--no-unquote", "-f", archive]);
        let argv = &mut command.argv;
        argv.extend(["-C".into(), as_operand(dest)]);
        argv.extend(["--quoting-style=escape".into(), "--show-transformed-names".into()]);
        argv.extend(self.extra_opts.clone());
        argv.extend(self.keep_newer.then(|| "--keep-newer-files".into()));
        argv.extend(self.exclude.iter().map(|member| format!("--exclude={member}")));
        argv.push("--".into());
        argv.extend(self.include.clone());
        command.env.push(("LC_ALL".into(), "C".into()));
        command
    }

    fn untar(
        &self,
        cx: &Context<'_>,
        archive: &str,
        dest: &str,
        values: &mut Map,
    ) -> Result<Vec<String>, Failure> {
        let [list, compare] = ["--list", "--diff"].map(|action| self.tar(action, archive, dest));
        let (listed, compared) = cx.query_both(list, compare)?;
        let listed = listed.or_fail(&unreadable(archive))?;
        let (wanted, is_root) = (&self.permissions, cx.host()?.session()?.uid == 0);
        let matters = |line: &str| match line.rsplit(": ").next().unwrap_or_default() {
            "Uid differs" => is_root && wanted.owner.is_none(),
            "Gid differs" => is_root && wanted.group.is_none(),
            "Mode differs" => wanted.mode.is_none(),
            // `--strip-components` leaves the top folder without a name.
            "No such file or directory" => !line.starts_with("tar: : "),
            finding => finding.contains(" differ") || finding.starts_with("Not linked"),
        };
        if compared.stdout.lines().chain(compared.stderr.lines()).any(matters) {
            values.extend(extract(cx, self.tar("--extract", archive, dest), archive, dest)?);
        }
        Ok(members(&listed).iter().map(|name| unescaped(name)).collect())
    }

    fn zip_selection(&self) -> Vec<String> {
        // `unzip` has no `--`, but takes patterns.
        let pattern = |member: &String| match member.strip_prefix('-') {
            Some(rest) => format!("\\-{rest}"),
            None => member.clone(),
        };
        let excluded = self.exclude.iter().flat_map(|member| ["-x".into(), pattern(member)]);
        self.include.iter().map(pattern).chain(excluded).collect()
    }

    fn extract_zip(&self, archive: &str, dest: &str) -> Command {
        let mut command = Command::new(["unzip", if self.keep_newer { "-qou" } else { "-qo" }]);
        command.argv.extend(self.extra_opts.iter().cloned().chain([archive.into()]));
        command
            .argv
            .extend(self.zip_selection().into_iter().chain(["-d".into(), as_operand(dest)]));
        command
    }

    /// `unzip` cannot compare, so the archive is first unpacked aside.
    fn unzip(
        &self,
        cx: &Context<'_>,
        archive: &str,
        dest: &str,
        values: &mut Map,
    ) -> Result<Vec<String>, Failure> {
        let mut list = Command::new(["unzip", "-Z1", archive]);
        list.argv.extend(self.zip_selection());
        let listed = cx.query(list)?.or_fail(&unreadable(archive))?;
        let trial = Scratch::new(cx, None, true)?;
        cx.query(self.extract_zip(archive, &trial.path))?.or_fail(&unreadable(archive))?;
        let fresh = cx.host()?.list(&trial.path, u32::MAX, NodeFile::WITH_CHECKSUM)?;
        let paths = fresh.iter().map(|entry| join(dest, &entry.path)).collect();
        let present = NodeFile::inspect_all(cx, paths, NodeFile::WITH_CHECKSUM)?;
        let is_in_place = fresh.iter().zip(&present).all(|(entry, file)| {
            let (new, Some(old)) = (&entry.metadata, &file.metadata) else { return false };
            let is_same = (&new.checksum, &new.link_target) == (&old.checksum, &old.link_target)
                && (self.permissions.mode.is_some() || new.mode == old.mode);
            is_same
                || (new.kind == FileKind::Directory && old.kind != FileKind::File)
                || (self.keep_newer && old.modified >= new.modified)
        });
        let mut lines = Vec::new();
        let names: BTreeSet<_> = listed.stdout.lines().map(|it| it.trim_end_matches('/')).collect();
        for (entry, file) in fresh.iter().zip(&present) {
            if !cx.step.task.is_registered || !names.contains(entry.path.as_str()) {
                continue;
            }
            // In check mode the owner may be one that an earlier task would have made.
            let new = &entry.metadata;
            let asked = self.permissions.difference(cx, new).unwrap_or_default();
            let wanted = Wanted {
                mode: asked.mode.unwrap_or(new.mode),
                uid: asked.uid.unwrap_or(new.uid),
                gid: asked.gid.unwrap_or(new.gid),
            };
            lines.extend(itemize(entry, &wanted, file.metadata.as_ref()));
        }
        if !lines.is_empty() {
            values.set("diff", map! { "prepared" => lines.concat() });
        }
        if !is_in_place {
            values.extend(extract(cx, self.extract_zip(archive, dest), archive, dest)?);
        }
        Ok(members(&listed))
    }

    /// Gives the members, and the folders at their top, the permissions.
    fn enforce(&self, cx: &Context<'_>, dest: &str, members: &[String]) -> Result<(), Failure> {
        if !self.permissions.is_given() {
            return Ok(());
        }
        let inside = members.iter().filter(|member| !member.split('/').any(|part| part == ".."));
        let names = inside.flat_map(|member| {
            [member.trim_end_matches('/'), member.split('/').next().unwrap_or(member)]
        });
        let names: BTreeSet<_> = names.filter(|name| !name.is_empty()).collect();
        let paths = names.into_iter().rev().map(|name| join(dest, name)).collect();
        for mut file in NodeFile::inspect_all(cx, paths, Inspect::default())? {
            file.enforce(cx, &self.permissions)?;
        }
        Ok(())
    }
}

fn members(listing: &Ran) -> Vec<String> {
    let names = listing.stdout.lines().map(|name| name.trim_start_matches('/'));
    names.map(str::to_owned).collect()
}

fn extract(cx: &Context<'_>, command: Command, archive: &str, dest: &str) -> Result<Map, Failure> {
    let argv = command.argv.clone();
    let ran =
        cx.change(|| cx.run(command)?.or_fail(&format!("failed to unpack {archive} to {dest}")))?;
    Ok(ran.map_or_else(Map::new, |ran| {
        let results =
            map! { "cmd" => argv, "rc" => ran.exit.rc(), "out" => ran.stdout, "err" => ran.stderr };
        map! { "extract_results" => results }
    }))
}

/// `tar` writes control characters and each byte past ASCII as C does.
fn unescaped(name: &str) -> String {
    let as_bytes =
        |text: String| text.chars().map(u8::try_from).collect::<Result<Vec<_>, _>>().ok();
    literal::unescape(name).and_then(as_bytes).map_or_else(|| name.into(), |it| bytes::to_text(&it))
}

fn unreadable(archive: &str) -> String {
    format!("Failed to find handler for \"{archive}\"")
}
