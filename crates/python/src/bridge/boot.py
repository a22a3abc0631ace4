"""Given to `python -c`. The first line of its input holds the other files of this folder.

An ansible-core that is too old may run on an old Python, so this file uses no new syntax.
"""

import sys

# The project's folder must not shadow the standard library.
sys.path[:] = [entry for entry in sys.path if entry]

import importlib.machinery
import json
import os
import types

OLDEST = (2, 18)


class Bridge:
    """Lets `import` find refit's files."""

    def __init__(self, sources: "dict[str, str]") -> None:
        self.sources = {"refit_" + name: source for name, source in sources.items()}

    def find_spec(self, name: str, *_: object) -> "importlib.machinery.ModuleSpec | None":
        if name not in self.sources:
            return None
        return importlib.machinery.ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        code = compile(self.sources[module.__name__], "<" + module.__name__ + ">", "exec")
        exec(code, module.__dict__)  # noqa: S102 - refit's own files


def boot() -> None:
    start = json.loads(sys.stdin.buffer.readline())
    original = dict(os.environ)
    os.environ.update({name: value for name, value in start["environment"].items() if value})
    from ansible.release import __version__

    if tuple(map(int, __version__.split(".")[:2])) < OLDEST:
        os.write(0, b"\n" + json.dumps({"too_old": __version__}).encode() + b"\n")
        return
    sys.meta_path.insert(0, Bridge(start["sources"]))
    import refit_parent

    refit_parent.main(original)


boot()
