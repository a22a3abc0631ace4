"""Timing commands, and the rows of the table."""

import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PLAYS = Path(__file__).resolve().parent / "plays"
MB = 1_000_000
GB = 1000 * MB

Words = Sequence[str | Path]
Settings = Mapping[str, str]


@dataclass(frozen=True)
class Cost:
    seconds: float
    # The peak of the largest single process: the tool itself, not the sum of its ssh clients.
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s"


@dataclass(frozen=True)
class Finding:
    HEADER = "| Work | Measured | Target | |\n|---|---|---|---|"

    work: str
    measured: str
    target: str
    is_met: bool

    def __str__(self) -> str:
        verdict = "met" if self.is_met else "**missed**"
        return f"| {self.work} | {self.measured} | {self.target} | {verdict} |"


def memory(work: str, cost: Cost, limit: int) -> Finding:
    measured = f"{cost.megabytes:.0f} MB"
    return Finding(f"{work}: memory", measured, f"under {limit} MB", cost.megabytes < limit)


def require(condition: bool, complaint: str) -> None:
    """A run that did not do the work has no time worth reporting."""
    if not condition:
        sys.exit(f"bench: {complaint}")


@dataclass(frozen=True)
class Bench:
    """What one row works with."""

    binary: Path
    work: Path
    rounds: int
    profile: Path | None

    @property
    def output(self) -> Path:
        """What the latest command printed."""
        return self.work / "output"

    @property
    def state(self) -> Path:
        return self.work / "state"

    def time(
        self,
        command: Words,
        cwd: Path | None = None,
        settings: Settings | None = None,
    ) -> Cost:
        """Cut off from the user's settings and terminal. It must exit with 0."""
        environment = {
            "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "LC_ALL": "C.UTF-8",
            "HOME": str(self.work),
            "REFIT_STATE_DIR": str(self.state),
            **(settings or {}),
        }
        peak = self.work / "peak"
        # A child of this program would start with this program's memory as its peak.
        watched: Words = ["/usr/bin/time", "--format=%M", f"--output={peak}", *command]
        with self.output.open("wb") as output:
            began = time.perf_counter()
            code = subprocess.call(
                watched,
                cwd=cwd or self.work,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            seconds = time.perf_counter() - began
        if code:
            printed = self.output.read_text(errors="replace")[-4000:]
            sys.exit(f"{printed}\nbench: {shlex.join(map(str, command))} exited with {code}")
        return Cost(seconds, int(peak.read_text().split()[-1]) * 1024 / MB)

    def refit(
        self,
        *arguments: str | Path,
        cwd: Path | None = None,
        settings: Settings | None = None,
    ) -> Cost:
        recorder: Words = []
        if self.profile:
            self.profile.parent.mkdir(parents=True, exist_ok=True)
            recorder = ["perf", "record", "--all-cpus", "-g", f"--output={self.profile}.data"]
        return self.time([*recorder, self.binary, *arguments], cwd, settings)

    def compare(
        self, contenders: Mapping[str, Callable[[], Cost]], repeats: int = 1
    ) -> dict[str, Cost]:
        """Takes turns, so that a disturbance meets all alike. Quick work needs `repeats`."""
        costs: dict[str, list[Cost]] = {name: [] for name in contenders}
        for _ in range(self.rounds * repeats):
            for name, contender in contenders.items():
                # What the previous one left unwritten is not this one's work.
                os.sync()
                costs[name].append(contender())
        for name, runs in costs.items():
            print(f"  {name}: {', '.join(map(str, runs))}", file=sys.stderr)
        return {name: typical(runs) for name, runs in costs.items()}


def typical(costs: Iterable[Cost]) -> Cost:
    """The median time, and the highest peak."""
    costs = list(costs)
    seconds = statistics.median(cost.seconds for cost in costs)
    return Cost(seconds, max(cost.megabytes for cost in costs))
