"""Imports Ansible once, forks a worker for each socket that refit sends, and ends the workers."""

import atexit
import contextlib
import fcntl
import gc
import importlib
import locale
import os
import select
import signal
import socket

import refit_wire
import refit_worker
from ansible.plugins.loader import init_plugin_loader
from refit_errors import describe


class Parent:
    def __init__(self) -> None:
        self.refit = socket.socket(fileno=os.dup(0))
        self.alarm, self.bell = socket.socketpair()
        self.workers: dict[int, socket.socket] = {}
        # For each worker, a socket whose closing tells it that this process has died.
        self.lifelines: dict[int, socket.socket] = {}
        self.events = select.poll()

    def serve(self) -> tuple[socket.socket, bool] | None:
        """Returns in each new worker, with its socket and whether it is pooled."""
        self.bell.setblocking(False)
        signal.set_wakeup_fd(self.bell.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.events.register(self.refit, select.POLLIN)
        self.events.register(self.alarm, select.POLLIN)
        refit_wire.send(self.refit, {})
        while True:
            ready = dict(self.events.poll())
            for pid, link in self.workers.items():
                # refit has hung up, so it wants no more of this worker.
                if link.fileno() in ready:
                    self.events.unregister(link)
                    kill(pid)
            if self.alarm.fileno() in ready:
                self.alarm.recv(4096)
                self.reap()
            if self.refit.fileno() in ready:
                order, sockets, *_ = socket.recv_fds(self.refit, 256, 1)
                if not order:
                    return None
                role, file = order.decode().split()
                is_pooled = role == "Pooled"
                if forked := self.fork(file, sockets, is_pooled):
                    return forked, is_pooled

    def fork(self, file: str, sockets: list[int], is_pooled: bool) -> socket.socket | None:
        try:
            if not sockets:
                raise OSError("too many open files")
            link = socket.socket(fileno=sockets[0])
            link.set_inheritable(False)
            importlib.import_module(f"refit_{file}")
            lifeline, other_end = socket.socketpair()
            # Or each worker's collector would write to, and so copy, the pages that they share.
            gc.freeze()
            pid = os.fork()
        except Exception as error:  # noqa: BLE001 - from any import
            refit_wire.send(self.refit, {"error": describe(error)})
            return None
        self.lifelines[pid] = lifeline
        if pid == 0:
            self.become_worker()
            if is_pooled:
                die_when_closed(other_end.detach())
            return link
        other_end.close()
        self.workers[pid] = link
        self.events.register(link, select.POLLHUP)
        refit_wire.send(self.refit, {"pid": pid})
        return None

    def become_worker(self) -> None:
        os.setsid()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        # Ansible's temporary folder is the parent's to remove.
        atexit._clear()
        others = [*self.workers.values(), *self.lifelines.values()]
        for other in [self.refit, self.alarm, self.bell, *others]:
            other.close()
        self.workers.clear()

    def reap(self) -> None:
        """Tells refit how each worker that has ended did so, and ends what it left running."""
        for pid in list(self.workers):
            ending = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            if ending is None:
                continue
            kill(pid)
            os.waitpid(pid, 0)
            self.lifelines.pop(pid).close()
            if ending.si_code == os.CLD_EXITED:
                how = f"exited with status {ending.si_status}"
            else:
                how = f"got signal {ending.si_status} ({signal.strsignal(ending.si_status)})"
            with self.workers.pop(pid) as link, contextlib.suppress(OSError):
                with contextlib.suppress(KeyError):
                    self.events.unregister(link)
                link.setblocking(False)
                refit_wire.send(link, {"ended": how})
                link.shutdown(socket.SHUT_RDWR)


def die_when_closed(lifeline: int) -> None:
    """Has the kernel kill this process group then, since no timeout could end it any more."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def kill(pid: int) -> None:
    # A worker that was only just forked has no process group of its own yet.
    for target in (pid, -pid):
        with contextlib.suppress(OSError):
            os.kill(target, signal.SIGKILL)


def main(environment: dict[str, str]) -> None:
    with contextlib.suppress(locale.Error):
        locale.setlocale(locale.LC_ALL, "")
    init_plugin_loader()
    os.environ.clear()
    os.environ.update(environment)
    parent = Parent()
    with open(os.devnull, "r+b") as nothing:
        for stream in (0, 1, 2):
            os.dup2(nothing.fileno(), stream)
    try:
        forked = parent.serve()
    finally:
        for pid in parent.workers:
            kill(pid)
    if forked:
        refit_worker.serve(*forked)
