"""plays/converge.yml on ten hosts: beside other tools, beside bare logins, and from afar."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import network
from measure import PLAYS, Bench, Cost, Finding, Words, require
from nodes import Nodes, serve
from tools import PEERS, VOLANT

PLAY = PLAYS / "converge.yml"
HOSTS = 10
# Of the second run on one host: gathering facts, and each task or loop item.
STEPS = 32
ROUND_TRIP = 0.05
# How many times refit's speed is to be each tool's.
TARGETS = {"Ansible": 100, "Mitogen": 25, "pyinfra": 7, "Volant": 5}
# All tools use the same ansible-core.
WITH_ANSIBLE = {"PATH": f"{PEERS}/bin:/usr/bin:/bin"}


def refit(nodes: Nodes, base: Path, count: int | None = None) -> Cost:
    return nodes.bench.refit("run", "-i", nodes.inventory(count), PLAY, "-e", f"base={base}")


def ansible(nodes: Nodes, base: Path, play: Path = PLAY, **settings: str) -> Cost:
    command: Words = [PEERS / "bin/ansible-playbook", "-i", nodes.inventory(), play]
    # With a new folder of sockets, it logs in as the others do.
    with tempfile.TemporaryDirectory() as sockets:
        settings |= {"ANSIBLE_PIPELINING": "true", "ANSIBLE_SSH_CONTROL_PATH_DIR": sockets}
        return nodes.bench.time([*command, f"-f{HOSTS}", "-e", f"base={base}"], settings=settings)


def mitogen(nodes: Nodes, base: Path, play: Path = PLAY) -> Cost:
    plugins = next(PEERS.glob("lib/*/site-packages/ansible_mitogen/plugins/strategy"))
    settings = {"ANSIBLE_STRATEGY": "mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS": str(plugins)}
    return ansible(nodes, base, play, **settings)


def volant(nodes: Nodes, base: Path, play: Path = PLAY) -> Cost:
    command: Words = [VOLANT / "bin/volant", "playbook", "-i", nodes.inventory(), play]
    return nodes.bench.time([*command, f"-f{HOSTS}", "-e", f"base={base}"], settings=WITH_ANSIBLE)


def pyinfra(nodes: Nodes, base: Path) -> Cost:
    shared = {"base": str(base), "ssh_config_file": str(nodes.ssh_config)}
    hosts = [(n, {"ssh_hostname": nodes.address(n), "ssh_user": n} | shared) for n in nodes.names]
    inventory = nodes.bench.work / "inventory.py"
    inventory.write_text(f"nodes = {json.dumps(hosts)}\nnodes = list(map(tuple, nodes))\n")
    return nodes.bench.time([PEERS / "bin/pyinfra", "--yes", inventory, "deploy.py"], PLAYS)


def tree(base: Path) -> dict[Path, tuple[int, int, str]]:
    """The mode, owner and content of all that a tool left."""

    def describe(path: Path) -> tuple[int, int, str]:
        if path.is_symlink():
            content = os.readlink(path).removeprefix(str(base))
        else:
            content = path.read_text() if path.is_file() else ""
        return path.lstat().st_mode, path.lstat().st_uid, content

    return {path.relative_to(base): describe(path) for path in base.rglob("*")}


def require_unchanged(bench: Bench, hosts: int) -> None:
    idle = re.findall(r"ok=16 +changed=0 ", bench.output.read_text())
    require(len(idle) == hosts, "refit's second run was not 16 unchanged tasks on every host")


def second_run(nodes: Nodes, count: int | None = None) -> Callable[[], Cost]:
    base = nodes.shared_folder(f"files{count or ''}")
    refit(nodes, base, count)

    def again() -> Cost:
        cost = refit(nodes, base, count)
        require_unchanged(nodes.bench, count or len(nodes.names))
        return cost

    return again


def peers(bench: Bench) -> Iterator[Finding]:
    runners: dict[str, Callable[[Nodes, Path], Cost]]
    runners = {"refit": refit, "Volant": volant, "pyinfra": pyinfra}
    runners |= {"Mitogen": mitogen, "Ansible": ansible}
    with serve(bench, HOSTS) as nodes:
        bases = {name: nodes.shared_folder(name) for name in runners}
        contenders = {name: partial(run, nodes, bases[name]) for name, run in runners.items()}

        def require_same_files(name: str) -> None:
            ours, theirs = tree(bases["refit"]), tree(bases[name])
            differing = sorted(str(path) for path, _ in ours.items() ^ theirs.items())
            require(not differing, f"refit and {name} leave different files: {differing[:6]}")

        for name, converge in contenders.items():
            converge()
            require_same_files(name)
        costs = bench.compare(contenders)
        for name, target in TARGETS.items():
            require_same_files(name)
            ratio = costs[name].seconds / costs["refit"].seconds
            measured = f"{ratio:.0f} times as fast: {costs['refit']} against {costs[name]}"
            yield Finding(
                f"Second run, beside {name}", measured, f"{target} times", ratio >= target
            )


def above_floor(nodes: Nodes, work: str, run: Callable[[], Cost], target: float) -> Finding:
    costs = nodes.bench.compare({"floor": nodes.log_in, "refit": run}, repeats=5)
    ratio = costs["refit"].seconds / costs["floor"].seconds
    measured = f"{ratio:.2f} times the floor: {costs['refit']} against {costs['floor']}"
    return Finding(work, measured, f"at most {target} times", ratio <= target)


def floor(bench: Bench) -> Iterator[Finding]:
    with serve(bench, HOSTS) as nodes:
        yield above_floor(nodes, "Second run", second_run(nodes), 1.5)


def first(bench: Bench) -> Iterator[Finding]:
    with serve(bench, HOSTS) as nodes:

        def from_nothing() -> Cost:
            nodes.remove_agents()
            return refit(nodes, nodes.shared_folder("files"))

        yield above_floor(nodes, "First run, with no agent and no files", from_nothing, 4)


def delay(bench: Bench) -> Iterator[Finding]:
    with network.distant(ROUND_TRIP) as distant, serve(bench, HOSTS, distant) as nodes:
        costs = bench.compare({"floor": nodes.log_in, "refit": second_run(nodes)})
    trips = (costs["refit"].seconds - costs["floor"].seconds) / ROUND_TRIP / STEPS
    measured = f"{trips:.2f} round trips a step: {costs['refit']}, of which login {costs['floor']}"
    yield Finding("Second run, 50 ms away", measured, "at most 1.5", trips <= 1.5)
