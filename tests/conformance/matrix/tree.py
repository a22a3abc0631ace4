"""What a task did to a folder: the whole `stat` of each entry, before and after."""

import fcntl
import os
import re
import stat
import struct
from pathlib import Path
from typing import Any

from states import PAST

GET_FLAGS = 0x80086601
FLAGS = {0x10: "i", 0x20: "a", 0x40: "d", 0x80: "A"}
# Later than every time that a case sets.
RECENT = 1_700_000_000
BACKUP = re.compile(r"\.\d+\.\d{4}-\d\d-\d\d@\d\d:\d\d:\d\d~")

Entry = dict[str, Any]


def acl_text(value: bytes) -> str:
    kinds = {1: "u", 2: "u", 4: "g", 8: "g", 16: "m", 32: "o"}
    entries = struct.iter_unpack("<HHi", value[4:])
    return ",".join(f"{kinds[tag]}:{who if who >= 0 else ''}:{bits}" for tag, bits, who in entries)


def flags_of(path: Path) -> str:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        bits = int.from_bytes(fcntl.ioctl(descriptor, GET_FLAGS, bytes(8))[:4], "little")
    finally:
        os.close(descriptor)
    return "".join(letter for bit, letter in FLAGS.items() if bits & bit)


def read_unnoticed(path: Path) -> str:
    with open(os.open(path, os.O_RDONLY | os.O_NOATIME), "rb") as opened:
        return opened.read().decode(errors="backslashreplace")


class Watch:
    """Holds each entry open, so that no new file can take the inode of one that was removed."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.held = {name: os.open(path, os.O_PATH | os.O_NOFOLLOW) for name, path in self.walk()}
        self.inodes = {os.fstat(held).st_ino: name for name, held in reversed(self.held.items())}
        self.before = self.entries()

    def walk(self) -> list[tuple[str, Path]]:
        paths = sorted(self.root.rglob("*"))
        return [(BACKUP.sub(".BACKUP", str(path.relative_to(self.root))), path) for path in paths]

    def entries(self) -> dict[str, Entry]:
        return {name: self.describe(path) for name, path in self.walk()}

    def describe(self, path: Path) -> Entry:
        found = path.lstat()
        entry: Entry = {
            "kind": stat.filemode(found.st_mode)[0],
            "mode": f"{stat.S_IMODE(found.st_mode):04o}",
            "owner": f"{found.st_uid}:{found.st_gid}",
            "inode": self.inodes.get(found.st_ino, "new"),
        }
        for name, time in (("mtime", found.st_mtime), ("atime", found.st_atime)):
            entry[name] = "now" if time > RECENT else int(time - PAST)
        # Reading sets it, and a folder's time also tells of temporary files that are gone.
        for name in ("atime", "mtime") if entry["kind"] == "d" else ("atime",):
            if entry[name] in ("now", 0):
                del entry[name]
        for name in os.listxattr(path, follow_symlinks=False):
            value = os.getxattr(path, name, follow_symlinks=False)
            entry[name] = acl_text(value) if "posix_acl" in name else value.hex()
        if entry["kind"] == "l":
            entry["target"] = os.readlink(path)
        if entry["kind"] == "-":
            entry |= {"content": read_unnoticed(path), "links": found.st_nlink}
        if entry["kind"] in "-d" and (flags := flags_of(path)):
            entry["flags"] = flags
        return entry

    def finish(self) -> dict[str, Entry | None]:
        """The entries that differ from before. One that is gone is `None`."""
        after = self.entries()
        for held in self.held.values():
            os.close(held)
        names = sorted(self.before.keys() | after.keys())
        return {name: after.get(name) for name in names if after.get(name) != self.before.get(name)}
