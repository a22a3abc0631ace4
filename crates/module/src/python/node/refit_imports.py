"""What the server keeps imported, and whether a new Python would still import the same.

Importing can read the system's state: `apt` reads its configuration, and a collection's code may do
anything. So only the standard library, ansible-core's own code and a few inert libraries are kept.
All else is imported afresh by each task.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.util
import os
import site
import sys
from collections.abc import Iterable

from refit_tree import Tree

LIBRARIES = {"cryptography", "jinja2", "lxml", "packaging", "yaml"}

# These take note of the process or the terminal that imports them.
NEVER = ("multiprocessing", "concurrent.futures.process", "readline", "rlcompleter")

# What C libraries read only once. The linker's cache changes with any of those libraries.
SYSTEM_FILES = [
    "/etc/crypto-policies/back-ends",
    "/etc/ld.so.cache",
    "/etc/ld.so.preload",
    "/etc/selinux/config",
    "/etc/ssl/openssl.cnf",
    "/usr/lib/locale",
    "/usr/lib/locale/locale-archive",
]


class ForeignCode(BaseException):
    """No `except ImportError` may take it for a missing library."""


class Imports:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.tried: set[str] = set()
        self.stamps: dict[str, tuple[int, int] | None] = {}
        # A library that was missing may be installed into a folder that does not exist yet.
        sites = [*site.getsitepackages(), site.getusersitepackages()]
        self.watch([*sites, *(entry for entry in sys.path if entry != tree.folder)])
        for folder in filter(os.path.isdir, sites):
            self.watch(f"{folder}/{name}" for name in os.listdir(folder) if name.endswith(".pth"))
        self.watch([sys.executable, f"{sys.prefix}/pyvenv.cfg", *os.get_exec_path(), *SYSTEM_FILES])

    def watch(self, paths: Iterable[str]) -> None:
        self.stamps.update({path: stamp(path) for path in paths if path not in self.stamps})

    def are_outdated(self) -> bool:
        return any(stamp(path) != known for path, known in self.stamps.items())

    def keep(self, names: Iterable[str]) -> None:
        untried = sorted(set(names) - self.tried)
        if not untried:
            return
        self.tried.update(untried)
        gc.disable()
        sys.meta_path.insert(0, self)
        for name in untried:
            # The task will meet the same error, and report it.
            with contextlib.suppress(Exception, SystemExit, ForeignCode):
                if name not in sys.modules and self.may_keep(name):
                    import_quietly(name)
        sys.meta_path.remove(self)
        sys.stdout.flush()
        sys.stderr.flush()
        files = (getattr(it, "__dict__", {}).get("__file__") for it in list(sys.modules.values()))
        self.watch(self.witness(file) for file in files if file)
        # Or each task's collections would walk, and so copy, all of the server's memory.
        gc.freeze()
        gc.enable()

    def find_spec(self, name: str, path: object, target: object = None, /) -> None:
        """An inert file may be inside a user's package, or import a file that the user replaced."""
        if name in self.tree.foreign:
            raise ForeignCode

    def witness(self, file: str) -> str:
        """What changes if that file does. Each task pays for every path that is watched."""
        if file.startswith(self.tree.folder):
            return f"{self.tree.folder}/ansible/__init__.py"
        # A package manager renames new files into place, which changes their folder.
        is_packaged = is_standard(file) and not file.endswith("customize.py")
        return os.path.dirname(file) if is_packaged else file

    def may_keep(self, name: str) -> bool:
        package = name.partition(".")[0]
        if name in self.tree.inert or package in LIBRARIES:
            return True
        spec = None if name.startswith(NEVER) else importlib.util.find_spec(package)
        origin = spec.origin or "" if spec else ""
        return origin in ("built-in", "frozen") or is_standard(origin)


def is_standard(file: str) -> bool:
    return file.startswith(os.path.dirname(os.__file__) + "/") and "-packages/" not in file


def import_quietly(name: str) -> None:
    """Undoes an import that gives a warning, which belongs to each task that makes that import."""
    before = set(sys.modules)
    try:
        importlib.import_module(name)
    finally:
        warnings = sys.modules.get("ansible.module_utils.common.warnings")
        given = [getattr(warnings, f"_global_{kind}", []) for kind in ("warnings", "deprecations")]
        if any(given):
            for messages in given:
                messages.clear()
            forget(set(sys.modules) - before)


def forget(names: Iterable[str]) -> None:
    """Undoes the imports among them that are of modules' shared code."""
    for name in names:
        if name.startswith(("ansible.", "ansible_collections.")):
            parent, _, last = name.rpartition(".")
            sys.modules.pop(name, None)
            getattr(sys.modules.get(parent), "__dict__", {}).pop(last, None)


def stamp(path: str) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_ctime_ns
