"""Finds modules, and reads their source."""

import ast
import os
import re
import shlex
from pathlib import Path
from typing import Any

from ansible import constants, release
from ansible.module_utils.common.parameters import PASS_VARS
from ansible.plugins.loader import action_loader, module_loader
from refit_channel import Channel

PYTHON = "ansible_python_interpreter"

SETS_NO_LOG = re.compile(rb"""no_log['"\]\s]*[=:]\s*True""")

Spec = tuple[Any, dict[Any, ast.expr]]

# Finds the node's Python and becomes it, which saves a round trip.
DISCOVER = """for python in {}; do "$python" -V >/dev/null 2>&1 && exec "$python" "$@"; done
echo 'this module needs Python on the host; install it, or set ansible_python_interpreter' >&2
exit 127"""


def locate(_: Channel, request: dict[str, Any]) -> dict[str, Any]:
    name, collections = request["name"], request["collections"] or None
    if collections:
        collections = [*collections, "ansible.legacy"]
    module = module_loader.find_plugin_with_context(name, collection_list=collections)
    action = action_loader.find_plugin_with_context(name, collection_list=collections)
    found = module if module.resolved else action
    if not found.resolved:
        return {"last_tried": module.redirect_list[-1] if module.redirect_list else name}
    if module.resolved and module.action_plugin:
        action = action_loader.find_plugin_with_context(module.action_plugin)
        if not action.resolved:
            return {"last_tried": module.action_plugin}
    full_name = found.resolved_fqcn
    if module.resolved and action.resolved and not module.action_plugin:
        # A name may be redirected to an action that its module's own name does not lead to.
        behind = action_loader.find_plugin_with_context(full_name)
        if not behind.resolved or behind.plugin_resolved_path != action.plugin_resolved_path:
            full_name = action.redirect_list[0]
    return {
        "found": {
            "name": full_name,
            "path": found.plugin_resolved_path,
            "action": action.plugin_resolved_path if action.resolved else None,
        }
    }


def network_facts(_: Channel, request: dict[str, Any]) -> Any:
    """The module that gathers the facts of a network OS, if Ansible knows one."""
    return constants.config.get_config_value("CONNECTION_FACTS_MODULES").get(request["os"])


def inspect(_: Channel, request: dict[str, Any]) -> dict[str, Any]:
    path = request["path"]
    specs = declared_parameters(Path(path).read_bytes())
    return {
        "secrets": secrets_in(sources_of(request["name"], path)),
        "texts": parameters_where(specs, "type", ["str", "path"]),
        "dicts": parameters_where(specs, "type", ["dict"]),
        "interpreter": interpreter(path),
        "settings": settings(request["name"]),
    }


def secret_parameters(_: Channel, request: dict[str, Any]) -> list[str]:
    """A module, its action plugin, or both may declare them."""
    name, sources = request["name"], []
    module = module_loader.find_plugin_with_context(name)
    if action := action_loader.find_plugin((module.resolved and module.action_plugin) or name):
        sources.append(Path(action).read_bytes())
    if module.resolved:
        path = module.plugin_resolved_path
        sources.append(Path(path).read_bytes())
        # The file of an action plugin's module may hold only documentation.
        if b"module_utils" in sources[-1]:
            sources += sources_of(module.resolved_fqcn, path)
    return secrets_in(sources)


def sources_of(name: str, path: str) -> list[bytes]:
    """The module, and all the shared code that it imports."""
    # Importing this takes longer than locating a module.
    from refit_packing import unpacked

    return [*unpacked(name, path)[1].values()] or [Path(path).read_bytes()]


def secrets_in(sources: list[bytes]) -> list[str]:
    specs = [spec for it in sources if SETS_NO_LOG.search(it) for spec in declared_parameters(it)]
    return parameters_where(specs, "no_log", [True])


def declared_parameters(source: bytes) -> list[Spec]:
    """Whatever in the source may be a parameter's name and its specification."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []
    entries = [entry for node in ast.walk(tree) for entry in entries_of(node).items()]
    specs = [(name, entries_of(value)) for name, value in entries]
    for node in ast.walk(tree):
        match node:
            # spec["name"]["no_log"] = True
            case ast.Assign([ast.Subscript(ast.Subscript(_, name), ast.Constant("no_log"))], value):
                specs.append((constant(name), {"no_log": value}))
            # spec["name"] = dict(no_log=True)
            case ast.Assign([ast.Subscript(_, name)], value):
                specs.append((constant(name), entries_of(value)))
    return specs


def parameters_where(specs: list[Spec], key: str, wanted: list[Any]) -> list[str]:
    """The parameters, with their aliases, whose `key` has one of the wanted values."""
    names = []
    for name, spec in specs:
        if constant(spec.get(key)) in wanted:
            names += [name, *map(constant, getattr(spec.get("aliases"), "elts", []))]
    return [name for name in names if isinstance(name, str)]


def entries_of(node: ast.AST) -> dict[Any, ast.expr]:
    if isinstance(node, ast.Call):
        return {keyword.arg: keyword.value for keyword in node.keywords}
    if isinstance(node, ast.Dict):
        return {constant(key): value for key, value in zip(node.keys, node.values, strict=True)}
    return {}


def constant(node: ast.AST | None) -> Any:
    return node.value if isinstance(node, ast.Constant) else None


def interpreter(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        line = file.readline(400).decode(errors="replace")
    program, *flags = (shlex.split(line[2:]) if line.startswith("#!") else []) or ["python"]
    variable = f"ansible_{os.path.basename(program)}_interpreter"
    if variable != PYTHON:
        return {"variable": variable, "default": shlex.quote(program), "flags": flags}
    pythons = shlex.join(constants.config.get_config_value("INTERPRETER_PYTHON_FALLBACK"))
    return {
        "variable": variable,
        "default": constants.config.get_config_value("INTERPRETER_PYTHON") or "auto",
        "discovery": ["/bin/sh", "-c", DISCOVER.format(pythons), "python"],
        "flags": flags,
    }


def settings(name: str) -> dict[str, Any]:
    values = {
        "module_name": name.removeprefix("ansible.legacy."),
        # Or the module would copy its arguments, secrets included, to the node's syslog.
        "no_log": True,
        "debug": False,
        "keep_remote_files": False,
        "version": release.__version__,
        "shell_executable": constants.DEFAULT_EXECUTABLE,
        "syslog_facility": constants.DEFAULT_SYSLOG_FACILITY,
        "selinux_special_fs": constants.DEFAULT_SELINUX_SPECIAL_FS,
    }
    # Newer versions leave `invocation` out of a result unless they are asked for it.
    if "inject_invocation" in PASS_VARS:
        values["inject_invocation"] = True
    return {f"_ansible_{key}": value for key, value in values.items()}
