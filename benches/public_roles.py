"""The second run of five public role sets, each on a throwaway system, beside Ansible and Mitogen."""

import hashlib
import json
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import throwaway
from measure import PLAYS, Bench, Cost, Finding, Words, require
from tools import CACHE, PEER_VERSIONS, install_python, say

ANSIBLE = CACHE / "roles"
# The roles use collections that come with Ansible's package.
VERSIONS = ["ansible==12.3.0", *(pin for pin in PEER_VERSIONS if not pin.startswith("pyinfra"))]
# A link to the folder that the user named.
CHECKOUTS = CACHE / "role-checkouts"
# What the roles install, and the program that stands in for node_exporter's release.
PACKAGES = [
    *("apparmor", "apparmor-utils", "libpam-passwdqc", "libpam-pwquality", "nginx"),
    *("prometheus-node-exporter", "systemd-journal-remote"),
]
# How many times refit's speed is to be each tool's.
TARGETS = {"Ansible": 25, "Mitogen": 5}


@dataclass(frozen=True)
class RoleSet:
    title: str
    repository: str
    commit: str
    # Where Ansible looks for it.
    place: str


# By the name of the play in plays/roles.
SETS = {
    "hardening": RoleSet(
        "dev-sec's OS and SSH hardening",
        "dev-sec/ansible-collection-hardening",
        "c3822fca2d101ab93a40a614d9618f69fbbb52e9",
        "collections/ansible_collections/devsec/hardening",
    ),
    "cis": RoleSet(
        "ansible-lockdown's CIS for Debian 12",
        "ansible-lockdown/DEBIAN12-CIS",
        "02c2857c6fe4702ec96df85293e54d5c6caa4d86",
        "roles/DEBIAN12-CIS",
    ),
    "node_exporter": RoleSet(
        "prometheus-community's node_exporter",
        "prometheus-community/ansible",
        "301b83bfd788586964811e790e046db527b98559",
        "collections/ansible_collections/prometheus/prometheus",
    ),
    "nginx": RoleSet(
        "geerlingguy's nginx",
        "geerlingguy/ansible-role-nginx",
        "9616ea992897b3ed864d7b44ffbf69b160f9eb5d",
        "roles/geerlingguy.nginx",
    ),
    "journald": RoleSet(
        "linux-system-roles' journald",
        "linux-system-roles/journald",
        "90e4f342d6f484d76b7e652f1619b0413dabf957",
        "roles/linux-system-roles.journald",
    ),
}


def install(folder: Path | None) -> None:
    lacking = [
        f"  {each.repository}, at {each.commit}"
        for each in SETS.values()
        if not (folder and (folder / each.repository / ".git").exists())
    ]
    complaint = "--roles must name a folder with these checkouts from GitHub, each as OWNER/NAME:"
    require(not lacking, "\n".join([complaint, *lacking]))
    assert folder
    for each in SETS.values():
        head: Words = ["git", "-C", folder / each.repository, "rev-parse", "HEAD"]
        if subprocess.check_output(head, text=True).strip() != each.commit:
            say(f"{each.repository} is not at {each.commit}, which its play was written for")
    install_python(ANSIBLE, VERSIONS)
    throwaway.archive(PACKAGES)
    CHECKOUTS.unlink(missing_ok=True)
    CHECKOUTS.symlink_to(folder.resolve())


@dataclass(frozen=True)
class Project:
    """One role set's play, and the system that all tools run it on."""

    bench: Bench
    arguments: Words

    def refit(self) -> Cost:
        path = f"{ANSIBLE}/bin:/usr/bin:/bin"
        return self.bench.refit("run", *self.arguments, settings={"PATH": path})

    def ansible(self, **settings: str) -> Cost:
        command: Words = [ANSIBLE / "bin/ansible-playbook", *self.arguments]
        # With a new folder of sockets, it logs in as refit does.
        with tempfile.TemporaryDirectory() as sockets:
            settings |= {"ANSIBLE_PIPELINING": "true", "ANSIBLE_SSH_CONTROL_PATH_DIR": sockets}
            return self.bench.time(command, settings=settings)

    def mitogen(self) -> Cost:
        plugins = next(ANSIBLE.glob("lib/*/site-packages/ansible_mitogen/plugins/strategy"))
        return self.ansible(
            ANSIBLE_STRATEGY="mitogen_linear", ANSIBLE_STRATEGY_PLUGINS=str(plugins)
        )

    def recap(self) -> dict[str, str]:
        """The counts of the latest run."""
        lines = re.findall(r"^node\b.* ok=.*", self.bench.output.read_text(), re.MULTILINE)
        require(bool(lines), "a run printed no recap")
        return dict(re.findall(r"(\w+)=(\d+)", lines[-1]))


