"""An SSH host that a role may change at will: tests/lab/throwaway, linked to the benchmark's network."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import require
from nodes import listening
from tools import REPOSITORY

LAB = REPOSITORY / "tests/lab"
JUMP_HOST = "10.77.0.1"
NODE = "10.77.0.2"
WEB = f"http://{JUMP_HOST}"

# Runs in the system. $1 is the benchmark's network namespace, as an open file, and $2 the login's key.
SET_UP = f"""
set -e
ip link add eth0 type veth peer name throwaway netns "/proc/self/fd/$1"
ip address add {NODE}/24 dev eth0
ip link set eth0 up
ip route add default via {JUMP_HOST}
echo 'deb [trusted=yes] {WEB}/debian ./' >/etc/apt/sources.list
echo 'ops ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops
for account in root ops; do echo "$account:$(cat /proc/sys/kernel/random/uuid)"; done | chpasswd
su ops -c 'mkdir -m 700 ~/.ssh && echo "$0" >~/.ssh/authorized_keys' "$2"
ssh-keygen -A >/dev/null
# networkd does not manage the link, so services would wait two minutes for the network.
systemctl --quiet mask systemd-networkd-wait-online.service
# Until a file is written it has the flags of the machine's disk, which Ansible's backup cannot copy.
touch /etc/pam.d/*
systemctl --quiet unmask ssh.service
systemctl start ssh.service
cat /etc/ssh/ssh_host_ed25519_key.pub
read -r _ || true
"""


def archive(packages: list[str]) -> Path:
    """An apt repository from which the system can install these. The first call downloads them."""
    script = 'source "$0"; install_tools; cached archive "$(cached system "$(cached debian)")" "$@"'
    command = ["bash", "-c", script, str(LAB / "lib/all.sh"), *packages]
    return Path(subprocess.check_output(command, text=True).strip())


@contextmanager
def publish(folder: Path) -> Iterator[None]:
    """Serves it as `WEB`. The system looks for its `archive` under `debian`."""
    with listening([sys.executable, "-m", "http.server", f"--directory={folder}", "80"], 80):
        yield


@contextmanager
def boot(work: Path) -> Iterator[Path]:
    """Gives the inventory."""
    key, shared = work / "key", work / "shared"
    shared.mkdir()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    network = os.open("/proc/self/ns/net", os.O_RDONLY)
    set_up = ["sh", "-c", SET_UP, "sh", str(network), key.with_suffix(".pub").read_text()]
    # The system ends when its standard input does.
    with subprocess.Popen(
        [str(LAB / "throwaway"), *set_up],
        cwd=shared,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=[network],
        text=True,
    ) as system:
        os.close(network)
        host_key = system.stdout.readline() if system.stdout else ""
        require(bool(host_key), "the throwaway system did not start")
        subprocess.run(["ip", "address", "add", f"{JUMP_HOST}/24", "dev", "throwaway"], check=True)
        subprocess.run(["ip", "link", "set", "throwaway", "up"], check=True)
        try:
            yield write_inventory(work, host_key)
        finally:
            # The kernel takes its time to remove the links of a namespace that has ended.
            subprocess.run(["ip", "link", "delete", "throwaway"], check=True)


def write_inventory(work: Path, host_key: str) -> Path:
    (work / "known_hosts").write_text(f"{NODE} {host_key}")
    (work / "ssh_config").write_text(
        f"IdentityFile {work}/key\nUserKnownHostsFile {work}/known_hosts\n"
        "KexAlgorithms curve25519-sha256,curve25519-sha256@libssh.org\n"
    )
    inventory = work / "hosts.ini"
    inventory.write_text(
        f"node ansible_host={NODE} ansible_user=ops ansible_python_interpreter=/usr/bin/python3"
        f" ansible_ssh_common_args='-F {work}/ssh_config'\n"
    )
    return inventory
