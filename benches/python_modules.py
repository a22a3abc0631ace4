"""plays/python.yml on ten hosts, beside the other tools that run Ansible's Python modules."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from converge import HOSTS, WITH_ANSIBLE, ansible, mitogen, tree, volant
from measure import PLAYS, Bench, Cost, Finding, Words, require
from nodes import Nodes, serve

PLAY = PLAYS / "python.yml"
TASKS = 10


def refit(nodes: Nodes, base: Path) -> Cost:
    arguments: Words = ["run", "-i", nodes.inventory(), PLAY, "-e", f"base={base}"]
    return nodes.bench.refit(*arguments, settings=WITH_ANSIBLE)


def peers(bench: Bench) -> Iterator[Finding]:
    runners: dict[str, Callable[[Nodes, Path], Cost]] = {
        "refit": refit,
        "Volant": partial(volant, play=PLAY),
        "Mitogen": partial(mitogen, play=PLAY),
        "Ansible": partial(ansible, play=PLAY),
    }
    with serve(bench, HOSTS) as nodes:
        bases = {name: nodes.shared_folder(name) for name in runners}
        contenders = {name: partial(run, nodes, bases[name]) for name, run in runners.items()}
        for name, converge in contenders.items():
            converge()
            files = tree(bases[name])
            is_right = len(files) == HOSTS * TASKS and files == tree(bases["refit"])
            require(is_right, f"{name} did not leave the play's files")
        costs = bench.compare(contenders)
    ours = costs.pop("refit")
    for name, theirs in costs.items():
        ratio = theirs.seconds / ours.seconds
        measured = f"{ratio:.2f} times as fast: {ours} against {theirs}"
        yield Finding(f"Python modules, beside {name}", measured, "at least as fast", ratio >= 1)
