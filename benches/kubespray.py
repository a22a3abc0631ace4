"""Checking a large project that neither tool was written for."""

import shutil
import subprocess
from collections.abc import Iterator

from measure import Bench, Cost, Finding
from tools import CACHE, install_python, say

UPSTREAM = "https://github.com/kubernetes-sigs/kubespray"
COMMIT = "46dbdd3994b32640bcd806b0097f50e8fdf1d514"
CHECKOUT = CACHE / "kubespray" / COMMIT
ANSIBLE = CACHE / "kubespray/ansible"


def install(source: str) -> None:
    """Kubespray, and the Ansible that it asks for."""
    if not CHECKOUT.exists():
        say(f"fetching Kubespray from {source}")
        partial = CHECKOUT.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", source, partial], check=True)
        subprocess.run(["git", "-C", partial, "checkout", "--quiet", COMMIT], check=True)
        partial.rename(CHECKOUT)
    lines = (CHECKOUT / "requirements.txt").read_text().splitlines()
    install_python(ANSIBLE, [line for line in lines if line and not line.startswith("#")])


def check(bench: Bench) -> Iterator[Finding]:
    path = f"{ANSIBLE}/bin:/usr/bin:/bin"

    def ansible() -> Cost:
        command = ["ansible-playbook", "--syntax-check", "cluster.yml"]
        return bench.time(command, CHECKOUT, {"PATH": path})

    def refit() -> Cost:
        return bench.refit("check", "cluster.yml", cwd=CHECKOUT, settings={"PATH": path})

    ansible()
    refit()
    costs = bench.compare({"Ansible": ansible, "refit": refit}, repeats=2)
    ratio = costs["Ansible"].seconds / costs["refit"].seconds
    measured = f"{ratio:.0f} times as fast: {costs['refit']} against {costs['Ansible']}"
    yield Finding("`refit check` of Kubespray's `cluster.yml`", measured, "20 times", ratio >= 20)
