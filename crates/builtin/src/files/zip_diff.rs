//! How the members of a zip archive differ from what is in their place.

use refit_host::{FileKind, ListedFile, Metadata};

/// What `unarchive` will make of a member.
pub struct Wanted {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
}

/// A line of the result's `diff`, in the notation of rsync's `--itemize-changes`. Nothing, if all is as wanted.
pub fn itemize(member: &ListedFile, wanted: &Wanted, old: Option<&Metadata>) -> Option<String> {
    let new = &member.metadata;
    let (kind, slash) = match new.kind {
        FileKind::Directory => ('d', "/"),
        FileKind::Symlink => ('L', ""),
        _ => ('f', ""),
    };
    let marks = match old {
        None => format!(">{kind}++++++."),
        Some(old) if old.kind != new.kind => format!("c{kind}++++++."),
        Some(old) => {
            let is_file = new.kind == FileKind::File;
            let findings = [
                ('c', (&old.checksum, &old.link_target) != (&new.checksum, &new.link_target)),
                ('s', is_file && old.size != new.size),
                ('t', is_file && old.modified.seconds.abs_diff(new.modified.seconds) > 1),
                ('p', old.mode != wanted.mode),
                if old.gid == wanted.gid { ('o', old.uid != wanted.uid) } else { ('g', true) },
            ];
            findings.iter().find(|(_, differs)| *differs)?;
            let marks = findings.map(|(mark, differs)| if differs { mark } else { '.' });
            format!(".{kind}{}..", String::from_iter(marks))
        }
    };
    Some(format!("{marks}?? {}{slash}\n", member.path))
}
