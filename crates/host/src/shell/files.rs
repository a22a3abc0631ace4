//! Turns each request into a call of `files.sh`.

use std::path::Path;

use refit_agent::protocol::{Attach, Outcome};

use super::replace::replace;
use super::wire::{Wire, fields};
use super::{Shell, commands, metadata};
use crate::backend::{Backend, Fault, Follower};
use crate::{
    Account, Attributes, Captured, Command, FileContent, Group, HostError, NewContent, Replacement,
    Reply, Request, Timestamp, quote,
};
use refit_event::Stream;

pub fn answer(shell: &Shell, request: &Request) -> Result<Reply, Fault> {
    let wire = &shell.wire;
    Ok(match request {
        Request::Inspect { path, how } => {
            Reply::Metadata(metadata::inspect(wire, path, *how)?.map(Box::new))
        }
        Request::Read { path, offset } => {
            let data = read(wire, path, *offset)?;
            Reply::Bytes { complete: data.len() < Request::READ_LIMIT, data }
        }
        Request::List { path, depth, how } => {
            Reply::Entries(metadata::list(wire, path, *depth, *how, &[])?)
        }
        Request::Glob { pattern } => Reply::Paths(glob(wire, pattern)?),
        Request::ReadGlob { pattern } => {
            let mut files = Vec::new();
            for path in glob(wire, pattern)? {
                match read(wire, &path, 0) {
                    Err(Fault::Failed(HostError::File(_))) => {}
                    data => files.push(FileContent { path, data: data? }),
                }
            }
            Reply::Files(files)
        }
        Request::Space { path } => Reply::Space(metadata::space(wire, path)?),
        Request::Probe { command } => Reply::Captured(probe(shell, command)?),
        Request::RealPath { path } => {
            let printed = wire.call(&format!("r_real_path {}", word(path)), &[])?.about(path)?;
            Reply::Path(
                String::from_utf8_lossy(printed.strip_suffix(b"\n").unwrap_or(&printed)).into(),
            )
        }
        Request::Account { name } => {
            Reply::Account(lookup(wire, "passwd", name)?.and_then(|line| Account::parse(&line)))
        }
        Request::Group { name } => {
            Reply::Group(lookup(wire, "group", name)?.and_then(|line| Group::parse(&line)))
        }
        _ => change(shell, request)?,
    })
}

fn change(shell: &Shell, request: &Request) -> Result<Reply, Fault> {
    let call = |path: &str, script: String, input: &[u8]| {
        Ok::<_, Fault>(shell.wire.call(&script, input)?.about(path)?)
    };
    let flag = |set: bool, flag| if set { flag } else { "''" };
    match request {
        Request::Write { path, data, attributes } => {
            let content = NewContent::Bytes(data.clone());
            return replace(shell, &Replacement::new(path, content, *attributes));
        }
        Request::Replace(how) => return replace(shell, how),
        Request::Stage { path, data } => {
            let staged = beside(shell, path);
            return call(path, format!("r_stage {} {}", word(&staged), data.len()), data)
                .map(|_| Reply::Path(staged));
        }
        Request::WriteAt { path, offset, data } => {
            let block = 1_u64 << offset.trailing_zeros().min(16);
            call(path, format!("r_write_at {} {block} {}", word(path), offset / block), data)?
        }
        Request::Commit { staged, path, attributes } => {
            let content = NewContent::Staged(staged.clone());
            return replace(shell, &Replacement::new(path, content, *attributes));
        }
        Request::Copy { from, to, attributes } => {
            call(from, format!("r_read {} 0 1", word(from)), &[])?;
            call(
                to,
                format!(
                    "r_copy {} {} {} {}",
                    word(from),
                    word(&beside(shell, to)),
                    word(to),
                    words(attributes)
                ),
                &[],
            )?
        }
        Request::MakeDirectory { path, attributes } => {
            let made =
                call(path, format!("r_make_directory {} {}", word(path), words(attributes)), &[])?;
            return Ok(Reply::Paths(fields(&made)));
        }
        Request::Remove { path, recursive } => {
            // With a slash at its end, a link would be followed.
            let trimmed = Path::new(path).components().as_path().to_string_lossy();
            call(path, format!("r_remove {} {}", word(&trimmed), flag(*recursive, "-r")), &[])?
        }
        Request::Link { target, path, hard } => {
            let staged = word(&beside(shell, path));
            call(
                path,
                format!("r_link {} {staged} {} {}", quote(target), word(path), flag(!hard, "-s")),
                &[],
            )?
        }
        Request::Rename { from, to } => {
            call(from, format!("r_rename {} {}", word(from), word(to)), &[])?
        }
        Request::SetAttributes { path, attributes, follow } => call(
            path,
            format!("r_set {} {} {}", word(path), flag(!follow, "-h"), words(attributes)),
            &[],
        )?,
        Request::Create { path, directory } => {
            let make = if *directory { "mkdir -m 700" } else { "r_create" };
            call(path, format!("{make} {}", word(path)), &[])?
        }
        Request::Temporary { parent, prefix, suffix, directory } => {
            let parent =
                parent.as_ref().or(shell.session.env.get("TMPDIR")).map_or("/tmp", String::as_str);
            let path = new_name(shell, Path::new(parent), prefix, suffix);
            let make = if *directory { "mkdir -m 700" } else { "r_create" };
            return call(parent, format!("{make} {}", word(&path)), &[]).map(|_| Reply::Path(path));
        }
        _ => {
            return Err(HostError::Local {
                reason: "the shell fallback does not know this request".into(),
            }
            .into());
        }
    };
    Ok(Reply::Done)
}

