#!/usr/bin/env python3
"""Record what real Ansible does with conformance cases, into each one's expected.json.

tests/integration/conformance/ observes refit in the same way.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import stat
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ANSWER = "expected.json"
RECAP_LINE = re.compile(r"^(\S+) +: ((?:\w+=\d+ *)+)$", re.MULTILINE)


@dataclass
class Stage:
    """A copy of a case, with a home and a temporary folder of its own."""

    root: Path
    ansible: Path

    @property
    def folder(self) -> Path:
        return self.root / "case"

    def fill(self, case: Path) -> None:
        shutil.copytree(case, self.folder, symlinks=True, ignore=shutil.ignore_patterns(ANSWER))
        for path in [self.folder, *self.folder.rglob("*")]:
            if not path.is_symlink():
                # Git keeps no more of a mode than the executable bit.
                path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
        for folder in (self.folder / "out", self.root / "home", self.root / "tmp"):
            folder.mkdir()

    def run(self, program: str, arguments: list[str]) -> tuple[int, str]:
        home = self.root / "home"
        environment = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LC_ALL": "C.UTF-8",
            "TZ": "UTC",
            "HOME": str(home),
            "TMPDIR": str(self.root / "tmp"),
            # Ansible finds the home for these two in the password file, whatever HOME says.
            "ANSIBLE_REMOTE_TMP": str(home / ".ansible/tmp"),
            "ANSIBLE_ASYNC_DIR": str(home / ".ansible_async"),
        }
        done = subprocess.run(
            [self.ansible / program, *arguments],
            cwd=self.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        for line in (done.stdout + done.stderr).splitlines():
            if "ERROR" in line:
                print("   ", line)
        return done.returncode, done.stdout

    def content(self, data: bytes, is_json: bool) -> dict[str, Any]:
        data = data.replace(bytes(self.folder), b"<CASE>")
        try:
            text = data.decode()
        except UnicodeDecodeError:
            return {"hex": data.hex()}
        if is_json:
            try:
                return {"json": json.loads(text)}
            except ValueError:
                pass
        return {"lines": re.findall(r".*\n|.+", text)}

    def tree(self, folder: Path, prefix: str = "") -> dict[str, Any]:
        found: dict[str, Any] = {}
        for path in folder.iterdir():
            name = prefix + path.name
            if path.is_symlink():
                found[name] = {"link": str(path.readlink()).replace(str(self.folder), "<CASE>")}
                continue
            bits = stat.S_IMODE(path.stat().st_mode)
            path.chmod(bits | (0o700 if path.is_dir() else 0o400))
            mode = {"mode": f"{bits:04o}"}
            if path.is_dir():
                found |= {f"{name}/": mode} | self.tree(path, f"{name}/")
            else:
                found[name] = mode | self.content(path.read_bytes(), name.endswith(".json"))
        return found


def lines_of(path: Path) -> list[str]:
    return path.read_text("utf-8").splitlines() if path.exists() else []


def observe_playbook(stage: Stage) -> dict[str, Any]:
    folder, out = stage.folder, stage.folder / "out"
    inventory = next(n for n in ("hosts.ini", "hosts.yml", "inventory") if (folder / n).exists())
    arguments = ["-i", inventory, "play.yml", "-e", f"out={out}", *lines_of(folder / "args")]
    code, stdout = stage.run("ansible-playbook", arguments)
    rows = RECAP_LINE.findall(stdout.rpartition("PLAY RECAP")[2]) if "PLAY RECAP" in stdout else []
    recap = {
        host: {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", counters)}
        for host, counters in rows
    }
    return {"exit": code, "recap": recap, "out": stage.tree(out)}


def observe_listings(stage: Stage) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    for command in lines_of(stage.folder / "commands"):
        code, stdout = stage.run("ansible-inventory", shlex.split(command))
        answers[command] = "fails" if code else stage.content(stdout.encode(), is_json=True)
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="the folder of ansible-playbook")
    parser.add_argument("cases", type=Path, nargs="+", metavar="CASE", help="a case's folder")
    options = parser.parse_args()
    os.umask(0o022)
    for case in options.cases:
        print(case.name, flush=True)
        with tempfile.TemporaryDirectory() as root:
            stage = Stage(Path(root).resolve(), options.bin.absolute())
            stage.fill(case)
            observe = observe_listings if (case / "commands").exists() else observe_playbook
            answer = json.dumps(observe(stage), indent=1, sort_keys=True)
        (case / ANSWER).write_text(answer + "\n", "utf-8")


if __name__ == "__main__":
    main()
