//! Lists of hosts in messages.

const HOSTS_NAMED: usize = 5;

/// The first few hosts, and how many more there are.
pub fn some_of(hosts: &[&str]) -> String {
    let (named, rest) = hosts.split_at(hosts.len().min(HOSTS_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    named.join(", ") + &more
}
