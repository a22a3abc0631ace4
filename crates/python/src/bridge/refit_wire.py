"""How values travel. `wire.rs` is the other end, and describes the format."""

import dataclasses
import datetime
import json
import math
import socket
from collections.abc import Callable, Iterable, Mapping
from typing import Any, BinaryIO

import refit_versions as versions

MARK = "__refit__"


@dataclasses.dataclass(frozen=True)
class Marked:
    kind: str
    text: str


def as_written(value: Any) -> Any:
    """Keeps templates and `!vault` strings what they are. Without this, refit gets only data."""
    if isinstance(value, versions.VAULT_STRING):
        return Marked("vault", versions.vault_text(value))
    if isinstance(value, str):
        return Marked("written", value) if versions.is_trusted(value) else value
    if isinstance(value, Mapping):
        return {key: as_written(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [as_written(item) for item in value]
    return value


def encode(value: Any, blobs: list[bytes]) -> Any:
    if value is None or isinstance(value, (int, str)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {MARK: ["float", str(value)]}
    if isinstance(value, (bytes, bytearray)):
        blobs.append(bytes(value))
        return {MARK: ["bytes", len(blobs) - 1]}
    if isinstance(value, datetime.date):
        return {MARK: ["time", value.isoformat()]}
    if isinstance(value, Marked):
        return {MARK: [value.kind, value.text]}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != MARK for key in value):
            return {key: encode(item, blobs) for key, item in value.items()}
        return {MARK: ["pairs", [encode(pair, blobs) for pair in value.items()]]}
    if is_list(value):
        return [encode(item, blobs) for item in value]
    return str(value)


def is_list(value: Any) -> bool:
    texts = (str, bytes, bytearray, versions.VAULT_STRING)
    return isinstance(value, Iterable) and not isinstance(value, texts)


def frame(message: dict[str, Any]) -> bytes:
    blobs: list[bytes] = []
    text = json.dumps(encode(message, blobs), ensure_ascii=False)
    try:
        line = text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        line = text.encode(errors="replace")
    sizes = " ".join(str(len(blob)) for blob in blobs)
    return b"".join([sizes.encode(), b"\n", *blobs, line, b"\n"])


def send(link: socket.socket, message: dict[str, Any]) -> None:
    link.sendall(frame(message))


def from_pairs(pairs: list[list[Any]]) -> dict[Any, Any]:
    return {tuple(key) if isinstance(key, list) else key: item for key, item in pairs}


DECODERS: dict[str, Callable[[Any], Any]] = {
    "data": versions.as_data,
    "written": versions.trusted,
    "vault": versions.vault_string,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "float": float,
    "pairs": from_pairs,
}


def receive(stream: BinaryIO) -> dict[str, Any] | None:
    """Nothing once refit has hung up."""
    blobs = [stream.read(int(size)) for size in stream.readline().split()]

    def decode(entries: dict[str, Any]) -> Any:
        if MARK not in entries:
            return entries
        kind, content = entries[MARK]
        return blobs[content] if kind == "bytes" else DECODERS[kind](content)

    line = stream.readline().decode(errors="surrogateescape")
    return json.loads(line, object_hook=decode) if line else None