/// A path as a shell word that no tool takes for an option.
pub fn word(path: &str) -> String {
    if path.starts_with('-') { quote(&format!("./{path}")) } else { quote(path) }
}

/// `OWNER MODE ACCESSED MODIFIED`
pub fn words(attributes: &Attributes) -> String {
    let uid = attributes.uid.map(|uid| uid.to_string()).unwrap_or_default();
    let gid = attributes.gid.map(|gid| format!(":{gid}")).unwrap_or_default();
    // With fewer than five digits, GNU chmod keeps a folder's set-id bits.
    let mode = attributes.mode.map(|mode| format!("{mode:05o}")).unwrap_or_default();
    let time = |time: Option<Timestamp>| {
        time.map(|time| format!("{}.{:09}", time.seconds, time.nanoseconds)).unwrap_or_default()
    };
    format!("'{uid}{gid}' '{mode}' '{}' '{}'", time(attributes.accessed), time(attributes.modified))
}

pub fn beside(shell: &Shell, path: &str) -> String {
    let path = Path::new(path);
    let extension = path.extension().filter(|extension| extension.len() < 32);
    let suffix = extension.map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    new_name(shell, path.parent().unwrap_or(path), ".refit-", &suffix)
}

fn new_name(shell: &Shell, parent: &Path, prefix: &str, suffix: &str) -> String {
    let name = format!("{prefix}{:012x}{suffix}", fastrand::u64(..1 << 48));
    Path::new(&shell.session.cwd).join(parent).join(name).to_string_lossy().into_owned()
}

fn read(wire: &Wire, path: &str, offset: u64) -> Result<Vec<u8>, Fault> {
    Ok(wire
        .call(&format!("r_read {} {offset} {}", word(path), Request::READ_LIMIT), &[])?
        .about(path)?)
}

fn glob(wire: &Wire, pattern: &str) -> Result<Vec<String>, Fault> {
    let escape = |letter: char| {
        if "*?[]!".contains(letter) { letter.to_string() } else { quote(&letter.to_string()) }
    };
    let escaped: String = pattern.chars().map(escape).collect();
    let mut paths = fields(&wire.call(&format!("r_existing {escaped}"), &[])?.about(pattern)?);
    paths.sort();
    Ok(paths)
}

/// The line of `/etc/passwd` or `/etc/group` for a name, or for a number.
pub fn lookup(wire: &Wire, database: &str, key: &str) -> Result<Option<String>, Fault> {
    let lines = wire.call(&format!("r_lookup {database} {}", word(key)), &[])?.about(database)?;
    let column = if key.parse::<u32>().is_ok() { 2 } else { 0 };
    Ok(String::from_utf8_lossy(&lines)
        .lines()
        .find(|line| line.split(':').nth(column) == Some(key))
        .map(str::to_owned))
}

fn probe(shell: &Shell, command: &Command) -> Result<Captured, Fault> {
    let (id, mut output) = (format!("probe-{:032x}", fastrand::u128(..)), [Vec::new(), Vec::new()]);
    let attach = Attach { id: id.clone(), command: Some(command.clone()), offset: 0, wait: true };
    let mut keep = |stream, bytes: &[u8]| {
        output[usize::from(stream == Stream::Stderr)].extend_from_slice(bytes);
    };
    let outcome = commands::attach(&shell.wire, &attach, &mut Follower::new(&mut keep, &|| false))?;
    shell.acknowledge(vec![id]);
    let [stdout, stderr] = output;
    match outcome {
        Outcome::Exited(exit) => Ok(Captured { exit, stdout, stderr }),
        Outcome::Partial(_, shortfall) => {
            let program = command.argv.first().map_or("", String::as_str);
            Err(super::wire::error_from_words(program, &shortfall.to_string()).into())
        }
        Outcome::NotStarted(error) => Err(error.into()),
        _ => Err(HostError::UnknownOutcome {
            reason: "the process that watched the command is gone".into(),
        }
        .into()),
    }
}
