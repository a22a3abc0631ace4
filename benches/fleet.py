"""Hundreds of hosts over SSH, and thousands that need no connection."""

import resource
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from converge import second_run
from measure import PLAYS, Bench, Finding, memory, require
from nodes import serve

OPEN_FILES = 1024


def over_ssh(bench: Bench) -> Iterator[Finding]:
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, before[1]))
    with serve(bench, 500) as nodes:
        costs = bench.compare({"50": second_run(nodes, 50), "500": second_run(nodes, 500)})
    resource.setrlimit(resource.RLIMIT_NOFILE, before)
    ratio = costs["500"].seconds / costs["50"].seconds / 10
    measured = f"{ratio:.2f} times the time a host of 50: {costs['500']} against {costs['50']}"
    work = f"500 SSH hosts, from a limit of {OPEN_FILES:,} open files"
    yield Finding(work, measured, "at most 1.3 times", ratio <= 1.3)
    yield memory("500 SSH hosts", costs["500"], 200)


def inventory(bench: Bench, count: int, ssh: Path) -> Path:
    def line(n: int) -> str:
        return f"host{n} ansible_host=127.2.{n // 250}.{n % 250 + 1} rack=r{n // 40} number={n}"

    lines = ["[control]", *map(line, range(3)), "[workers]", *map(line, range(3, count))]
    path = bench.work / f"hosts{count}.ini"
    path.write_text("\n".join([*lines, "[all:vars]", f"ansible_ssh_executable={ssh}", ""]))
    return path


def variables_only(bench: Bench) -> Iterator[Finding]:
    ssh, evidence = bench.work / "ssh", bench.work / "connected"
    ssh.write_text(f"#!/bin/sh\ntouch {evidence}\nexit 255\n")
    ssh.chmod(0o755)
    run = partial(bench.refit, "run", PLAYS / "variables.yml", "-i")
    contenders = {str(n): partial(run, inventory(bench, n, ssh)) for n in (500, 5000)}
    costs = bench.compare(contenders, repeats=3)
    require(not evidence.exists(), "refit opened a connection that it did not need")
    ratio = costs["5000"].seconds / costs["500"].seconds
    measured = f"{ratio:.1f} times the time of 500: {costs['5000']} against {costs['500']}"
    yield Finding("5,000 hosts, variables only", measured, "at most 12 times", ratio <= 12)
    yield memory("5,000 hosts", costs["5000"], 300)
