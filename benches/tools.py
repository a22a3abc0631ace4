"""Installs what the rows need. All but Debian's packages goes to $XDG_CACHE_HOME/refit-bench."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from measure import GB, require

REPOSITORY = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "refit-bench"
PEERS = CACHE / "peers"
PEER_VERSIONS = ["ansible-core==2.19.15", "mitogen==0.3.54", "pyinfra==3.10.0"]
VOLANT = CACHE / "volant"
VOLANT_VERSIONS = ["volant@0.1.0-alpha.13", "volant-agent@0.1.0-alpha.13"]
KUBERNETES = CACHE / "kubernetes"
KUBERNETES_VERSIONS = ["etcd=3.4.16", "kubernetes-server=1.33.4", "kubernetes-client=1.33.4"]

# Programs, and the Debian packages that have them.
PROGRAMS = {
    "/usr/bin/time": "time",
    "/usr/sbin/sshd": "openssh-server",
    "file": "file",
    "ip": "iproute2",
    "ssh": "openssh-client",
}
PROGRAMS_OF_ROW = {
    "peers": {"/usr/bin/python3": "python3"},
    "python": {"/usr/bin/python3": "python3"},
    "mirror": {"docker-registry": "docker-registry", "skopeo": "skopeo"},
    "check": {"git": "git"},
    "health": {"openssl": "openssl"},
}
SERVICES = {"openssh-server": "ssh", "docker-registry": "docker-registry"}


def say(news: str) -> None:
    print(f"bench: {news}", file=sys.stderr)


def build_refit() -> Path:
    require(bool(shutil.which("cargo")), "cargo is not on the PATH; name a binary with --refit")
    target = REPOSITORY / "target"
    build = ["cargo", "build", "--release", "--locked", f"--target-dir={target}"]
    subprocess.run(build, cwd=REPOSITORY, check=True)
    return target / "release/refit"


def install(rows: Sequence[str]) -> None:
    programs = dict(PROGRAMS) if rows else {}
    for row in rows:
        programs |= PROGRAMS_OF_ROW.get(row, {})
    install_packages([package for name, package in programs.items() if not shutil.which(name)])
    if "peers" in rows or "python" in rows:
        install_python(PEERS, PEER_VERSIONS)
        require(bool(shutil.which("cargo")), "cargo is not on the PATH, and Volant needs it")
        install = ["cargo", "install", "--quiet", f"--root={VOLANT}", *VOLANT_VERSIONS]
        subprocess.run(install, check=True)
        # It looks for the agent under the name that its own releases give it.
        agent = VOLANT / f"bin/volant-agent-{os.uname().machine}-unknown-linux-musl"
        shutil.copy(VOLANT / "bin/volant-agent", agent)
    if "health" in rows and not (KUBERNETES / "bin/kube-apiserver").exists():
        require(bool(shutil.which("micromamba")), "install micromamba, to fetch an API server")
        create = ["micromamba", "create", "-qy", "--no-deps", "-c", "conda-forge", "-p"]
        subprocess.run([*create, KUBERNETES, *KUBERNETES_VERSIONS], check=True, stdout=sys.stderr)


def install_packages(packages: Sequence[str]) -> None:
    if not packages:
        return
    names = " ".join(packages)
    require(bool(shutil.which("apt-get")), f"install these, as Debian names them: {names}")
    say(f"installing {names}")
    # The rows start servers of their own, so those of the packages start neither now nor at boot.
    quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive", "SYSTEMD_OFFLINE": "1"}
    install = ["install", "--no-install-recommends", *packages]
    steps = [
        ["apt-get", "-qq", "update"],
        ["apt-get", "-qq", "-oDPkg::Lock::Timeout=300", *install],
    ]
    if shutil.which("systemctl"):
        steps += [["systemctl", "-q", "disable", SERVICES[p]] for p in packages if p in SERVICES]
    for step in steps:
        subprocess.run(step, env=quiet, stdout=subprocess.DEVNULL, check=True)


def install_python(folder: Path, requirements: Sequence[str]) -> None:
    stamp, wanted = folder / "installed", "\n".join(requirements)
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if subprocess.call([sys.executable, "-c", "import ensurepip"], stderr=subprocess.DEVNULL):
        install_packages(["python3-venv"])
    say(f"installing {' '.join(requirements)}")
    subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
    # Each tool runs once before it is timed, which compiles what it uses.
    options = ["--quiet", "--disable-pip-version-check", "--no-compile"]
    subprocess.run([folder / "bin/pip", "install", *options, *requirements], check=True)
    stamp.write_text(wanted)


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}"
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / GB
    return f"{cores}, {size:.0f} GB of memory, Linux {os.uname().release}"
