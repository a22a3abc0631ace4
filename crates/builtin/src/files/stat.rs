use refit_host::{Answer, Command, FileKind, Inspect, Metadata, Request};
use refit_module::{Context, Module, ModuleResult, Outcome, Params};
use refit_value::map;
use refit_value::{Map, Value};

use super::shared::Checksum;
use super::shared::path::as_operand;

/// Describes a file.
#[derive(Params)]
pub struct Stat {
    /// The path to describe.
    #[param(alias = "dest", alias = "name")]
    path: String,
    /// Describe what a link points to.
    follow: bool,
    /// Return a `checksum`.
    #[param(default = true)]
    get_checksum: bool,
    /// The kind of checksum.
    #[param(default = "sha1", alias = "checksum", alias = "checksum_algo")]
    checksum_algorithm: Checksum,
    /// Return `mimetype` and `charset`, from the node's `file` program.
    #[param(default = true, alias = "mime", alias = "mime_type", alias = "mime-type")]
    get_mime: bool,
    /// Return `attributes`, from the node's `lsattr` program.
    #[param(default = true, alias = "attr", alias = "attributes")]
    get_attributes: bool,
}

const FLAGS: [(char, &str); 15] = [
    ('A', "noatime"),
    ('a', "append"),
    ('c', "compressed"),
    ('C', "nocow"),
    ('d', "nodump"),
    ('D', "dirsync"),
    ('e', "extents"),
    ('E', "encrypted"),
    ('i', "immutable"),
    ('I', "indexed"),
    ('j', "journalled"),
    ('N', "inline"),
    ('s', "zero"),
    ('S', "synchronous"),
    ('u', "undelete"),
];

refit_module::register!(Stat);

impl Module for Stat {
    const NAMES: &[&str] = &["ansible.builtin.stat"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (host, path) = (cx.host()?, cx.path(&self.path)?);
        let checksum = self.checksum_algorithm.on_node().filter(|_| self.get_checksum);
        let operand = as_operand(&path);
        let probe = |argv: &[&str]| Request::Probe {
            command: cx.in_task(Command::new(argv.iter().copied().chain([&*operand]))),
        };
        let mut requests = vec![
            Request::Inspect { path: path.clone(), how: Inspect { follow: self.follow, checksum } },
            Request::RealPath { path: path.clone() },
        ];
        requests.extend(self.get_mime.then(|| probe(&["file", "--brief", "--mime"])));
        requests.extend(self.get_attributes.then(|| probe(&["lsattr", "-vd"])));
        let mut answers = host.batch(requests)?.into_iter();
        let Some(found) = answers.next().map(Answer::metadata).transpose()?.flatten() else {
            return Ok(Outcome::unchanged().with("stat", map! { "exists" => false }));
        };
        let mut stat = describe(&path, &found).with("exists", true);
        stat.extend(map! {
            "readable" => found.access.read,
            "writeable" => found.access.write,
            "executable" => found.access.execute,
            "blocks" => found.blocks,
            "block_size" => found.block_size,
            "device_type" => found.device_type,
        });
        let real_path = answers.next().and_then(|answer| answer.path().ok());
        if found.kind == FileKind::Symlink {
            stat.extend(map! { "lnk_source" => real_path, "lnk_target" => found.link_target });
        }
        if self.get_checksum && found.kind == FileKind::File && found.access.read {
            stat.set(
                "checksum",
                self.checksum_algorithm.of(&*host, &path, found.checksum.as_deref())?,
            );
        }
        if self.get_mime {
            let mime = printed(answers.next());
            let (kind, charset) = mime.split_once("; charset=").unwrap_or(("unknown", "unknown"));
            stat.extend(map! { "mimetype" => kind, "charset" => charset.trim() });
        }
        if self.get_attributes {
            stat.extend(attributes(&printed(answers.next())));
        }
        Ok(Outcome::unchanged().with("stat", stat))
    }
}

/// Nothing, if the node lacks the program.
fn printed(answer: Option<Answer>) -> String {
    let captured = answer.and_then(|answer| answer.captured().ok());
    captured.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
}

fn attributes(listing: &str) -> Map {
    let mut words = listing.split_whitespace();
    let (version, flags) = (words.next(), words.next().unwrap_or_default().replace('-', ""));
    let names = FLAGS.iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, name)| *name);
    map! { "version" => version, "attributes" => names.collect::<Value>(), "attr_flags" => flags }
}

/// What `stat` and `find` both say about a file.
pub fn describe(path: &str, file: &Metadata) -> Map {
    let mut values = map! {
        "path" => path,
        "mode" => format!("{:04o}", file.mode),
        "uid" => file.uid,
        "gid" => file.gid,
        "size" => file.size,
        "inode" => file.inode,
        "dev" => file.device,
        "nlink" => file.links,
        "atime" => file.accessed.as_f64(),
        "mtime" => file.modified.as_f64(),
        "ctime" => file.changed.as_f64(),
    };
    for (key, kind) in [
        ("isdir", FileKind::Directory),
        ("ischr", FileKind::CharacterDevice),
        ("isblk", FileKind::BlockDevice),
        ("isreg", FileKind::File),
        ("isfifo", FileKind::Fifo),
        ("islnk", FileKind::Symlink),
        ("issock", FileKind::Socket),
    ] {
        values.set(key, file.kind == kind);
    }
    let bits = ["xoth", "woth", "roth", "xgrp", "wgrp", "rgrp", "xusr", "wusr", "rusr"];
    for (key, bit) in bits.into_iter().zip(0..).chain([("isgid", 10), ("isuid", 11)]) {
        values.set(key, file.mode >> bit & 1 == 1);
    }
    for (key, name) in [("pw_name", &file.owner), ("gr_name", &file.group)] {
        values.extend(name.as_ref().map(|name| (key.into(), name.into())));
    }
    values
}
