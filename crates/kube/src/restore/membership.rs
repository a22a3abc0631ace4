//! The members that etcd had when a snapshot was taken.
//!
//! A control plane that the inventory misses would go on serving the old data beside the restored
//! ones. With etcd down, only the snapshot knows of it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::program::text;

/// Longer than any match.
const OVERLAP: usize = 1024;

/// The peer URLs of each, by its name.
#[derive(Default)]
pub struct Members(BTreeMap<String, BTreeSet<String>>);

impl Members {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Names alone repeat from one cluster to the next.
    pub fn has(&self, name: &str, peer_urls: &str) -> bool {
        self.0.get(name).is_some_and(|own| peer_urls.split(',').any(|url| own.contains(url)))
    }
}

/// Takes a snapshot's bytes, among which each member is a plain JSON object. One that was removed
/// just before may still show, in a page that is not yet reused.
#[derive(Default)]
pub struct Membership {
    pub members: Members,
    window: Vec<u8>,
}

impl Write for Membership {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)"peerURLs":\[([^\]]{1,400})\],"name":"([\w.-]{1,253})""#)
                .expect("the pattern is fixed")
        });
        self.window.extend_from_slice(bytes);
        for found in MEMBER.captures_iter(&self.window) {
            let urls = text(&found[1]).replace('"', "");
            let own = self.members.0.entry(text(&found[2])).or_default();
            own.extend(urls.split(',').map(str::to_owned));
        }
        self.window.drain(..self.window.len().saturating_sub(OVERLAP));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_members_however_the_bytes_are_cut() {
        let member = |name| format!(r#"{{"id":7,"peerURLs":["https://a:2380"],"name":"{name}"}}"#);
        let bytes =
            [member("cp1").into_bytes(), vec![0xff; 3000], member("cp2.lab").into()].concat();
        for size in [1, 50, 4000] {
            let mut membership = Membership::default();
            bytes.chunks(size).for_each(|piece| membership.write_all(piece).unwrap());
            assert_eq!(membership.members.names().collect::<Vec<_>>(), ["cp1", "cp2.lab"]);
            assert!(membership.members.has("cp1", "https://a:2380"));
        }
    }
}
