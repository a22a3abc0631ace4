"""The health gate of a large cluster, batch after batch, with a drain's changes before each look."""

import statistics
import sys
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import large_cluster
import nodes
from large_cluster import DEPLOYMENTS, NODES, REPLICAS, for_each, node_name
from measure import MB, PLAYS, Bench, Finding, require
from tools import KUBERNETES

METER_PORT = 8080
BATCHES = 8
# What a drain displaces, and the Nodes that report their status in one minute.
DISPLACED, REPORTING = 30, NODES // 5


def reading() -> tuple[float, int]:
    """The time, and the bytes so far on loopback: both SSH and the API server's own port."""
    lines = Path("/proc/net/dev").read_text().splitlines()
    counts = next(line.partition(":")[2] for line in lines if line.split()[0].startswith("lo:"))
    return time.perf_counter(), int(counts.split()[0])


def change_cluster(batch: int) -> None:
    displaced = range(batch, DEPLOYMENTS, DEPLOYMENTS // DISPLACED)[:DISPLACED]
    for_each(lambda number: large_cluster.report_deployment(number, REPLICAS - 1), displaced)
    for_each(large_cluster.report_deployment, displaced)
    for_each(large_cluster.report_node, range(batch % 5, NODES, NODES // REPORTING))


def inventory(hosts: nodes.Nodes) -> Path:
    """The control plane is reached over SSH. Nothing runs on the workers."""
    workers = "".join(f"{node_name(n)} ansible_connection=local\n" for n in range(1, NODES))
    path = hosts.inventory()
    path.write_text(f"[kube_node]\n{workers}[kube_control_plane]\n{path.read_text()}")
    return path


def health(bench: Bench) -> Iterator[Finding]:
    readings: list[tuple[float, int]] = []

    class Meter(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path == "/before":
                change_cluster(len(readings) // 2)
            readings.append(reading())
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with (
        large_cluster.serve(bench),
        nodes.serve(bench, 1) as hosts,
        nodes.mounted("--bind", str(KUBERNETES / "bin"), "/usr/local/bin"),
        HTTPServer(("127.0.0.1", METER_PORT), Meter) as meter,
    ):
        threading.Thread(target=meter.serve_forever, daemon=True).start()
        settings = f"kubeconfig={bench.work}/kubeconfig meter={METER_PORT} batches={BATCHES}"
        bench.refit("run", PLAYS / "health.yml", "-i", inventory(hosts), "-e", settings)
        meter.shutdown()

    require(len(readings) == 2 * BATCHES, "a look is missing")
    looks = [
        (ended - began, (after - before) / MB)
        for (began, before), (ended, after) in zip(readings[::2], readings[1::2], strict=True)
    ]
    print("  " + ", ".join(f"{took:.2f} s {size:.2f} MB" for took, size in looks), file=sys.stderr)
    (first_time, first_size), *later = looks
    times, sizes = zip(*later, strict=True)
    work = f"A look at the health of {NODES:,} Nodes and {DEPLOYMENTS:,} Deployments"
    measured = f"{statistics.median(times):.2f} s, at most {max(times):.2f} s"
    yield Finding(work, f"{measured}; the first {first_time:.1f} s", "under 1 s", max(times) < 1)
    measured = f"at most {max(sizes):.2f} MB; the first {first_size:.1f} MB"
    yield Finding("A look at the health: traffic", measured, "under 2 MB", max(sizes) < 2)
