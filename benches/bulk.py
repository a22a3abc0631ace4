"""A gigabyte of output, and a gigabyte of file."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from measure import GB, MB, PLAYS, Bench, Cost, Finding, Words, memory, require
from nodes import serve

LINE = 100


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(piece.count(b"\n") for piece in iter(lambda: file.read(MB), b""))


def output(bench: Bench) -> Iterator[Finding]:
    with serve(bench, 1) as nodes:

        def run() -> Cost:
            cost = bench.refit("run", "-i", nodes.inventory(), PLAYS / "output.yml")
            logged = sum(map(count_lines, bench.state.glob("runs/*/logs/*")))
            require(logged > GB // LINE, f"the log has only {logged} lines")
            shutil.rmtree(bench.state / "runs")
            return cost

        cost = bench.compare({"refit": run})["refit"]
    rate = GB / MB / cost.seconds
    work = "1 GB of output"
    yield Finding(work, f"{rate:.0f} MB/s into the log", "at least 100 MB/s", rate >= 100)
    yield memory(work, cost, 100)


def copy(bench: Bench) -> Iterator[Finding]:
    source = bench.work / "large"
    with source.open("wb") as file:
        file.writelines(os.urandom(MB) for _ in range(GB // MB))
    with serve(bench, 1) as nodes:
        name = nodes.names[0]
        copied = nodes.home(name) / "large"

        def checked(cost: Cost) -> Cost:
            require(filecmp.cmp(source, copied, shallow=False), "the copy differs")
            copied.unlink()
            return cost

        scp: Words = ["scp", "-F", nodes.ssh_config, source, f"{name}@{nodes.address(name)}:"]
        task = ["-m", "copy", "-a", f"src={source} dest={copied}"]
        costs = bench.compare(
            {
                "scp": lambda: checked(bench.time(scp)),
                "refit": lambda: checked(bench.refit("exec", name, "-i", nodes.inventory(), *task)),
            }
        )
    ratio = costs["refit"].seconds / costs["scp"].seconds
    measured = f"{ratio:.2f} times scp's time: {costs['refit']} against {costs['scp']}"
    yield Finding("A 1 GB `copy`", measured, "at most 1.2 times", ratio <= 1.2)
    yield memory("A 1 GB `copy`", costs["refit"], 100)
