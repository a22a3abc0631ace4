"""The paths on which a packed module depends, so that refit knows when to pack it again."""

import os
import sys
from collections.abc import Iterable, Iterator

import ansible
import refit_worker
from ansible import constants

CORE = os.path.dirname(ansible.__file__)
SHARED = "ansible/module_utils/"
COLLECTIONS = "ansible_collections/"


def sources(module: str, packed: Iterable[str]) -> list[str]:
    """Also those that do not exist, where a new file would hide one that was packed."""
    shared = [f"{CORE}/module_utils", *constants.DEFAULT_MODULE_UTILS_PATH, *own("module_utils")]
    roots = [*own("collections"), *constants.COLLECTIONS_PATHS, *sys.path]
    collections = [
        os.path.join(it.rstrip("/").removesuffix("/ansible_collections"), COLLECTIONS)
        for it in roots
    ]
    paths = {module, sys.executable, CORE, f"{CORE}/release.py", *sys.path}
    paths.update(filter(None, [constants.CONFIG_FILE]))
    for name in packed:
        if name.startswith(SHARED):
            paths.update(along(shared, name.removeprefix(SHARED).split("/")))
        elif name.startswith(COLLECTIONS):
            parts = name.removeprefix(COLLECTIONS).split("/")
            paths.update(along(collections, parts))
            # It may redirect an import.
            paths.update(along(collections, [*parts[:2], "meta", "runtime.yml"]))
    return sorted(paths)


def own(name: str) -> list[str]:
    """The folders of this name beside playbooks and in roles."""
    return [*filter(os.path.isdir, (os.path.join(it, name) for it in refit_worker.entered))]


def along(roots: list[str], parts: list[str]) -> Iterator[str]:
    """Each step down from each root, as far as the first that is missing."""
    for path in roots:
        yield path
        for part in parts:
            if not os.path.isdir(path):
                break
            path = os.path.join(path, part)
            yield path
