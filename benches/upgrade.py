"""How much of an upgrade is refit's own doing, read from the run's events."""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from measure import Finding, require
from tools import REPOSITORY

# The modules that run kubeadm's upgrade, rehearse it, drain a node, or wait for the cluster.
THE_CLUSTERS = {
    "kubeadm_upgrade",
    "addon_upgrade",
    "rehearse_control_plane",
    "rehearse_kubelet",
    "drain",
    "control_plane_wait",
    "node_wait",
    "health_wait",
    "etcd_quorum",
}

Span = tuple[float, float]


def upgrade_in_lab(refit: Path, state: str) -> None:
    lab = REPOSITORY / "tests/lab/lab"
    upgrade = ["run", "upgrade_cluster", "-i", "inventory/lab", "-e", "kubernetes_version=1.33.4"]
    environment = os.environ | {"REFIT_STATE_DIR": state}

    def run(*words: str | Path) -> None:
        subprocess.run(words, cwd=REPOSITORY, env=environment, stdout=sys.stderr, check=True)

    try:
        run(lab, "up", "--version", "1.32.3", "--control-planes", "1", "--workers", "2")
        run(lab, "exec", refit, *upgrade)
    finally:
        run(lab, "down")


def covered(spans: Iterable[Span]) -> float:
    """The time during which any of them lasted."""
    total, reached = 0.0, 0.0
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def analyse(folder: Path) -> Finding:
    events = [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]
    require(events[-1].get("exit_code") == 0, f"the run in {folder} did not succeed")
    times = [datetime.fromisoformat(event["time"]).timestamp() for event in events]
    modules: dict[int, str] = {}
    spans: dict[str, list[Span]] = defaultdict(list)
    for event, time in zip(events, times, strict=True):
        if event["event"] == "task_started":
            modules[event["task_number"]] = event["module"].rpartition(".")[2]
        elif event["event"] == "host_finished":
            spans[modules[event["task_number"]]].append((time - event["elapsed_ms"] / 1000, time))
    require("kubeadm_upgrade" in spans, f"the run in {folder} is no upgrade")
    for module in sorted(spans, key=lambda module: -covered(spans[module])):
        print(f"  {module}: {covered(spans[module]):.2f} s", file=sys.stderr)

    whole = times[-1] - times[0]
    # By the wall clock: what refit does in the background meanwhile makes the hop no longer.
    own = whole - covered(span for module in THE_CLUSTERS for span in spans[module])
    measured = f"{own / whole:.1%}: {own:.1f} s of {whole:.0f} s"
    return Finding("refit's own share of a one-hop upgrade", measured, "under 5%", own < whole / 20)


def own_share(refit: Path, folder: Path | None) -> Iterator[Finding]:
    with tempfile.TemporaryDirectory(prefix="refit-bench-") as state:
        if not folder:
            upgrade_in_lab(refit, state)
        yield analyse(folder or next(Path(state).glob("runs/*")))
