"""Loads callback plugins and calls them, so that a fault in one harms no other."""

import contextlib
import os
import signal
from collections.abc import Iterator
from typing import Any

from ansible import constants
from ansible.plugins.callback import CallbackBase
from ansible.plugins.loader import callback_loader
from refit_callback_objects import Result
from refit_errors import describe


class Overdue(BaseException):
    """Not an `Exception`, so that the plugin does not catch it."""


def interrupt(*_: object) -> None:
    raise Overdue


def name_of(kind: type) -> str:
    """As the user would write it."""
    names = getattr(kind, "_redirected_names", None)
    file = os.path.basename(getattr(kind, "_original_path", ""))
    return str(names[0] if names else file.removesuffix(".py"))


def needs_enabling(kind: type) -> bool:
    older = getattr(kind, "CALLBACK_NEEDS_WHITELIST", False)
    return bool(getattr(kind, "CALLBACK_NEEDS_ENABLED", older))


def has_method(plugin: Any, method: str) -> bool:
    """Whether it does anything on that call. The base class passes a call on to the older name."""
    for name in (method, method.removeprefix("v2_")):
        own = getattr(plugin, name, None)
        if own and getattr(own, "__func__", own) is not getattr(CallbackBase, name, None):
            return True
    return False


class Plugins:
    def __init__(self, timeout: int) -> None:
        # The most that `signal.alarm` takes.
        self.timeout = min(timeout, 2**31 - 1)
        self.active: dict[str, Any] = {}
        self.stdout: str | None = None
        # The stdout callback may not have shown the last message.
        self.stdout_missed = False
        self.warnings: list[str] = []
        self.warned: set[tuple[str, str]] = set()
        self.has_begun_tasks = False
        self.stops_run = False
        signal.signal(signal.SIGALRM, interrupt)

    def load_stdout(self, name: str, is_optional: bool) -> None:
        try:
            kind = callback_loader.get(name, class_only=True)
        except Exception as error:  # noqa: BLE001 - from any plugin
            kind, reason = None, describe(error)
        else:
            reason = "it is not installed"
        if kind:
            self.stdout = name
            self.add(name, kind)
        elif not is_optional:
            self.warn(name, "load", f"does not run: {reason}")

    def load_others(self) -> None:
        kinds = {}
        with self.guard("of a `callback_plugins` folder", "loading"):
            for kind in callback_loader.all(class_only=True):
                if not needs_enabling(kind):
                    kinds[kind._original_path] = (name_of(kind), kind)
        for name in constants.CALLBACKS_ENABLED or ():
            with self.guard(name, "loading"):
                if kind := callback_loader.get(name, class_only=True):
                    kinds[kind._original_path] = (name, kind)
                else:
                    self.warn(name, "load", "does not run: it is not installed")
        chosen = getattr(self.active.get(self.stdout or ""), "_original_path", None)
        for path, (name, kind) in kinds.items():
            if getattr(kind, "CALLBACK_TYPE", None) != "stdout" and path != chosen:
                self.add(name, kind)

    def add(self, name: str, kind: type) -> None:
        with self.guard(name, "loading"):
            plugin = kind()
            plugin.set_options()
            self.active[name] = plugin

    def wanted(self) -> list[str]:
        methods = [name for name in dir(CallbackBase) if name.startswith("v2_")]
        return [method for method in methods if self.having(method) or self.having("v2_on_any")]

    def having(self, method: str) -> list[str]:
        return [name for name, plugin in self.active.items() if has_method(plugin, method)]

    def is_on(self, name: str) -> bool:
        return name in self.active and not getattr(self.active[name], "disabled", False)

    def call(self, method: str, *positional: Any, **named: Any) -> None:
        for name in list(self.active):
            self.call_one(name, method, *positional, **named)

    def call_one(self, name: str, method: str, *positional: Any, **named: Any) -> None:
        for chosen in (method, "v2_on_any") if method.startswith("v2_") else (method,):
            plugin = self.active.get(name)
            if self.is_on(name) and has_method(plugin, chosen):
                # A plugin may change the result that it is given.
                given = [it.clean_copy() if isinstance(it, Result) else it for it in positional]
                with self.guard(name, chosen):
                    getattr(plugin, chosen)(*given, **named)

    @contextlib.contextmanager
    def guard(self, name: str, work: str) -> Iterator[None]:
        try:
            # Loading has refit's deadline instead, since imports take long on a busy machine.
            signal.alarm(0 if work == "loading" else self.timeout)
            try:
                yield
            finally:
                signal.alarm(0)
        except Overdue:
            self.active.pop(name, None)
            reason = f"{work} took over {self.timeout} s (REFIT_CALLBACK_TIMEOUT)"
            self.warn(name, "end", f"is switched off: {reason}")
        except SystemExit:
            self.active.pop(name, None)
            self.stops_run |= not self.has_begun_tasks
            outcome = "is switched off" if self.has_begun_tasks else "stops the run"
            self.warn(name, "end", f"{outcome}: it exited in {work}")
        except Exception as error:  # noqa: BLE001 - from any plugin
            self.warn(name, work, f"failed in {work}: {describe(error)}")

    def warn(self, name: str, subject: str, text: str) -> None:
        """Once, since a fault tends to come again with every task."""
        self.stdout_missed |= name == self.stdout
        if (name, subject) not in self.warned:
            self.warned.add((name, subject))
            self.warnings.append(f"the callback plugin {name} {text}")
