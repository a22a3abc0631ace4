"""Writes crates/kube/src/preflight/rules/generated.yml by asking Kubernetes' own programs.

    python3 scripts/removals                 every release that can be had, and then the table
    python3 scripts/removals --until 1.25    only ask the releases up to this one

It needs micromamba, openssl, ip and unshare. Programs and answers are kept in
$XDG_CACHE_HOME/refit-removals, so a later run asks only new releases. Delete that folder after
changing a question. The programs run in a network of their own, which has only loopback.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import api_server
import programs
import questions
import table
from programs import CACHE, Release, minor_of
from questions import Answers

HERE = Path(__file__).resolve().parent
TABLE = HERE.parents[1] / "crates/kube/src/preflight/rules/generated.yml"


def ask_here(version: str) -> None:
    """The child's part: the earlier answers come on standard input."""
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    release = Release(version, programs.fetch_release(version))
    with api_server.running(programs.fetch_etcd(), "--data-dir=etcd-data"):
        json.dump(questions.ask(release, json.load(sys.stdin)), sys.stdout)


def answers_of(version: str, earlier_version: str, earlier: Answers) -> Answers:
    kept = CACHE / f"{version}-after-{earlier_version}.json"
    if not kept.exists():
        print(f"asking {version}", file=sys.stderr)
        programs.fetch_release(version)
        programs.fetch_etcd()
        isolated = ["unshare", "--map-root-user", "--net", sys.executable, str(HERE)]
        with tempfile.TemporaryDirectory() as work:
            command = [*isolated, "--child", version]
            kept.write_text(
                subprocess.check_output(command, input=json.dumps(earlier), cwd=work, text=True)
            )
    answers: Answers = json.loads(kept.read_text())
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--until", type=minor_of, metavar="MINOR")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        ask_here(options.child)
        return

    CACHE.mkdir(parents=True, exist_ok=True)
    answers: dict[str, Answers] = {}
    earlier = "none"
    for version in programs.available():
        if options.until and minor_of(version) > options.until:
            break
        answers[version] = answers_of(version, earlier, answers.get(earlier, {}))
        earlier = version
    if not options.until:
        TABLE.write_text(table.render(answers))


main()
