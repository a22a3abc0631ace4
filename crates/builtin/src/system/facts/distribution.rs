//! Which Linux a node runs, and which programs manage its packages and services.

use refit_value::Map;
use refit_value::map;

use super::snapshot::{Needs, Snapshot, field};

pub const RELEASE_FILES: Needs = Needs::files(&[
    "/etc/os-release",
    "/usr/lib/os-release",
    "/etc/debian_version",
    "/etc/redhat-release",
    "/etc/alpine-release",
]);

/// The `ID` of os-release, Ansible's name for it, and its family.
const DISTRIBUTIONS: &[(&str, &str, &str)] = &[
    ("almalinux", "AlmaLinux", "RedHat"),
    ("alpine", "Alpine", "Alpine"),
    ("amzn", "Amazon", "RedHat"),
    ("arch", "Archlinux", "Archlinux"),
    ("centos", "CentOS", "RedHat"),
    ("debian", "Debian", "Debian"),
    ("devuan", "Devuan", "Debian"),
    ("fedora", "Fedora", "RedHat"),
    ("flatcar", "Flatcar", "Flatcar"),
    ("gentoo", "Gentoo", "Gentoo"),
    ("kali", "Kali", "Debian"),
    ("linuxmint", "Linux Mint", "Debian"),
    ("ol", "OracleLinux", "RedHat"),
    ("openEuler", "openEuler", "RedHat"),
    ("opensuse-leap", "openSUSE Leap", "Suse"),
    ("opensuse-microos", "openSUSE MicroOS", "Suse"),
    ("opensuse-tumbleweed", "openSUSE Tumbleweed", "Suse"),
    ("pop", "Pop!_OS", "Debian"),
    ("raspbian", "Debian", "Debian"),
    ("rhel", "RedHat", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("sled", "SLED", "Suse"),
    ("sles", "SLES", "Suse"),
    ("sles_sap", "SLES_SAP", "Suse"),
    ("ubuntu", "Ubuntu", "Debian"),
];

fn os_release<'a>(node: &'a Snapshot, key: &str) -> Option<&'a str> {
    let text = node.file("/etc/os-release").or_else(|| node.file("/usr/lib/os-release"))?;
    field(text, key, '=').filter(|value| !value.is_empty())
}

