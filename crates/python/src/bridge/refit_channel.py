"""The conversation with refit: one JSON message a line."""

import datetime
import json
import math
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from typing import Any

# Stands for a dict whose keys JSON cannot spell.
PAIRS = "__refit_pairs__"


def encode(value: Any) -> Any:
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != PAIRS for key in value):
            return {key: encode(item) for key, item in value.items()}
        return {PAIRS: [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, Iterable):
        return [encode(item) for item in value]
    return str(value)


def decode(entries: dict[str, Any]) -> dict[Any, Any]:
    return dict(entries[PAIRS]) if PAIRS in entries else entries


class Channel:
    """Takes the standard streams for itself, so that a plugin cannot disturb them."""

    def __init__(self, handle: Callable[["Channel", dict[str, Any]], Any]) -> None:
        self.handle = handle
        self.input = os.fdopen(os.dup(0), "rb")
        self.output = os.fdopen(os.dup(1), "wb")
        self.printed = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - lasts as we do
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(self.printed.fileno(), 1)
        os.dup2(self.printed.fileno(), 2)

    def ask(self, question: dict[str, Any]) -> Any:
        """To find the answer, refit may have requests of its own."""
        self.send(question)
        while line := self.input.readline():
            message = json.loads(line, object_hook=decode)
            if "op" not in message:
                return message
            try:
                reply = {"value": encode(self.handle(self, message))}
            except (Exception, SystemExit) as error:  # noqa: BLE001 - from any plugin
                reply = {"error": str(error) or type(error).__name__}
            self.send({**reply, "printed": self.take_printed()})
        sys.exit()

    def send(self, message: dict[str, Any]) -> None:
        self.output.write(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n")
        self.output.flush()

    def take_printed(self) -> str:
        sys.stdout.flush()
        sys.stderr.flush()
        self.printed.seek(0)
        text = self.printed.read().decode(errors="replace")
        self.printed.seek(0)
        self.printed.truncate()
        return text
