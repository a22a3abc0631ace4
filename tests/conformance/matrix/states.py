"""What a case finds at its destination, and the sources that all cases share."""

import os
import stat
import struct
import subprocess
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path

OLD = "[main]\nkey = old\nlast\n"
# Every task that writes wants this, or finds nothing to do in it.
NEW = "[main]\nkey = new\n# BEGIN ANSIBLE MANAGED BLOCK\nblock\n# END ANSIBLE MANAGED BLOCK\n"
REPEATS = (
    "key = old\n[main]\n;key = old\nkey = old\n# BEGIN ANSIBLE MANAGED BLOCK\n\nlast\n"
    "[other]\nkey = new\nkey=old\n[main]\nlast\n\n"
)
# The time of all that is prepared.
PAST = 1_600_000_000
# `daemon` and `bin`, which every Debian has.
OWNER, GROUP = 1, 2

UNNAMED = 0xFFFFFFFF
# user::rw- user:bin:rw- group::r-- mask::rw- other::---
ACL = struct.pack(
    "<I" + "HHI" * 5, 2, 1, 6, UNNAMED, 2, 6, 2, 4, 4, UNNAMED, 16, 6, UNNAMED, 32, 0, UNNAMED
)
# cap_net_bind_service=ep
CAPABILITY = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0)


def file(path: Path, text: str = OLD, mode: int = 0o640) -> Path:
    path.write_bytes(text.encode())
    path.chmod(mode)
    return path


def folder(path: Path, mode: int = 0o750) -> Path:
    path.mkdir()
    path.chmod(mode)
    return path


def link(dest: Path, target: Path) -> None:
    dest.symlink_to(target.name)


def target(dest: Path) -> Path:
    return dest.with_name("target")


def full_folder(path: Path) -> Path:
    file(folder(path) / "inner")
    file(folder(path / "deep", 0o700) / "tool", mode=0o750)
    (path / "out").symlink_to("../origin")
    return path


def masked(dest: Path) -> None:
    """A link to a null device of the case's own, so that no task can harm the real one."""
    os.mknod(target(dest), stat.S_IFCHR, os.makedev(1, 3))
    target(dest).chmod(0o666)
    link(dest, target(dest))


def with_attributes(path: Path) -> None:
    os.setxattr(path, "user.note", b"kept")
    os.setxattr(path, "security.capability", CAPABILITY)


def of_another(path: Path, mode: int) -> Path:
    os.chown(path, OWNER, GROUP)
    path.chmod(mode)
    return path


def under_default_acl(dest: Path) -> None:
    os.setxattr(dest.parent, "system.posix_acl_default", ACL)


STATES: dict[str, Callable[[Path], object]] = {
    "absent": lambda dest: None,
    "no-parent": lambda dest: dest.parent.rmdir(),
    "absent-in-setgid": lambda dest: of_another(dest.parent, 0o2775),
    "absent-in-default-acl": under_default_acl,
    "file": file,
    "right": lambda dest: file(dest, NEW),
    "empty": lambda dest: file(dest, "", 0o444),
    "crlf": lambda dest: file(dest, OLD.replace("\n", "\r\n").rstrip()),
    "repeats": lambda dest: file(dest, REPEATS),
    "binary": lambda dest: file(dest).write_bytes(b"\xe9\0\n" + OLD.encode()),
    "link-to-itself": lambda dest: link(dest, dest),
    "link": lambda dest: link(dest, file(target(dest), mode=0o604)),
    "link-to-right": lambda dest: link(dest, file(target(dest), NEW, 0o600)),
    "link-to-folder": lambda dest: link(dest, full_folder(target(dest))),
    "link-to-device": masked,
    "dangling": lambda dest: link(dest, target(dest)),
    "hard": lambda dest: os.link(file(dest), target(dest)),
    "folder": full_folder,
    "empty-folder": folder,
    "acl": lambda dest: os.setxattr(file(dest), "system.posix_acl_access", ACL),
    "file-in-default-acl": lambda dest: under_default_acl(file(dest)),
    "xattrs": lambda dest: with_attributes(file(dest, mode=0o750)),
    "flags": lambda dest: subprocess.run(["chattr", "+d", file(dest)], check=True),
    "other-owner": lambda dest: of_another(file(dest), 0o6750),
}


def age(root: Path) -> None:
    for path in [root, *root.rglob("*")]:
        os.utime(path, (PAST, PAST), follow_symlinks=False)


def prepare(root: Path, state: str) -> None:
    """The destination is `in/dest`. Links may point to `origin`, which is beside it."""
    inside = folder(folder(root, 0o755) / "in", 0o755)
    if state != "no-parent":
        file(inside / "origin", "origin\n", 0o644)
    STATES[state](inside / "dest")
    age(root)


def prepare_sources(root: Path) -> None:
    file(folder(root, 0o755) / "new", NEW, 0o664)
    file(root / "new.j2", NEW.replace("new", "{{ 'new' }}"), 0o754)
    marked = of_another(file(root / "marked", NEW), 0o750)
    with_attributes(marked)
    os.setxattr(marked, "system.posix_acl_access", ACL)
    first, _, rest = NEW.partition("\n")
    file(folder(root / "parts") / "1", first)
    file(root / "parts/2", rest)
    tree = folder(root / "tree", 0o751)
    file(tree / "dest", NEW)
    file(folder(tree / "private", 0o700) / "key", "key\n", 0o600)
    folder(tree / "void", 0o711)
    (tree / "alias").symlink_to("private/key")
    age(root)
    with tarfile.open(root / "tree.tar", "w") as tar:
        for path in sorted(tree.iterdir()):
            tar.add(path, path.name)
    with tarfile.open(root / "top.tgz", "w:gz") as tar:
        tar.add(tree, "top")
    with tarfile.open(root / "one.tar", "w") as tar:
        tar.add(tree / "dest", "dest")
    with zipfile.ZipFile(root / "tree.zip", "w") as archive:
        for name in ("dest", "private", "private/key"):
            archive.write(tree / name, name)
    with zipfile.ZipFile(root / "one.zip", "w") as archive:
        archive.write(tree / "dest", "dest")
    age(root)
    # For a server to say that the first is modified, and the second not.
    os.utime(root / "new", (PAST + 1000, PAST + 1000))
    os.utime(file(root / "stale", NEW), (PAST - 1000, PAST - 1000))
