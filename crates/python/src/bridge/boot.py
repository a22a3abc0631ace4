"""Given to `python -c`. Loads the other files of this folder from the first line of input."""

import sys

# The project's folder must not shadow the standard library.
sys.path[:] = [entry for entry in sys.path if entry]


def boot() -> None:
    import json
    import types

    for name, source in json.loads(sys.stdin.buffer.readline()).items():
        module = sys.modules[name] = types.ModuleType(name)
        exec(compile(source, f"<{name}>", "exec"), module.__dict__)  # noqa: S102 - refit's own files
    sys.modules["refit_main"].main()


boot()
