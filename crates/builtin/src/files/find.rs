use std::time::UNIX_EPOCH;

use refit_host::{Command, FileKind, Host, Inspect, Metadata};
use refit_module::{
    Choice, Context, Failure, Module, ModuleResult, Outcome, Params, lacked_unless,
};
use refit_template::regex::{self, Flags, Pattern, compile_glob};
use refit_value::Map;
use refit_value::encoding::Encoding;

use super::shared::path::{base_name, join};
use super::shared::{Checksum, Mode};
use super::stat::describe;

/// Lists the files that meet all of some conditions.
#[derive(Params)]
pub struct Find {
    /// The folders to search.
    #[param(required, alias = "name", alias = "path")]
    paths: Vec<String>,
    /// Shell patterns, one of which the name must match.
    #[param(alias = "pattern")]
    patterns: Vec<String>,
    /// Patterns that the name must not match.
    #[param(alias = "exclude")]
    excludes: Vec<String>,
    /// The patterns are regular expressions.
    use_regex: bool,
    /// A regular expression that the start of a line must match.
    contains: Option<Pattern>,
    /// Seek `contains` anywhere in the file.
    read_whole_file: bool,
    /// The encoding of the files, for `contains`. A file that is not in it is skipped, with a warning.
    #[param(default = "utf-8")]
    encoding: Encoding,
    /// The kind of file.
    #[param(default = "file")]
    file_type: FileType,
    /// At least this old, as `30s`, `5m`, `2h`, `1d` or `4w`. At most, if negative.
    age: Option<String>,
    /// The time that `age` is taken from.
    #[param(default = "mtime")]
    age_stamp: Stamp,
    /// At least this large, as `10b`, `4k`, `1m`, `2g` or `1t`. At most, if negative.
    size: Option<String>,
    /// The permissions.
    mode: Option<Mode>,
    /// `mode` must match exactly. Otherwise one of its bits is enough.
    #[param(default = true)]
    exact_mode: bool,
    /// Search folders within folders.
    recurse: bool,
    /// The most levels to descend.
    depth: Option<u32>,
    /// Include names that start with a dot.
    hidden: bool,
    /// Descend into links to folders.
    follow: bool,
    /// Return each file's checksum.
    get_checksum: bool,
    /// The kind of checksum.
    #[param(default = "sha1", alias = "checksum", alias = "checksum_algo")]
    checksum_algorithm: Checksum,
    /// Stop after this many matches.
    limit: Option<usize>,
}

#[derive(Choice, Clone, Copy)]
enum FileType {
    Any,
    Directory,
    File,
    Link,
}

#[derive(Choice, Clone, Copy)]
enum Stamp {
    Atime,
    Ctime,
    Mtime,
}

