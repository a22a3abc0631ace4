"""Runs cases as one play, under Ansible or refit, and observes them."""

import functools
import json
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from cases import Case
from states import prepare, prepare_sources
from tree import BACKUP, Watch

# The registered `result`, the entries of the `tree` that changed, and all of them `before`.
Answer = dict[str, Any]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    handler = functools.partial(QuietHandler, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def replaced(value: Any, pairs: list[tuple[str, str]]) -> Any:
    text = json.dumps(value)
    for old, new in pairs:
        text = text.replace(old, new)
    return json.loads(BACKUP.sub(".BACKUP", text))


@dataclass
class Player:
    """A program that runs playbooks."""

    command: list[str]
    environment: dict[str, str]

    def answer(self, cases: list[Case]) -> dict[str, Answer]:
        with tempfile.TemporaryDirectory() as name, serving(Path(name, "sources")) as server:
            root = Path(name).resolve()
            prepare_sources(root / "sources")
            shared = [("<SOURCES>", f"{root}/sources"), ("<SERVER>", server), ("<ROOT>", str(root))]
            tasks, watches = [], []
            for number, case in enumerate(cases):
                folder = root / f"case{number:04}"
                prepare(folder, case.state)
                watches.append(Watch(folder))
                arguments = replaced(case.arguments, [("<CASE>", str(folder)), *shared])
                modes = {"check_mode": case.check, "diff": case.diff}
                tasks.append({"name": case.name, case.module: arguments} | modes)
            answers = {}
            for case, watch, result in zip(cases, watches, self.play(root, tasks), strict=True):
                places = [("<CASE>", str(watch.root)), *shared]
                answer = {"result": result, "tree": watch.finish(), "before": watch.before}
                answers[case.name] = replaced(answer, [(real, mark) for mark, real in places])
            return answers

    def play(self, root: Path, tasks: list[dict[str, Any]]) -> list[Any]:
        names = [f"result{number}" for number in range(len(tasks))]
        tasks = [
            task | {"register": name, "ignore_errors": True}
            for task, name in zip(tasks, names, strict=True)
        ]
        content = "{{ [" + ", ".join(names) + "] | to_json }}"
        tasks.append({"copy": {"dest": f"{root}/results.json", "content": content}})
        play = {"hosts": "all", "gather_facts": False, "tasks": tasks}
        (root / "play.yml").write_text(json.dumps([play], indent=1))
        (root / "hosts.ini").write_text(
            "node ansible_connection=local ansible_python_interpreter=/usr/bin/python3\n"
        )
        for name in ("home", "tmp"):
            (root / name).mkdir()
        environment = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LC_ALL": "C.UTF-8",
            "TZ": "UTC",
            "HOME": f"{root}/home",
            "TMPDIR": f"{root}/tmp",
            "ANSIBLE_REMOTE_TMP": f"{root}/tmp/remote",
        }
        done = subprocess.run(
            [*self.command, "-i", "hosts.ini", "play.yml"],
            cwd=root,
            env=environment | self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"the play failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
        results: list[Any] = json.loads((root / "results.json").read_text())
        return results
