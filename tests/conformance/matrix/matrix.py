#!/usr/bin/env python3
"""Compare refit's file modules with Ansible's, on every task in every state of its destination.

It needs root, and a temporary folder with ACLs and extended attributes. ../README.md has the rest.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import Case, every_case
from differences import Pair, essence
from safer import SAFER, unexplained
from stage import Answer, Player

HERE = Path(__file__).resolve().parent
SAMPLE = HERE / "sample.jsonl"
SAMPLE_SIZE = 300


def read(recording: Path) -> dict[str, Answer]:
    lines = recording.read_text("utf-8").splitlines()
    return {answer["case"]: answer for answer in map(json.loads, lines)}


def line(name: str, answer: Answer) -> str:
    return json.dumps({"case": name} | answer, sort_keys=True, separators=(",", ":")) + "\n"


def answers(player: Player, cases: list[Case], size: int, jobs: int) -> Iterator[dict[str, Answer]]:
    plays = [cases[start : start + size] for start in range(0, len(cases), size)]
    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(player.answer, plays)


def record(recording: Path, ansible: Path, jobs: int) -> None:
    """Adds the cases that the recording lacks, so one that was stopped goes on."""
    recording.touch()
    known = read(recording)
    cases = [case for case in every_case() if case.name not in known]
    with tempfile.TemporaryDirectory() as bytecode, recording.open("a", encoding="utf-8") as out:
        environment = {
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_COLLECTIONS_PATH": os.getenv("ANSIBLE_COLLECTIONS_PATH", bytecode),
            "PYTHONPATH": str(HERE / "bytecode"),
            "PYTHONPYCACHEPREFIX": bytecode,
            "MATRIX_BYTECODE": bytecode,
        }
        player = Player([str(ansible.absolute() / "ansible-playbook")], environment)
        for play in answers(player, cases, 40, jobs):
            for name, answer in play.items():
                out.write(line(name, {"result": answer["result"], "tree": answer["tree"]}))
            out.flush()


def sample(recording: Path) -> None:
    """The first cases of the shuffled order, and the first of each task that those lack."""
    known, cases = read(recording), every_case()
    chosen = cases[:SAMPLE_SIZE]
    for case in cases:
        if not case.check and not any(
            (it.module, it.variant, it.check) == (case.module, case.variant, False) for it in chosen
        ):
            chosen.append(case)
    lines = sorted(line(case.name, essence(known[case.name])) for case in chosen)
    SAMPLE.write_text("".join(lines), "utf-8")


def compare(recording: Path, refit: Path, pattern: str, first: int | None, jobs: int) -> bool:
    known = read(recording)
    if strangers := known.keys() - {case.name for case in every_case()}:
        sys.exit(f"{recording} has cases that are no longer generated, such as {min(strangers)}")
    cases = [it for it in every_case() if it.name in known and re.search(pattern, it.name)][:first]
    player = Player(
        [str(refit.absolute()), "run"], {"REFIT_NO_AGENT": os.getenv("REFIT_NO_AGENT", "")}
    )
    observed = {name: it for play in answers(player, cases, 200, jobs) for name, it in play.items()}
    verdicts: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    for case in sorted(cases, key=lambda case: case.name):
        differences, listed = unexplained(Pair.of(case, known[case.name], observed[case.name]))
        verdicts["differ" if differences else "listed" if listed else "same"] += 1
        reasons.update(listed)
        if differences:
            print(case.name, json.dumps(case.arguments), *differences, sep="\n    ")
    for reason in dict.fromkeys(rule.reason for rule in SAFER):
        print(f"{reasons[reason]:5} {reason}")
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in ("same", "listed", "differ"))
    print(f"{len(cases)} cases: {counts}")
    return bool(cases) and not verdicts["differ"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="plays to run at once")
    commands = parser.add_subparsers(dest="command", required=True)
    recorder = commands.add_parser("record", help="record Ansible's answers")
    recorder.add_argument("--bin", type=Path, required=True, help="the folder of ansible-playbook")
    sampler = commands.add_parser("sample", help="take the tests' sample from a whole recording")
    comparer = commands.add_parser("compare", help="compare refit with a recording")
    comparer.add_argument("--refit", type=Path, required=True, help="the binary")
    comparer.add_argument("-k", default="", metavar="REGEX", help="only cases with such a name")
    comparer.add_argument("--first", type=int, help="only this many cases")
    for command in (recorder, sampler, comparer):
        command.add_argument("recording", type=Path)
    options = parser.parse_args()
    if os.geteuid():
        sys.exit("the cases set owners and capabilities, so they need root")
    os.umask(0o022)
    if options.command == "record":
        record(options.recording, options.bin, options.jobs)
    elif options.command == "sample":
        sample(options.recording)
    elif not compare(options.recording, options.refit, options.k, options.first, options.jobs):
        sys.exit(1)


if __name__ == "__main__":
    main()
