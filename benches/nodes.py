"""SSH hosts for a row: one real sshd, where each host has its own address, account and home."""

import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import Bench, Cost, require

FIRST_ID = 40000
LOOPBACK = "127.1"


@dataclass(frozen=True)
class Nodes:
    bench: Bench
    names: list[str]
    network: str

    @property
    def ssh_config(self) -> Path:
        return self.bench.work / "ssh_config"

    def address(self, name: str) -> str:
        high, low = divmod(self.names.index(name), 250)
        return f"{self.network}.{high + 1}.{low + 1}"

    def home(self, name: str) -> Path:
        return self.bench.work / "home" / name

    def inventory(self, count: int | None = None) -> Path:
        names = self.names[:count]
        lines = [f"{name} ansible_host={self.address(name)} ansible_user={name}" for name in names]
        lines += [
            "[all:vars]",
            f"ansible_ssh_common_args=-F {self.ssh_config}",
            "ansible_python_interpreter=/usr/bin/python3",
        ]
        path = self.bench.work / f"hosts{len(names)}.ini"
        path.write_text("\n".join(lines) + "\n")
        return path

    def log_in(self) -> Cost:
        """The floor: `ssh HOST true` on every host at once."""
        script = 'for host; do ssh -F "$0" "$host" true & all="$all $!"; done\n'
        script += 'for each in $all; do wait "$each" || exit; done'
        hosts = [f"{name}@{self.address(name)}" for name in self.names]
        return self.bench.time(["sh", "-c", script, self.ssh_config, *hosts])

    def remove_agents(self) -> None:
        for name in self.names:
            shutil.rmtree(self.home(name) / ".cache", ignore_errors=True)

    def shared_folder(self, name: str) -> Path:
        """An empty folder in which every host may write."""
        folder = self.bench.work / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        folder.chmod(0o1777)
        return folder


@contextmanager
def serve(bench: Bench, count: int, network: str = LOOPBACK) -> Iterator[Nodes]:
    nodes, work = Nodes(bench, [f"node{n + 1}" for n in range(count)], network), bench.work
    for key in ("key", "host_key"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", work / key], check=True
        )
    (work / "key.pub").chmod(0o644)
    # pyinfra's client knows no patterns.
    host_key = (work / "host_key.pub").read_text()
    addresses = ",".join(map(nodes.address, nodes.names))
    (work / "known_hosts").write_text(f"{addresses} {host_key}")
    nodes.ssh_config.write_text(
        f"Host *\nIdentityFile {work}/key\nUserKnownHostsFile {work}/known_hosts\n"
    )
    (work / "sshd_config").write_text(
        f"HostKey {work}/host_key\nAuthorizedKeysFile {work}/key.pub\nStrictModes no\nPidFile none\n"
        "KexAlgorithms curve25519-sha256,curve25519-sha256@libssh.org\nMaxStartups 100\n"
        "Subsystem sftp internal-sftp\n"
    )
    with ExitStack() as stack:
        stack.enter_context(mounted("-t", "tmpfs", "tmpfs", "/run"))
        Path("/run/sshd").mkdir(mode=0o755)
        add_accounts(nodes, stack)
        sshd = ["/usr/sbin/sshd", "-D", "-f", f"{work}/sshd_config", "-E", f"{work}/sshd.log"]
        stack.enter_context(listening(sshd, 22))
        yield nodes


def add_accounts(nodes: Nodes, stack: ExitStack) -> None:
    """They exist only in the benchmark's mount namespace."""
    added = {"passwd": "", "group": ""}
    for number, name in enumerate(nodes.names, FIRST_ID):
        nodes.home(name).mkdir(parents=True)
        shutil.chown(nodes.home(name), number, number)
        added["passwd"] += f"{name}:*:{number}:{number}::{nodes.home(name)}:/bin/sh\n"
        added["group"] += f"{name}:x:{number}:\n"
    for database, lines in added.items():
        own = nodes.bench.work / database
        own.write_text(Path("/etc", database).read_text() + lines)
        stack.enter_context(mounted("--bind", str(own), f"/etc/{database}"))


@contextmanager
def mounted(*arguments: str) -> Iterator[None]:
    subprocess.run(["mount", *arguments], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", arguments[-1]], check=True)


@contextmanager
def listening(command: list[str], port: int) -> Iterator[None]:
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            while not answers(port):
                is_alive = server.poll() is None
                require(is_alive, f"{command[0]} did not start: {Path(log.name).read_text()}")
                time.sleep(0.02)
            yield
        finally:
            server.terminate()


def answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
