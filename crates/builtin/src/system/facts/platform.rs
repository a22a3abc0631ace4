//! The kernel, the node's names, its clock and the account.

use chrono::{DateTime, FixedOffset, Utc};
use refit_value::map;
use refit_value::{Map, Value};

use super::snapshot::{Needs, Snapshot};

/// The resolver is asked only for a name that /etc/hosts lacks. `$1` is the node's name at login,
/// which a task may have changed since.
pub const PLATFORM: Needs = Needs {
    files: &["/etc/machine-id", "/var/lib/dbus/machine-id", "/etc/hosts"],
    ..Needs::script(
        r#"own=$(uname -n) || own=$1; section nodename; echo "$own"
section names; listed=
while read -r a n; do n=${n%%#*}; case $a in \#*) continue;; esac
  for w in $n; do [ "$w" = "$own" ] && listed=1; done; [ -n "$listed" ] && break
done </etc/hosts
[ -n "$listed" ] || { a=$(getent ahosts "$own") && getent hosts "${a%% *}"; }"#,
    )
};

fn nodename(node: &Snapshot) -> &str {
    node.section("nodename").lines().next().unwrap_or(&node.session.uname.node)
}

/// The first dotted name of the address that the node's own name has.
fn fqdn(node: &Snapshot) -> &str {
    let own = nodename(node);
    let entries: Vec<Vec<&str>> = (node.text("/etc/hosts").lines())
        .chain(node.section("names").lines())
        .map(|line| line.split('#').next().unwrap_or_default().split_whitespace().collect())
        .collect();
    let resolved = entries.last().filter(|_| !node.section("names").is_empty());
    let listed = entries.iter().find(|entry| entry.iter().skip(1).any(|name| *name == own));
    let address = listed.or(resolved).and_then(|entry| entry.first());
    let entry = entries.iter().find(|entry| address.is_some() && entry.first() == address);
    let names = entry.and_then(|entry| entry.get(1..)).unwrap_or_default();
    names.iter().find(|name| name.contains('.')).or(names.first()).copied().unwrap_or(own)
}

pub fn platform(node: &Snapshot) -> Map {
    let uname = &node.session.uname;
    let machine = uname.machine.as_str();
    let is_x86_32 = matches!(machine, "i386" | "i486" | "i586" | "i686");
    let architecture = if is_x86_32 { "i386" } else { machine };
    let fqdn = fqdn(node);
    let mut facts = map! {
        "system" => &uname.system,
        "kernel" => &uname.release,
        "kernel_version" => &uname.version,
        "machine" => machine,
        "architecture" => architecture,
        "userspace_bits" => if machine.contains("64") || machine == "s390x" { "64" } else { "32" },
        "nodename" => nodename(node),
        "hostname" => nodename(node).split('.').next(),
        "fqdn" => fqdn,
        "domain" => fqdn.split_once('.').map_or("", |(_, domain)| domain),
    };
    if is_x86_32 || machine == "x86_64" {
        facts.set("userspace_architecture", architecture);
    }
    let id = node.file("/var/lib/dbus/machine-id").or_else(|| node.file("/etc/machine-id"));
    if let Some(id) = id.filter(|id| !id.is_empty()) {
        facts.set("machine_id", id);
    }
    facts
}

/// The user's choice, and then those that Ansible's discovery tries.
pub const PYTHON: Needs = Needs::script(
    r#"section python
for p in ${2##* } python3.13 python3.12 python3.11 python3.10 python3.9 python3.8 /usr/bin/python3 python3; do
  command -v "$p" && { "$p" -V </dev/null 2>&1; break; }
done"#,
);

pub fn interpreter(node: &Snapshot) -> Option<&str> {
    node.section("python").lines().next()
}

pub fn python(node: &Snapshot) -> Map {
    let Some((executable, version)) = node.section("python").split_once("\nPython ") else {
        return Map::new();
    };
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(|n| n.parse().unwrap_or(0));
    let [major, minor, micro]: [i64; 3] = std::array::from_fn(|_| numbers.next().unwrap_or(0));
    let parts = map! {
        "major" => major, "minor" => minor, "micro" => micro, "releaselevel" => "final", "serial" => 0,
    };
    map! {
        "python_version" => version,
        "python" => map! {
            "executable" => executable,
            "type" => "cpython",
            "has_sslcontext" => true,
            "version_info" => parts.values().collect::<Value>(),
            "version" => parts,
        },
    }
}

pub const DATE_TIME: Needs = Needs::script(
    "section zone; date '+%z %Z'; section seasons; date -d 'Jan 15' '+%z %Z'; date -d 'Jul 15' '+%z %Z'",
);

pub fn date_time(node: &Snapshot) -> Map {
    let (offset, zone) = node.section("zone").split_once(' ').unwrap_or(("+0000", "UTC"));
    let seasons = node.section("seasons").lines().filter_map(|line| line.split_once(' '));
    let summer = seasons.max_by_key(|(offset, _)| offset.parse::<i32>().ok());
    let epoch = node.now.and_then(|now| now.duration_since(std::time::UNIX_EPOCH).ok());
    let utc = epoch
        .and_then(|at| DateTime::from_timestamp(at.as_secs().try_into().ok()?, at.subsec_nanos()))
        .unwrap_or_else(Utc::now);
    let local = offset.parse::<FixedOffset>().map_or(utc.fixed_offset(), |z| utc.with_timezone(&z));
    let mut facts: Map = [
        ("year", "%Y"),
        ("month", "%m"),
        ("weekday", "%A"),
        ("weekday_number", "%w"),
        ("weeknumber", "%W"),
        ("day", "%d"),
        ("hour", "%H"),
        ("minute", "%M"),
        ("second", "%S"),
        ("epoch", "%s"),
        ("epoch_int", "%s"),
        ("date", "%Y-%m-%d"),
        ("time", "%H:%M:%S"),
        ("iso8601_basic", "%Y%m%dT%H%M%S%6f"),
        ("iso8601_basic_short", "%Y%m%dT%H%M%S"),
    ]
    .into_iter()
    .map(|(key, format)| (key, local.format(format).to_string()))
    .collect();
    facts.extend(map! {
        "iso8601" => utc.format("%Y-%m-%dT%H:%M:%SZ").to_string(),
        "iso8601_micro" => utc.format("%Y-%m-%dT%H:%M:%S.%6fZ").to_string(),
        "tz" => zone,
        "tz_dst" => summer.map_or(zone, |(_, name)| name),
        "tz_offset" => offset,
    });
    map! { "date_time" => facts }
}

pub fn user(node: &Snapshot) -> Map {
    let (session, account) = (&node.session, node.account.as_ref());
    map! {
        "user_id" => &session.user,
        "user_uid" => session.uid,
        "user_gid" => account.map_or(session.gid, |account| account.gid),
        "user_gecos" => account.map_or("", |account| &account.comment),
        "user_dir" => &session.home,
        "user_shell" => account.map_or("", |account| &account.shell),
        "real_user_id" => session.uid,
        "effective_user_id" => session.uid,
        "real_group_id" => session.gid,
        "effective_group_id" => session.gid,
    }
}

pub fn environment(node: &Snapshot) -> Map {
    map! { "env" => node.session.env.iter().collect::<Map>() }
}

pub const COMMAND_LINE: Needs = Needs::files(&["/proc/cmdline"]);

pub fn command_line(node: &Snapshot) -> Map {
    let (mut last, mut all) = (Map::new(), Map::new());
    for word in shlex::split(node.text("/proc/cmdline")).unwrap_or_default() {
        let (key, value) =
            word.split_once('=').map_or((&*word, true.into()), |(k, v)| (k, Value::from(v)));
        let merged = all.get(key).map(|old| old.one_or_many().iter().chain([&value]).collect());
        all.set(key, merged.unwrap_or_else(|| value.clone()));
        last.set(key, value);
    }
    map! { "cmdline" => last, "proc_cmdline" => all }
}

pub const DNS: Needs = Needs::files(&["/etc/resolv.conf"]);

pub fn dns(node: &Snapshot) -> Map {
    let (mut dns, mut servers) = (Map::new(), Vec::new());
    for line in node.text("/etc/resolv.conf").lines() {
        let mut words = line.split_whitespace();
        match words.next() {
            Some("nameserver") => servers.extend(words),
            Some("domain") => dns.set("domain", words.next()),
            Some(key @ ("search" | "sortlist")) => dns.set(key, words.collect::<Value>()),
            Some("options") => {
                let options = words.map(|word| {
                    word.split_once(':').map_or((word, true.into()), |(k, v)| (k, Value::from(v)))
                });
                dns.set("options", options.collect::<Map>());
            }
            _ => {}
        }
    }
    if !servers.is_empty() {
        dns.set("nameservers", servers);
    }
    map! { "dns" => dns }
}

pub const LOAD: Needs = Needs::files(&["/proc/loadavg"]);

pub fn load(node: &Snapshot) -> Map {
    let loads = node.text("/proc/loadavg").split(' ').map(|load| load.parse::<f64>().ok());
    map! { "loadavg" => ["1m", "5m", "15m"].into_iter().zip(loads).collect::<Map>() }
}

pub const SYSTEMD: Needs =
    Needs::script("section systemd; [ -d /run/systemd/system ] && systemctl --version");

pub fn systemd(node: &Snapshot) -> Map {
    let mut lines = node.section("systemd").lines();
    let version = lines.next().and_then(|line| line.split(' ').nth(1)?.parse::<i64>().ok());
    let facts = version.map(|version| map! { "version" => version, "features" => lines.next() });
    facts.map(|facts| map! { "systemd" => facts }).unwrap_or_default()
}
