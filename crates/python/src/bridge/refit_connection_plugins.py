"""Loads the user's connection plugins, and runs single commands through them."""

import atexit
import contextlib
import functools
import os
import uuid
from typing import Any

import refit_errors
import refit_versions as versions
from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.playbook.play_context import PlayContext
from ansible.plugins import loader
from ansible.plugins.connection import ConnectionBase, NetworkConnectionBase
from refit_channel import Channel

# The attributes of a PlayContext that variables set. refit does `become` itself.
CONTEXT_VARIABLES: dict[str, tuple[str, ...]] = {
    attribute: names
    for attribute, names in constants.MAGIC_VARIABLE_MAPPING.items()
    if not attribute.startswith(("become", "connection"))
}

# The connection of a dedicated worker, which lasts from command to command.
kept: list[Any] = []


def describe(_: Channel, request: dict[str, Any]) -> dict[str, Any]:
    """Which variables a plugin reads, or else the name that Ansible's redirects led to."""
    name = request["name"]
    kind, found = loader.connection_loader.get_with_context(name, class_only=True)
    if kind is None:
        return {"last_tried": (found.redirect_list or [name])[-1]}
    load_name = kind._load_name
    names = constants.config.get_plugin_vars("connection", load_name)
    prefix = getattr(kind, "_extras_prefix", None) or load_name.split(".")[-1]
    return {
        "found": {
            "name": found.resolved_fqcn or name,
            "is_for_devices": issubclass(kind, NetworkConnectionBase) or kind.force_persistence,
            "variables": [*names, *(it for names in CONTEXT_VARIABLES.values() for it in names)],
            "prefix": f"ansible_{prefix}_" if getattr(kind, "allow_extras", False) else None,
        }
    }


def resolve(_: Channel, settings: dict[str, Any]) -> dict[str, Any]:
    """What the plugin makes of a host's settings. It does not connect."""
    connection = load(settings)
    defined = constants.config.get_configuration_definitions("connection", connection._load_name)
    options = {name: connection.get_option(name) for name in defined}
    usual_user = connection.default_user or connection._play_context.remote_user
    user = options.get("remote_user", usual_user)
    return {
        "host": connection._play_context.remote_addr,
        **options,
        "remote_user": None if user is None else str(user),
        "transport": connection.transport,
        "shell_type": connection._shell._load_name,
    }


def load(settings: dict[str, Any]) -> Any:
    variables, keywords = settings["variables"], settings["keywords"]
    context = PlayContext()
    context.become, context.connection_lockfd = False, lock_file()
    for attribute, value in keywords.items():
        setattr(context, attribute, value)
    for attribute, names in CONTEXT_VARIABLES.items():
        if given := [variables[name] for name in names if name in variables]:
            setattr(context, attribute, given[0])
    context.remote_addr = str(context.remote_addr)
    connection = versions.load_connection(
        keywords["connection"],
        context,
        task_uuid=str(uuid.uuid4()),
        ansible_playbook_pid=str(os.getppid()),
    )
    keywords = {**keywords, "timeout": context.timeout, "password": context.password}
    keywords = {name: value for name, value in keywords.items() if value is not None}
    del keywords["remote_addr"]
    options = {**variables, "_extras": settings["extras"]}
    connection.set_options(task_keys=keywords, var_options=options)
    connection._shell.set_options(task_keys=keywords, var_options=variables)
    return connection


@functools.cache
def lock_file() -> int:
    """For `connection_lock`, with which the plugins of all hosts take turns."""
    path = os.path.join(constants.DEFAULT_LOCAL_TMP, "connection.lock")
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def load_for_posix(settings: dict[str, Any]) -> Any:
    connection = load(settings)
    if getattr(connection._shell, "_IS_WINDOWS", False):
        shell = connection._shell.SHELL_FAMILY
        raise AnsibleError(f"its shell is `{shell}`, and refit does not manage Windows")
    return connection


def execute(_: Channel, request: dict[str, Any]) -> dict[str, Any]:
    """Gives the line to the plugin as it is, as Ansible does for `raw`."""
    try:
        if not kept:
            kept.append(load_for_posix(request["settings"]))
            atexit.register(close, kept[0])
        connection, line = kept[0], request["line"]
        connection.set_become_plugin(become := become_plugin(connection, request["become"]))
        if become:
            line = become.build_become_command(line, connection._shell)
        code, stdout, stderr = run(connection, line, sudoable=True)
    except AnsibleConnectionFailure as error:
        return {"unreachable": refit_errors.describe(error)}
    if become and become.success:
        before, mark, after = stdout.partition(become.success.encode())
        if mark and not before.strip():
            stdout = after.removeprefix(b"\r").removeprefix(b"\n")
    return {"code": code, "stdout": stdout, "stderr": stderr}


def reset(_: Channel, settings: dict[str, Any]) -> None:
    """A plugin may keep a login outside its process, as ssh's control master does."""
    connection = load(settings)
    if type(connection).reset is not ConnectionBase.reset:
        connection.reset()
    close(connection)


def become_plugin(connection: Any, options: dict[str, Any] | None) -> Any:
    context = connection._play_context
    context.become = bool(options)
    if not options:
        return None
    context.become_method = options.pop("method")
    plugin = loader.become_loader.get(context.become_method)
    plugin.set_options(direct={name: it for name, it in options.items() if it is not None})
    for name in options:
        setattr(context, name, plugin.get_option(name))
    return plugin


def run(
    connection: Any, line: str, data: bytes | None = None, sudoable: bool = False
) -> tuple[int, bytes, bytes]:
    code, stdout, stderr = connection.exec_command(line, in_data=data, sudoable=sudoable)
    return int(code or 0), as_bytes(stdout), as_bytes(stderr)


def as_bytes(printed: Any) -> bytes:
    """A plugin may give bytes, text or a file."""
    if isinstance(printed, str):
        return printed.encode(errors="surrogateescape")
    return bytes(printed) if isinstance(printed, bytes) else b"".join(printed.readlines())


def close(connection: Any) -> None:
    with contextlib.suppress(Exception):
        connection.close()
