"""Ordinary shapes of work whose cost must not grow with the square of their size."""

import resource
import shutil
from collections.abc import Iterator
from functools import partial

from bulk import count_lines
from measure import MB, PLAYS, Bench, Cost, Finding, memory, require
from nodes import serve

SMALL, LARGE = 2000, 20_000
DICTS = 3000
HOSTS, LINES, LINE = 20, 250_000, 77


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def take_folder_size(bench: Bench) -> int:
    """Removes the run's folder, so that the next run is measured alone."""
    runs = bench.state / "runs"
    size = sum(path.stat().st_size for path in runs.rglob("*") if path.is_file())
    shutil.rmtree(runs)
    return size


def greet(bench: Bench, play: str, size: int) -> Cost:
    """Its seconds are those of the CPU."""
    hosts = bench.work / "hosts.ini"
    hosts.write_text(f"host[1:{size if play == 'serial.yml' else 1}]\n")
    before = cpu_of_children()
    cost = bench.refit("run", "-i", hosts, "-e", f"size={size}", PLAYS / "growth" / play)
    seconds = cpu_of_children() - before
    greeted = bench.output.read_text().count("greeted ")
    require(greeted == size, f"{play} ran its task {greeted} times, not {size}")
    shutil.rmtree(bench.state / "runs")
    return Cost(seconds, cost.megabytes)


def tenfold(bench: Bench) -> Iterator[Finding]:
    shapes = {
        "includes.yml": "looped includes",
        "roles.yml": "looped roles",
        "serial.yml": "hosts with `serial: 1`",
    }
    for play, work in shapes.items():
        costs = bench.compare({str(n): partial(greet, bench, play, n) for n in (SMALL, LARGE)})
        small, large = costs[str(SMALL)], costs[str(LARGE)]
        ratio = large.seconds / small.seconds
        measured = f"{ratio:.1f} times the CPU of {SMALL:,}: {large} against {small}"
        yield Finding(f"{LARGE:,} {work}", measured, "at most 12 times", ratio <= 12)


def accumulate(bench: Bench) -> Iterator[Finding]:
    play = PLAYS / "growth" / "accumulate.yml"
    cost = bench.refit("run", "-i", "host,", "-e", f"size={DICTS}", play)
    size = take_folder_size(bench) / MB
    work = f"A list of {DICTS:,} dicts built with `set_fact`"
    yield memory(work, cost, 150)
    yield Finding(f"{work}: run folder", f"{size:.1f} MB", "at most 10 MB", size <= 10)


def unregistered(bench: Bench) -> Iterator[Finding]:
    with serve(bench, HOSTS) as nodes:
        play = PLAYS / "growth" / "unregistered.yml"
        cost = bench.refit("run", "-i", nodes.inventory(), "-e", f"lines={LINES}", play)
    logged = sum(map(count_lines, bench.state.glob("runs/*/logs/*")))
    require(logged > HOSTS * LINES, f"the logs have only {logged} lines")
    ratio = take_folder_size(bench) / (HOSTS * LINES * LINE)
    work = f"{HOSTS} hosts that each print {LINES * LINE / MB:.0f} MB, unregistered"
    yield memory(work, cost, 150)
    measured = f"{ratio:.2f} times the output"
    yield Finding(f"{work}: run folder", measured, "at most 1.5 times", ratio <= 1.5)
