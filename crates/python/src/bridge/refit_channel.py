"""A worker's conversation with refit."""

import contextlib
import contextvars
import os
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import Any

import refit_errors
import refit_versions
import refit_wire
from ansible.errors import AnsibleError


class Refused(AnsibleError):  # type: ignore[misc]
    """refit has no answer to a question, and says why."""


class Channel:
    def __init__(
        self, link: socket.socket, handle: Callable[["Channel", dict[str, Any]], Any]
    ) -> None:
        self.link = link
        self.input = link.makefile("rb")
        self.handle = handle
        self.turn = threading.RLock()
        # The `warnings`, `notices`, `notes` and `secrets` that go with the next message.
        self.remarks: dict[str, list[str]] = {}
        self.endings = contextlib.ExitStack()
        self.new_secrets = refit_versions.watch_secrets()
        self.printed = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - lasts as we do
        os.dup2(self.printed.fileno(), 1)
        os.dup2(self.printed.fileno(), 2)

    def __deepcopy__(self, _: object) -> "Channel":
        return self

    def serve(self) -> None:
        while (message := refit_wire.receive(self.input)) and "exit" not in message:
            self.link.sendall(self.reply_to(message))

    def ask(self, question: str, /, **fields: Any) -> Any:
        """To find the answer, refit may have requests of its own."""
        with self.turn:
            self.link.sendall(self.frame({"question": question, "fields": fields}))
            while message := refit_wire.receive(self.input):
                if "answer" in message:
                    return message["answer"]
                if "refusal" in message:
                    raise Refused(message["refusal"])
                # Ansible keeps the template that it is rendering in context variables.
                self.link.sendall(contextvars.Context().run(self.reply_to, message))
        os._exit(0)

    def remark(self, kind: str, text: str) -> None:
        self.remarks.setdefault(kind, []).append(text)

    def learn_secret(self, secret: str) -> None:
        self.remark("secrets", secret)

    def at_end(self, function: Callable[[], object]) -> None:
        """Calls the function when the current request has ended."""
        self.endings.callback(function)

    def take_printed(self) -> str:
        sys.stdout.flush()
        sys.stderr.flush()
        if not self.printed.tell():
            return ""
        self.printed.seek(0)
        text = self.printed.read().decode(errors="replace")
        self.printed.seek(0)
        self.printed.truncate()
        return text

    def reply_to(self, message: dict[str, Any]) -> bytes:
        outer, self.endings = self.endings, contextlib.ExitStack()
        try:
            with self.endings:
                value = self.handle(self, message)
            return self.frame({"value": value, "printed": self.take_printed()})
        except (Exception, SystemExit) as error:  # noqa: BLE001 - from any plugin
            return self.frame({**refit_errors.report(error), "printed": self.take_printed()})
        finally:
            self.endings = outer

    def frame(self, message: dict[str, Any]) -> bytes:
        for secret in self.new_secrets():
            self.learn_secret(secret)
        remarks, self.remarks = self.remarks, {}
        try:
            return refit_wire.frame({**message, **remarks})
        except Exception:
            self.remarks = remarks
            raise