@contextmanager
def prepare(bench: Bench, name: str) -> Iterator[Project]:
    work, role_set = bench.work / name, SETS[name]
    # A copy, since Python writes beside the plugins that it imports.
    ignore = shutil.ignore_patterns(".git")
    shutil.copytree(CHECKOUTS / role_set.repository, work / role_set.place, True, ignore)
    play = shutil.copy(PLAYS / f"roles/{name}.yml", work)
    profile = bench.profile and bench.profile.with_name(f"{bench.profile.name}-{name}")
    with throwaway.boot(work) as inventory:
        variables = json.dumps({"web": throwaway.WEB})
        arguments: Words = ["-i", inventory, play, "-e", variables]
        project = Project(replace(bench, work=work, profile=profile), arguments)
        project.bench.refit("run", "-i", inventory, PLAYS / "roles/lists.yml")
        yield project


def write_site(folder: Path) -> Path:
    """Debian's packages, and Debian's node_exporter in the form of its makers' releases."""
    archive, release = throwaway.archive(PACKAGES), folder / "node_exporter.tar.gz"
    folder.mkdir()
    (folder / "debian").symlink_to(archive)
    with tempfile.TemporaryDirectory() as files, tarfile.open(release, "w:gz") as packed:
        package = next(archive.glob("prometheus-node-exporter_*.deb"))
        subprocess.run(["dpkg-deb", "--extract", package, files], check=True)
        packed.add(f"{files}/usr/bin/prometheus-node-exporter", "release/node_exporter")
    digest = hashlib.sha256(release.read_bytes()).hexdigest()
    (folder / "sha256sums.txt").write_text(f"{digest}  {release.name}\n")
    return folder


def compare(project: Project, title: str) -> Finding:
    # Some roles find more to change once their first run has installed packages.
    for _ in range(3):
        project.refit()
    expected = project.recap()

    def checked(name: str, run: Callable[[], Cost]) -> Callable[[], Cost]:
        def again() -> Cost:
            cost, recap = run(), project.recap()
            require(recap == expected, f"{title}: {name} counts {recap}, and refit {expected}")
            return cost

        return again

    runs = {"refit": project.refit, "Mitogen": project.mitogen, "Ansible": project.ansible}
    costs = project.bench.compare({name: checked(name, run) for name, run in runs.items()})
    ratios = {name: costs[name].seconds / costs["refit"].seconds for name in TARGETS}
    beside = [
        f"{ratio:.1f} times as fast as {name} ({costs[name]})" for name, ratio in ratios.items()
    ]
    return Finding(
        f"Second run of {title}",
        f"{costs['refit']}: {', '.join(beside)}",
        " and ".join(f"{target} times" for target in TARGETS.values()),
        all(ratios[name] >= target for name, target in TARGETS.items()),
    )


def second_runs(bench: Bench) -> Iterator[Finding]:
    # Python compiles Ansible and Mitogen now, rather than in their first timed run.
    packages = next(ANSIBLE.glob("lib/*/site-packages"))
    folders = [
        packages / name for name in ("ansible", "ansible_mitogen", "mitogen", "jinja2", "yaml")
    ]
    subprocess.run([ANSIBLE / "bin/python", "-m", "compileall", "-qq", *folders], check=False)
    with throwaway.publish(write_site(bench.work / "site")):
        for name, role_set in SETS.items():
            with prepare(bench, name) as project:
                yield compare(project, role_set.title)
