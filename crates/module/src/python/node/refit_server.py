"""Keeps shared code imported, and forks for each task. `commands/server.rs` in the agent starts it.

The server never sees a task's arguments, and never runs a module's own code. Without the agent, the
same program runs one module and exits.
"""

from __future__ import annotations

import array
import atexit
import contextlib
import importlib
import mmap
import os
import select
import shutil
import signal
import socket
import sys
import time

import refit_task
from refit_imports import Imports
from refit_tree import Tree

REPORT_SIZE = 1 << 16


class Task:
    def __init__(self, module: bytes, descriptors: list[int]) -> None:
        self.module = module
        *self.streams, self.cwd, self.status = descriptors
        # Where it lists what it had to import. A module could close a pipe, and reuse its number.
        self.report = mmap.mmap(-1, REPORT_SIZE)


class Server:
    def __init__(self, folder: str) -> None:
        # This comes first, since behind a wrapper the input may be no socket, and the agent would wait.
        sys.stdout.flush()
        os.write(1, b"%d\n" % os.getpid())
        self.agent = socket.socket(fileno=os.dup(0))
        with open(os.devnull, "r+b") as null:
            os.dup2(null.fileno(), 0)
            os.dup2(null.fileno(), 1)
        self.tree = Tree(folder)
        self.imports = Imports(self.tree)
        self.running: dict[int, Task] = {}
        # An import is kept once it is needed again: by the same module, or by a second task.
        self.imported_by: dict[bytes, set[str]] = {}
        self.imported: set[str] = set()
        self.wanted = {refit_task.BASIC, refit_task.LOADER, "pkgutil"}
        self.alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(self.alarm[1], warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> None:
        """Once the socket is closed, by either side, it stays only for the tasks that still run."""
        while (is_open := self.agent.fileno() >= 0) or self.running:
            watched = [self.alarm[0], self.agent.fileno()] if is_open else [self.alarm[0]]
            if self.alarm[0] in select.select(watched, [], [])[0]:
                os.read(self.alarm[0], 4096)
                self.reap()
                continue
            try:
                self.start_task()
            except OSError:
                # The agent starts another server, or runs the module cold, which reports the cause.
                self.agent.close()
        shutil.rmtree(self.tree.folder, ignore_errors=True)

    def receive(self) -> tuple[list[bytes], list[int]]:
        """New files, a line for each, and then a line that comes with the task's descriptors."""
        pieces, descriptors = [], array.array("i")
        while not descriptors:
            piece, control, _, _ = self.agent.recvmsg(1 << 16, socket.CMSG_SPACE(64))
            if not piece:
                raise ConnectionResetError("the agent has gone")
            pieces.append(piece)
            for _, _, data in control:
                descriptors.frombytes(data)
        while not pieces[-1].endswith(b"\n") and (piece := self.agent.recv(64)):
            pieces.append(piece)
        return b"".join(pieces).splitlines(), list(descriptors)

    def start_task(self) -> None:
        (*files, module), descriptors = self.receive()
        with contextlib.ExitStack() as ours:
            for descriptor in descriptors:
                ours.callback(os.close, descriptor)
            if self.imports.are_outdated():
                self.agent.close()
                return
            for line in files:
                self.tree.add(line)
            if files:
                importlib.invalidate_caches()
                self.wanted |= {name for name in self.tree.inert if refit_task.PROFILES in name}
            self.imports.keep(self.wanted | self.imported_by.pop(module, set()))
            self.wanted.clear()
            task = Task(module, descriptors)
            pid = os.fork()
            if pid == 0:
                self.become(task)
            task.status = os.dup(task.status)
            self.running[pid] = task
        os.setpgid(pid, pid)
        self.agent.sendall(b"%d\n" % pid)

    def become(self, task: Task) -> None:
        """Never returns."""
        code, known = 1, len(sys.modules)
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            self.agent.close()
            for number, stream in enumerate(task.streams):
                os.dup2(stream, number)
            os.fchdir(task.cwd)
            others = [other.status for other in self.running.values()]
            for descriptor in [*task.streams, task.cwd, task.status, *self.alarm, *others]:
                os.close(descriptor)
            time.tzset()
            code = refit_task.run_forked(self.tree.folder)
            imported = list(sys.modules)[known:]
            refit_task.wind_up(imported)
            task.report.write(" ".join(imported).encode()[:REPORT_SIZE])
        finally:
            os._exit(code & 0xFF)

    def reap(self) -> None:
        while self.running:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            if task := self.running.pop(pid, None):
                with contextlib.suppress(OSError):
                    os.write(task.status, b"%d\n" % status)
                os.close(task.status)
                with task.report as report:
                    names = set(report[: report.find(b"\0", 0)].decode(errors="replace").split())
                self.imported_by[task.module] = names
                self.wanted |= names & self.imported
                self.imported |= names


def run_once() -> None:
    import tempfile

    folder, owner = tempfile.mkdtemp(prefix="refit."), os.getpid()

    def remove() -> None:
        # A module's own forks come here too.
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    def end(number: int, _: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    atexit.register(remove)
    signal.signal(signal.SIGTERM, end)
    tree = Tree(folder)
    # An empty line ends the files.
    while (line := sys.stdin.buffer.readline()).strip():
        tree.add(line)
    refit_task.run(folder, sys.stdin.buffer.readline())


def main() -> None:
    if len(sys.argv) > 1:
        Server(sys.argv.pop()).serve()
    else:
        run_once()