const AGE_UNITS: [(char, i64); 5] =
    [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
const SIZE_UNITS: [(char, i64); 5] =
    [('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)];

/// The conditions that need parsing.
struct Conditions {
    patterns: Vec<Pattern>,
    excludes: Vec<Pattern>,
    /// With the node's clock.
    age: Option<(i64, i64)>,
    size: Option<i64>,
}

refit_module::register!(Find);

impl Module for Find {
    const NAMES: &[&str] = &["ansible.builtin.find"];

    fn lacks(arguments: &Map) -> Option<String> {
        lacked_unless::<Encoding>(arguments, "encoding")
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        if self.limit == Some(0) {
            return Err(Failure::new("limit cannot be 0 (use None for unlimited)"));
        }
        let (host, conditions) = (cx.host()?, self.conditions(cx)?);
        let (mut candidates, mut skipped) = (Vec::new(), Map::new());
        let mut is_in_reach = Vec::new();
        let depth = self.depth.filter(|depth| *depth > 0).unwrap_or(u32::MAX);
        // Ansible also counts what is in the deepest folders, and then drops it.
        let levels = if self.recurse { depth.saturating_add(1) } else { 1 };
        for path in &self.paths {
            let path = cx.path(path)?;
            let first = candidates.len();
            let mut search = Search {
                host: &*host,
                follow: self.follow,
                found: &mut candidates,
                skipped: &mut skipped,
            };
            search.list(&path, levels, &mut Vec::new())?;
            let level = |found: &str| {
                found.get(join(&path, "").len()..).unwrap_or_default().split('/').count()
            };
            let found = candidates[first..].iter();
            is_in_reach.extend(found.map(|(found, _)| level(found) <= depth as usize));
        }
        let (mut files, mut examined) = (Vec::new(), 0_usize);
        for ((path, file), is_in_reach) in candidates.iter().zip(is_in_reach) {
            examined += 1;
            if is_in_reach
                && self.fits(&conditions, path, file)?
                && self.has_content(&*host, path, file, &mut skipped)?
            {
                // The node lists a name with U+FFFD in place of each byte that is not UTF-8.
                if path.contains(char::REPLACEMENT_CHARACTER) && host.lstat(path)?.is_none() {
                    let message =
                        format!("the name of {path} is not UTF-8, so no task could use it");
                    return Err(Failure::new(message));
                }
                files.push(self.report(&*host, path, file)?);
            }
            if self.limit == Some(files.len()) {
                break;
            }
        }
        for (path, reason) in skipped.iter() {
            cx.warn(format!("Skipped '{path}' path due to this access issue: {reason}"));
        }
        let message = match () {
            () if self.limit == Some(files.len()) => "Limit of matches reached",
            () if skipped.is_empty() => "All paths examined",
            () => "Not all paths examined, check warnings for details",
        };
        Ok(Outcome::unchanged()
            .with("matched", files.len())
            .with("files", files)
            .with("examined", examined)
            .with("msg", message)
            .with("skipped_paths", skipped))
    }
}

struct Search<'a> {
    host: &'a dyn Host,
    follow: bool,
    found: &'a mut Vec<(String, Metadata)>,
    skipped: &'a mut Map,
}

impl Search<'_> {
    /// A link that cannot be followed leads to none.
    fn is_folder(&self, path: &str) -> Result<bool, Failure> {
        match self.host.stat(path) {
            Err(error) if error.kind().is_some() => Ok(false),
            found => Ok(found?.is_some_and(|target| target.kind == FileKind::Directory)),
        }
    }

    /// `links` holds the links that led here, by inode, so that they cannot lead in a circle.
    fn list(&mut self, folder: &str, depth: u32, links: &mut Vec<u64>) -> Result<(), Failure> {
        let mut entries = match self.host.list(folder, depth, Inspect::default()) {
            Err(error) if error.kind().is_some() => {
                self.skipped.set(folder, format!("'{folder}' is not a directory"));
                return Ok(());
            }
            listed => listed?,
        };
        // Ansible gives a folder's files, then its folders, and only then what those hold.
        entries.sort_by_cached_key(|entry| {
            let mut parents: Vec<_> = entry.path.split('/').map(str::to_owned).collect();
            parents.pop();
            (parents, entry.metadata.kind == FileKind::Directory)
        });
        for entry in entries {
            let (path, inode) = (join(folder, &entry.path), entry.metadata.inode);
            let levels = u32::try_from(entry.path.split('/').count()).unwrap_or(u32::MAX);
            let may_lead_on =
                self.follow && entry.metadata.kind == FileKind::Symlink && levels < depth;
            if entry.unreadable {
                self.skipped.set(&path, "Permission denied");
            }
            self.found.push((path.clone(), entry.metadata));
            if may_lead_on && !links.contains(&inode) && self.is_folder(&path)? {
                links.push(inode);
                self.list(&path, depth - levels, links)?;
                links.pop();
            }
        }
        Ok(())
    }
}

impl Find {
    fn conditions(&self, cx: &Context<'_>) -> Result<Conditions, Failure> {
        let compile = |patterns: &[String]| -> Result<Vec<_>, Failure> {
            let one = |pattern: &str| {
                if self.use_regex {
                    regex::compile(pattern, Flags::NONE)
                } else {
                    compile_glob(pattern)
                }
            };
            patterns.iter().map(|pattern| Ok(one(pattern)?)).collect()
        };
        let now = || -> Result<i64, Failure> {
            let since = cx.query(Command::new(["true"]))?.exit.ended.duration_since(UNIX_EPOCH);
            Ok(since.unwrap_or_default().as_secs().try_into().unwrap_or(i64::MAX))
        };
        let age = quantity("age", self.age.as_deref(), AGE_UNITS)?;
        Ok(Conditions {
            patterns: compile(&self.patterns)?,
            excludes: compile(&self.excludes)?,
            age: age.map(|age| now().map(|now| (age, now))).transpose()?,
            size: quantity("size", self.size.as_deref(), SIZE_UNITS)?,
        })
    }

    fn fits(&self, wanted: &Conditions, path: &str, file: &Metadata) -> Result<bool, Failure> {
        let name = base_name(path);
        let is_regular = file.kind == FileKind::File;
        let is_of_type = match self.file_type {
            FileType::Any => true,
            FileType::Directory => file.kind == FileKind::Directory,
            FileType::File => is_regular,
            FileType::Link => file.kind == FileKind::Symlink,
        };
        let stamp = match self.age_stamp {
            Stamp::Atime => file.accessed,
            Stamp::Ctime => file.changed,
            Stamp::Mtime => file.modified,
        };
        let size = file.size.try_into().unwrap_or(i64::MAX);
        let mode = self.mode.as_ref().map(|mode| mode.apply(0, false, 0));
        Ok(is_of_type
            && (self.hidden || !name.starts_with('.'))
            && wanted.age.is_none_or(|(age, now)| reaches(now.saturating_sub(stamp.seconds), age))
            && wanted.size.is_none_or(|bound| !is_regular || reaches(size, bound))
            && mode.is_none_or(|mode| {
                if self.exact_mode { file.mode == mode } else { file.mode & mode != 0 }
            })
            && (wanted.patterns.is_empty() || any_starts(&wanted.patterns, name)?)
            && !any_starts(&wanted.excludes, name)?)
    }

    fn has_content(
        &self,
        host: &dyn Host,
        path: &str,
        file: &Metadata,
        skipped: &mut Map,
    ) -> Result<bool, Failure> {
        let (Some(pattern), FileType::File) = (&self.contains, self.file_type) else {
            return Ok(true);
        };
        if !file.access.read {
            return Ok(false);
        }
        let bytes = host.read(path)?;
        let Some(text) = self.encoding.decode(&bytes) else {
            skipped.set(path, format!("it is not in the encoding {}", self.encoding));
            return Ok(false);
        };
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        if self.read_whole_file {
            return Ok(pattern.is_match(&text)?);
        }
        text.split_inclusive('\n')
            .try_fold(false, |found, line| Ok(found || pattern.match_start(line)?.is_some()))
    }

    fn report(&self, host: &dyn Host, path: &str, file: &Metadata) -> Result<Map, Failure> {
        let mut values = describe(path, file);
        if self.get_checksum && file.kind == FileKind::File {
            values.set("checksum", self.checksum_algorithm.compute(host, path)?);
        }
        Ok(values)
    }
}

fn any_starts(patterns: &[Pattern], name: &str) -> Result<bool, Failure> {
    patterns
        .iter()
        .try_fold(false, |found, pattern| Ok(found || pattern.match_start(name)?.is_some()))
}

/// A negative bound is a ceiling.
fn reaches(value: i64, bound: i64) -> bool {
    if bound < 0 { value <= bound.saturating_neg() } else { value >= bound }
}

fn quantity(
    name: &str,
    text: Option<&str>,
    units: [(char, i64); 5],
) -> Result<Option<i64>, Failure> {
    let Some(text) = text.map(str::to_lowercase) else { return Ok(None) };
    let scaled = units.iter().find_map(|&(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
    let (number, scale) = scaled.unwrap_or((&text, 1));
    let number = number.parse::<i64>().ok().and_then(|number| number.checked_mul(scale));
    number
        .map(Some)
        .ok_or_else(|| Failure::new(format!("failed to process {name}")).with(name, &text))
}
