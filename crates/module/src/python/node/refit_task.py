"""Runs one module in this process."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import io
import json
import runpy
import sys
from typing import Any

from refit_imports import forget

BASIC = "ansible.module_utils.basic"
# From ansible-core 2.19 on.
LOADER = "ansible.module_utils._internal._ansiballz._loader"
PROFILES = "._json._profiles._module_"


def run(folder: str, call: bytes) -> None:
    """`call` is a line that names the module. The rest of the input is its arguments."""
    name, loader_options = json.loads(call)
    arguments = sys.stdin.buffer.read()
    if loader_options:
        start = importlib.import_module(LOADER).run_module
        start(json_params=arguments, module_fqn=name, modlib_path=folder, **loader_options)
    else:
        vars(importlib.import_module(BASIC))["_ANSIBLE_ARGS"] = arguments
        # A module finds these when it respawns.
        whereabouts = {"_module_fqn": name, "_modlib_path": folder}
        runpy.run_module(name, whereabouts, "__main__", alter_sys=True)
    sys.exit("it ended without calling exit_json or fail_json")


def run_forked(folder: str) -> int:
    """Gives the exit code that Python would."""
    try:
        run(folder, sys.stdin.buffer.readline())
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
    except BaseException as error:  # noqa: BLE001 - from any module
        sys.excepthook(type(error), error, error.__traceback__)
    return 1


def wind_up(imported: list[str]) -> None:
    """Python's own exit, without taking apart the server's modules, which is most of its time."""
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    # The collector lists only what the task made, since the server's objects are frozen.
    buffered = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}
    files = [it for it in gc.get_objects() if type(it) in buffered]
    flush(files)
    del files
    # Their globals may hold temporary files, which go when they are collected.
    forget(imported)
    gc.collect()
    flush([sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__])


def flush(files: list[Any]) -> None:
    for file in files:
        with contextlib.suppress(Exception):
            file.flush()
