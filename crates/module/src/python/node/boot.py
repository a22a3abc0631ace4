"""refit runs Ansible's modules with this. It reads the rest of its code from its input."""

import sys

if sys.version_info < (3, 8):  # noqa: UP036 - the host may have any Python
    sys.exit("this module needs Python 3.8 or later on the host; set ansible_python_interpreter")

# The working folder must not shadow the standard library.
sys.path[:] = [entry for entry in sys.path if entry not in ("", ".")]

program = sys.stdin.buffer.readline()
# Without input, refit only asks whether this Python works.
if not program:
    sys.exit()

for name, source in __import__("json").loads(program):
    module = sys.modules[name] = type(sys)(name)
    exec(compile(source, "<" + name + ">", "exec"), vars(module))  # noqa: S102 - refit's own files
sys.modules["refit_server"].main()
