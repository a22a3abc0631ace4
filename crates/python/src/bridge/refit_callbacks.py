"""The process of the callback plugins. All that refit sends it is masked."""

import atexit
import gc
import json
import os
import sys
import tempfile
import threading
from typing import IO, Any

from ansible import context
from ansible.playbook.play_context import PlayContext
from ansible.utils import color, display
from ansible.utils.context_objects import CLIArgs
from refit_callback_objects import Message, Objects, stats
from refit_callback_plugins import Overdue, Plugins
from refit_channel import Channel


class Capture:
    """Collects what the plugins and their child processes print, for refit to put in order."""

    def __init__(self, has_one_stream: bool) -> None:
        self.stdout = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - lasts as we do
        self.stderr = self.stdout if has_one_stream else tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        os.dup2(self.stdout.fileno(), 1)
        os.dup2(self.stderr.fileno(), 2)
        for stream in (sys.stdout, sys.stderr):
            stream.reconfigure(line_buffering=True, write_through=True)  # type: ignore[union-attr]

    def take(self) -> dict[str, str]:
        sys.stdout.flush()
        sys.stderr.flush()
        return {"stdout": self.drain(self.stdout), "stderr": self.drain(self.stderr)}

    @staticmethod
    def drain(file: IO[bytes]) -> str:
        if not file.tell():
            return ""
        file.seek(0)
        text = file.read().decode(errors="replace")
        file.seek(0)
        file.truncate()
        return text


class Session:
    """Has a method for each `subject` of refit's messages."""

    def __init__(self, run: Message) -> None:
        self.capture = Capture(run["has_one_stream"])
        color.ANSIBLE_COLOR = run["is_coloured"]
        # refit writes `log_path`, masked.
        display.logger = None
        # Those of ssh come unmasked, and a `ProxyCommand` may have a password.
        flags = {name: "" if name.endswith("_args") else it for name, it in context.CLIARGS.items()}
        context.CLIARGS = CLIArgs({**flags, **run["flags"], "args": run["playbooks"]})
        self.objects = Objects(run)
        # refit has given its own warnings about the inventory.
        self.capture.take()
        self.plugins = Plugins(run["timeout"])
        if run["stdout"]:
            self.plugins.load_stdout(run["stdout"], run["stdout_is_optional"])
        self.plugins.load_others()

    def reply(self) -> Message:
        plugins = self.plugins
        warnings, plugins.warnings = plugins.warnings, []
        missed, plugins.stdout_missed = plugins.stdout_missed, False
        return {
            **self.capture.take(),
            "warnings": warnings,
            "has_stdout": plugins.is_on(plugins.stdout or ""),
            "stdout_missed": missed,
            "stops_run": plugins.stops_run,
        }

    def playbook(self, method: str, message: Message) -> None:
        self.plugins.call(method, self.objects.playbook(message))

    def play(self, method: str, message: Message) -> None:
        play = self.objects.start_play(message)
        self.plugins.call("set_play_context", PlayContext(play))
        owners = [play, *map(self.objects.host, message["batch"])]
        for name in list(self.plugins.active):
            before = [dict(owner.vars) for owner in owners]
            self.plugins.call_one(name, method, play)
            if before != [owner.vars for owner in owners]:
                self.plugins.warn(name, "vars", "sets variables, which tasks will not see")
        if not message["batch"]:
            self.plugins.call("v2_playbook_on_no_hosts_matched")

    def task(self, method: str, message: Message) -> None:
        self.plugins.has_begun_tasks = True
        task = self.objects.start_task(message)
        if message["is_handler"]:
            for host in message["notified"]:
                self.plugins.call("v2_playbook_on_notify", task, self.objects.host(host))
            self.plugins.call(method, task)
        else:
            self.plugins.call(method, task, is_conditional=False)

    def host(self, method: str, message: Message) -> None:
        host = self.objects.host(message["host"])
        self.plugins.call(method, host, self.objects.tasks[message["number"]])

    def result(self, method: str, message: Message) -> None:
        # After a resume, an include that is not run again may fail again.
        if message["number"] not in self.objects.tasks:
            self.plugins.stdout_missed = True
            return
        result = self.objects.result(message)
        if method == "v2_runner_on_failed":
            self.plugins.call(method, result, ignore_errors=message["ignored"] or None)
        else:
            self.plugins.call(method, result)

    def include(self, method: str, message: Message) -> None:
        self.plugins.call(method, self.objects.included_file(message))

    def signal(self, method: str, _: Message) -> None:
        self.plugins.call(method)

    def stats(self, method: str, message: Message) -> None:
        self.plugins.call(method, stats(message))


session: Session


def load(_: Channel, request: dict[str, Any]) -> Message:
    global session
    session = Session(json.loads(request["json"]))
    plugins = session.plugins
    return {**session.reply(), "wanted": plugins.wanted(), "has_plugins": bool(plugins.active)}


def tell(_: Channel, request: dict[str, Any]) -> Message:
    message = json.loads(request["json"])
    for method in message["methods"]:
        getattr(session, message["subject"])(method, message)
    return session.reply()


def finish(_: Channel, __: dict[str, Any]) -> Message:
    """Does what Python does at its exit, while output can be shown and a wait cut short."""
    with session.plugins.guard("that has a thread", "that thread"):
        # From Python 3.13 on, this wait prints what interrupts it, and does not raise it.
        sys.unraisablehook = lambda _: None
        threading._shutdown()  # type: ignore[attr-defined]
        if any(not it.daemon for it in set(threading.enumerate()) - {threading.main_thread()}):
            raise Overdue
    with session.plugins.guard("that has an exit handler", "that handler"):
        atexit._run_exitfuncs()
    has_stdout = session.plugins.is_on(session.plugins.stdout or "")
    # A file that a plugin left open is flushed only when the plugin is freed.
    gc.unfreeze()
    with session.plugins.guard("that has a `__del__`", "that method"):
        session.plugins.active.clear()
    return {**session.reply(), "has_stdout": has_stdout}