fn capitalized(word: &str) -> String {
    let mut chars = word.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

fn name_and_family(node: &Snapshot) -> (String, String) {
    let known = |id: &str| DISTRIBUTIONS.iter().find(|(known, ..)| *known == id);
    let id = os_release(node, "ID").unwrap_or("OtherLinux");
    if let Some(&(_, name, family)) = known(id) {
        return (name.into(), family.into());
    }
    let relative = os_release(node, "ID_LIKE").unwrap_or_default().split(' ').find_map(known);
    (capitalized(id), relative.map_or_else(|| capitalized(id), |&(.., family)| family.into()))
}

fn parenthesized(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

pub fn distribution(node: &Snapshot) -> Map {
    let (name, family) = name_and_family(node);
    let stated = os_release(node, "VERSION_ID").unwrap_or("NA");
    let redhat_release = node.text("/etc/redhat-release");
    let numeric = |text: &&str| text.starts_with(|c: char| c.is_ascii_digit());
    let version = match name.as_str() {
        "Debian" => node.file("/etc/debian_version").filter(numeric),
        "Alpine" => node.file("/etc/alpine-release"),
        "CentOS" => redhat_release.split(' ').find(numeric).map(|full| {
            full.match_indices('.').nth(1).map_or(full, |(second_dot, _)| &full[..second_dot])
        }),
        _ => None,
    }
    .unwrap_or(stated);
    let mut numbers = version.split('.');
    let (major, minor) = (numbers.next(), numbers.next());
    let release = match (name.as_str(), family.as_str()) {
        ("CentOS", _) if redhat_release.contains("Stream") => Some("Stream"),
        ("Fedora", _) => Some(""),
        (_, "Suse") => minor.or(Some("0")),
        _ => os_release(node, "VERSION_CODENAME")
            .or_else(|| parenthesized(os_release(node, "VERSION")?))
            .or_else(|| parenthesized(redhat_release)),
    };
    let (variety, path) = match family.as_str() {
        "RedHat" if !redhat_release.is_empty() => ("RedHat", "/etc/redhat-release"),
        "Alpine" => ("Alpine", "/etc/alpine-release"),
        "Suse" => ("SUSE", "/etc/os-release"),
        "Debian" => ("Debian", "/etc/os-release"),
        _ => (name.as_str(), "/etc/os-release"),
    };
    let mut facts = map! {
        "distribution" => &name,
        "distribution_version" => version,
        "distribution_major_version" => major,
        "distribution_release" => release.unwrap_or("NA"),
        "distribution_file_parsed" => true,
        "distribution_file_path" => path,
        "distribution_file_variety" => variety,
        "os_family" => &family,
    };
    if let Some(minor) = minor.filter(|_| name == "Debian") {
        facts.set("distribution_minor_version", minor);
    }
    facts
}

pub const LSB: Needs = Needs {
    files: &["/etc/lsb-release", "/etc/os-release"],
    ..Needs::paths(&["/usr/bin/lsb_release"])
};

pub fn lsb(node: &Snapshot) -> Map {
    let stated = |key| field(node.text("/etc/lsb-release"), key, '=');
    // Where the file says nothing, `lsb_release` itself only repeats os-release.
    let derived = |key| os_release(node, key).filter(|_| node.exists("/usr/bin/lsb_release"));
    let release = stated("DISTRIB_RELEASE").or_else(|| derived("VERSION_ID"));
    let id = stated("DISTRIB_ID").or_else(|| derived("ID")).map(capitalized);
    let lsb = [
        ("id", id.as_deref()),
        ("release", release),
        ("major_release", release.and_then(|release| release.split('.').next())),
        ("codename", stated("DISTRIB_CODENAME").or_else(|| derived("VERSION_CODENAME"))),
        ("description", stated("DISTRIB_DESCRIPTION").or_else(|| derived("PRETTY_NAME"))),
    ];
    map! { "lsb" => lsb.into_iter().filter_map(|(key, value)| Some((key, value?))).collect::<Map>() }
}

/// In order of preference, each with its name and the family that it is native to.
const PACKAGE_MANAGERS: [(&str, &str, &str); 8] = [
    ("/usr/bin/dnf5", "dnf5", "RedHat"),
    ("/usr/bin/dnf", "dnf", "RedHat"),
    ("/usr/bin/yum", "yum", "RedHat"),
    ("/usr/bin/apt-get", "apt", "Debian"),
    ("/usr/bin/zypper", "zypper", "Suse"),
    ("/sbin/apk", "apk", "Alpine"),
    ("/usr/bin/pacman", "pacman", "Archlinux"),
    ("/usr/bin/emerge", "portage", "Gentoo"),
];

pub const PACKAGE_MANAGER: Needs = Needs {
    paths: &{
        let mut paths = [""; PACKAGE_MANAGERS.len()];
        let mut at = 0;
        while at < paths.len() {
            paths[at] = PACKAGE_MANAGERS[at].0;
            at += 1;
        }
        paths
    },
    ..RELEASE_FILES
};

pub fn package_manager(node: &Snapshot) -> Map {
    let family = name_and_family(node).1;
    let installed = PACKAGE_MANAGERS.iter().filter(|(path, ..)| node.exists(path));
    let best = installed.min_by_key(|(.., native)| *native != family);
    map! { "pkg_mgr" => best.map_or("unknown", |(_, name, _)| name) }
}

pub const SERVICE_MANAGER: Needs = Needs {
    files: &["/proc/1/comm"],
    ..Needs::paths(&["/run/systemd/system", "/sbin/init", "/sbin/openrc", "/etc/init.d"])
};

pub fn service_manager(node: &Snapshot) -> Map {
    let init = node.metadata("/sbin/init").and_then(|init| init.link_target.as_deref());
    let name = match node.text("/proc/1/comm") {
        "openrc-init" => "openrc",
        "runit-init" => "runit",
        first if !matches!(first, "" | "init") && !first.ends_with("sh") => first,
        _ if node.exists("/run/systemd/system") => "systemd",
        _ if node.exists("/sbin/openrc") => "openrc",
        _ if init.is_some_and(|target| target.ends_with("/systemd")) => "systemd",
        _ if node.exists("/etc/init.d") => "sysvinit",
        _ => "service",
    };
    map! { "service_mgr" => name }
}

#[cfg(test)]
mod tests {
    use super::{Snapshot, distribution};

    #[test]
    fn each_family_is_recognised() {
        let redhat = "/etc/redhat-release";
        for (os_release, other, expected) in [
            (
                "ID=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm",
                ("/etc/debian_version", "12.11\n"),
                "Debian|Debian|12.11|12|bookworm",
            ),
            (
                "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"\nVERSION_CODENAME=noble",
                ("/etc/debian_version", "trixie/sid"),
                "Debian|Ubuntu|24.04|24|noble",
            ),
            (
                "ID=\"rocky\"\nVERSION=\"9.4 (Blue Onyx)\"\nVERSION_ID=\"9.4\"",
                (redhat, "Rocky Linux release 9.4 (Blue Onyx)"),
                "RedHat|Rocky|9.4|9|Blue Onyx",
            ),
            (
                "ID=\"centos\"\nVERSION=\"7 (Core)\"\nVERSION_ID=\"7\"",
                (redhat, "CentOS Linux release 7.9.2009 (Core)"),
                "RedHat|CentOS|7.9|7|Core",
            ),
            (
                "ID=\"centos\"\nVERSION=\"9\"\nVERSION_ID=\"9\"",
                (redhat, "CentOS Stream release 9"),
                "RedHat|CentOS|9|9|Stream",
            ),
            ("ID=\"opensuse-leap\"\nVERSION_ID=\"15.6\"", ("", ""), "Suse|openSUSE Leap|15.6|15|6"),
            ("ID=\"sles\"\nVERSION_ID=\"15.5\"", ("", ""), "Suse|SLES|15.5|15|5"),
            ("ID=alpine", ("/etc/alpine-release", "3.20.3\n"), "Alpine|Alpine|3.20.3|3|NA"),
        ] {
            let facts = distribution(&Snapshot::of(&[("/etc/os-release", os_release), other], ""));
            let found = [
                "os_family",
                "distribution",
                "distribution_version",
                "distribution_major_version",
                "distribution_release",
            ];
            assert_eq!(found.map(|key| facts[key].to_string()).join("|"), expected);
        }
    }
}
