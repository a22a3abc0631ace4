//! Reads what `stat` says.

use super::files::word;
use super::wire::{Wire, fields};
use crate::backend::Fault;
use crate::{
    Access, Algorithm, FileKind, HostError, Inspect, ListedFile, Metadata, Space, Timestamp,
};

fn options(how: Inspect) -> String {
    let hasher = how.checksum.map_or("''", |algorithm| match algorithm {
        Algorithm::Sha1 => "sha1sum",
        Algorithm::Sha224 => "sha224sum",
        Algorithm::Sha256 => "sha256sum",
        Algorithm::Sha384 => "sha384sum",
        Algorithm::Sha512 => "sha512sum",
    });
    format!("{} {hasher}", if how.follow { "-L" } else { "''" })
}

fn malformed() -> Fault {
    HostError::protocol("stat printed something unexpected").into()
}

pub fn inspect(wire: &Wire, path: &str, how: Inspect) -> Result<Option<Metadata>, Fault> {
    let found = fields(
        &wire.call(&format!("r_inspect {} {}", word(path), options(how)), &[])?.about(path)?,
    );
    if found.is_empty() { Ok(None) } else { parse(&found).map(Some).ok_or_else(malformed) }
}

/// `above` holds the device and inode of the folders on the way, because followed links can lead back to them.
pub fn list(
    wire: &Wire,
    path: &str,
    depth: u32,
    how: Inspect,
    above: &[(u64, u64)],
) -> Result<Vec<ListedFile>, Fault> {
    let mut entries = Vec::new();
    if depth == 0 {
        return Ok(entries);
    }
    let listed =
        fields(&wire.call(&format!("r_list {} {}", word(path), options(how)), &[])?.about(path)?);
    let mut listed: Vec<_> = listed.chunks(5).filter_map(<[String]>::split_first).collect();
    listed.sort();
    for (name, found) in listed {
        let metadata = parse(found).ok_or_else(malformed)?;
        let identity = (metadata.device, metadata.inode);
        let enter =
            metadata.kind == FileKind::Directory && !above.contains(&identity) && above.len() < 256;
        let below = match list(
            wire,
            &format!("{path}/{name}"),
            if enter { depth - 1 } else { 0 },
            how,
            &[above, &[identity]].concat(),
        ) {
            Err(Fault::Failed(HostError::File(_))) => None,
            below => Some(below?),
        };
        entries.push(ListedFile { path: name.clone(), metadata, unreadable: below.is_none() });
        entries.extend(
            below
                .into_iter()
                .flatten()
                .map(|entry| ListedFile { path: format!("{name}/{}", entry.path), ..entry }),
        );
    }
    Ok(entries)
}

fn parse(found: &[String]) -> Option<Metadata> {
    let [stat, access, link_target, checksum] = found else { return None };
    let stat: Vec<_> = stat.split('|').collect();
    let number = |index: usize| stat.get(index)?.parse::<u64>().ok();
    let hexadecimal = |index: usize| u32::from_str_radix(stat.get(index)?, 16).ok();
    let name = |index: usize| {
        stat.get(index).filter(|name| **name != "UNKNOWN").map(|name| (*name).to_owned())
    };
    let time = |index: usize| {
        let fraction =
            stat.get(index + 1)?.split_once('.').and_then(|(_, rest)| rest.get(..9)?.parse().ok());
        Some(Timestamp {
            seconds: stat.get(index)?.parse().ok()?,
            nanoseconds: fraction.unwrap_or(0),
        })
    };
    let (mode, major, minor) =
        (hexadecimal(0)?, u64::from(hexadecimal(6)?), u64::from(hexadecimal(7)?));
    Some(Metadata {
        kind: FileKind::from_mode(mode),
        mode: mode & 0o7777,
        uid: number(1)?.try_into().ok()?,
        gid: number(2)?.try_into().ok()?,
        owner: name(17),
        group: name(18),
        size: number(3)?,
        inode: number(4)?,
        device: number(5)?,
        device_type: (major << 8) | (minor & 0xff) | ((minor >> 8) << 20),
        links: number(8)?,
        blocks: number(9)?,
        block_size: number(10)?,
        accessed: time(11)?,
        modified: time(13)?,
        changed: time(15)?,
        link_target: link_target.strip_suffix('\n').map(str::to_owned),
        access: Access {
            read: access.contains('r'),
            write: access.contains('w'),
            execute: access.contains('x'),
        },
        checksum: checksum.split_whitespace().next().map(str::to_owned),
    })
}

pub fn space(wire: &Wire, path: &str) -> Result<Space, Fault> {
    let printed = wire
        .call(&format!("stat -f -c '%s %S %b %f %a %c %d' {}", word(path)), &[])?
        .about(path)?;
    let numbers: Vec<u64> =
        String::from_utf8_lossy(&printed).split_whitespace().flat_map(str::parse).collect();
    let [block_size, fragment_size, blocks, blocks_free, blocks_available, inodes, inodes_free] =
        numbers[..]
    else {
        return Err(malformed());
    };
    Ok(Space {
        block_size,
        fragment_size,
        blocks,
        blocks_free,
        blocks_available,
        inodes,
        inodes_free,
        inodes_available: inodes_free,
    })
}
