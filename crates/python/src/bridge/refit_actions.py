"""Runs an action plugin, and has refit do what the plugin would have Ansible do on the node."""

import dataclasses
import functools
import shlex
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ansible import errors
from ansible.plugins import loader as loaders
from ansible.plugins.action import ActionBase
from refit_channel import Channel
from refit_connection import Connection, text
from refit_task import make_play_context, make_task
from refit_variables import Variables, templar_for

PYTHON = "ansible_python_interpreter"

# Ansible tells the variables of these two actions from facts by the action's name.
LAYERS = {
    f"{prefix}{name}": name
    for name in ("set_fact", "include_vars")
    for prefix in ("", "ansible.builtin.", "ansible.legacy.")
}


@dataclasses.dataclass
class Run:
    connection: Connection
    # What `ansible_facts` in the result are: facts, or the variables of one of the LAYERS.
    layer: str | None
    # Keys for the result, which stand for what the plugin asked Ansible to do.
    effects: dict[str, Any] = dataclasses.field(default_factory=dict)


# A module that a plugin runs may hand its work to another plugin.
runs: list[Run] = []


def run(channel: Channel, request: dict[str, Any]) -> dict[str, Any]:
    variables = Variables(channel)
    files, templar = templar_for(channel, variables)
    task, context = make_task(request, variables, files), make_play_context(request)
    connection = Connection(channel, context, request["connection"])
    if request["become"]:
        connection.escalate(**request["become"])
    this = Run(connection, LAYERS.get(task.action))
    runs.append(this)
    try:
        action = load(task, connection, context, files, templar)
        try:
            result = action.run(task_vars=variables)
        finally:
            action.cleanup()
    except errors.AnsibleConnectionFailure as error:
        return {"result": {"unreachable": True, "msg": str(error)}}
    except errors.AnsibleAction as error:
        return ended_by(error)
    finally:
        runs.pop()
    if not isinstance(result, Mapping):
        raise errors.AnsibleError(f"the action plugin {task.action} returned no dict")
    return {"result": {**result, **this.effects}, "layer": this.layer}


def load(task: Any, connection: Connection, context: Any, files: Any, templar: Any) -> Any:
    collections = task.collections or None
    module = loaders.module_loader.find_plugin_with_context(
        task.action, collection_list=collections
    )
    name = (module.resolved and module.action_plugin) or task.action
    action = loaders.action_loader.get(
        name,
        task=task,
        connection=connection,
        play_context=context,
        loader=files,
        templar=templar,
        shared_loader_obj=loaders,
        collection_list=collections,
    )
    if action is None:
        raise errors.AnsibleError(f"the action plugin {name} was not found")
    return action


def ended_by(error: Any) -> dict[str, Any]:
    result = {"msg": str(error), **error.result}
    if isinstance(error, errors.AnsibleActionSkip):
        result["skipped"] = True
    return {"result": result, "raised": isinstance(error, errors.AnsibleActionFail)}


def replaces_method(function: Callable[..., Any]) -> None:
    """Ansible's own method still serves a connection that the plugin opened for itself."""
    original = getattr(ActionBase, function.__name__)

    @functools.wraps(original)
    def method(action: Any, *args: Any, **kwargs: Any) -> Any:
        is_ours = isinstance(action._connection, Connection)
        runs_module = function.__name__ == "_execute_module"
        chosen = function if is_ours or (runs_module and is_on_jump_host(action)) else original
        return chosen(action, *args, **kwargs)

    setattr(ActionBase, function.__name__, method)


def is_on_jump_host(action: Any) -> bool:
    """Whether the plugin has swapped its connection for a local one, as `synchronize` does."""
    connection = action._connection
    is_own = not isinstance(connection, Connection)
    return is_own and connection.transport == "local" and not connection.become


@replaces_method
def _execute_module(
    action: Any,
    module_name: str | None = None,
    module_args: Mapping[str, Any] | None = None,
    tmp: Any = None,
    task_vars: Mapping[str, Any] | None = None,
    persist_files: bool = False,
    delete_remote_tmp: Any = None,
    wrap_async: Any = False,
    ignore_unknown_opts: bool = False,
) -> dict[str, Any]:
    task, name = action._task, module_name or action._task.action
    if task.check_mode and not action._supports_check_mode:
        raise errors.AnsibleError(f"{task.action} cannot run in check mode")
    given = task.args if module_args is None else module_args
    # refit sets the `_ansible_` arguments itself, and keeps jobs in a place of its own.
    arguments = {
        key: value
        for key, value in given.items()
        if not key.startswith("_ansible_") and key != "_async_dir"
    }
    if wrap_async:
        make_async_dir(action)
    found = loaders.module_loader.find_plugin_with_context(
        name, collection_list=task.collections or None
    )
    environment: dict[str, Any] = {}
    action._compute_environment_string(environment)
    result: dict[str, Any] = runs[-1].connection.on_node(
        "module",
        name=found.resolved_fqcn if found.resolved else name,
        path=found.plugin_resolved_path if found.resolved else None,
        is_own=found.resolved and not found.plugin_resolved_collection,
        arguments=arguments,
        environment=environment,
        variables=interpreter(action, task_vars or {}),
        check=task.check_mode,
        diff=task.diff,
        as_job=bool(wrap_async),
        ignore_unknown=ignore_unknown_opts,
        on_jump_host=is_on_jump_host(action),
    )
    return {"invocation": {"module_args": arguments}, **result}


def interpreter(action: Any, variables: Mapping[str, Any]) -> dict[str, Any]:
    """A plugin chooses a module's Python by changing the variables that it passes."""
    if is_on_jump_host(action):
        return {PYTHON: variables.get(PYTHON) or sys.executable}
    if action._task.delegate_to or PYTHON not in variables:
        return {}
    return {PYTHON: variables[PYTHON]}


def make_async_dir(action: Any) -> None:
    """A plugin may count on this folder, as a place that it shares with its job."""
    folder = action.get_shell_option("async_dir", default="~/.ansible_async")
    action._low_level_execute_command(f"mkdir -p {shlex.quote(action._remote_expand_user(folder))}")


@replaces_method
def _make_tmp_path(action: Any, remote_user: Any = None) -> str:
    path: str = action._connection.on_node("make_folder")
    action._connection._shell.tmpdir = path
    action._connection.folders.append(path.rstrip("/"))
    return path


@replaces_method
def _remove_tmp_path(action: Any, tmp_path: str | None, force: bool = False) -> None:
    """refit removes its folders when the task ends, however it ends."""
    shell = action._connection._shell
    if tmp_path in (None, shell.tmpdir):
        shell.tmpdir = None
    elif force:
        action._low_level_execute_command(shell.remove(tmp_path, recurse=True), sudoable=False)


fixup_perms2 = ActionBase._fixup_perms2


@replaces_method
def _fixup_perms2(
    action: Any, remote_paths: Any, remote_user: Any = None, execute: bool = True
) -> Any:
    """Files in a temporary folder belong to the task's account already."""
    paths = [text(it) for it in remote_paths]
    own = [it for it in paths if it.startswith(tuple(action._connection.folders))]
    if execute and own:
        action._connection.on_node("make_executable", paths=own)
    if others := [it for it in paths if it not in own]:
        fixup_perms2(action, others, remote_user, execute)
    return remote_paths


@replaces_method
def _remote_expand_user(action: Any, path: str, sudoable: bool = True, pathsep: Any = None) -> Any:
    if not path.startswith("~"):
        return path
    user = action._get_remote_user()
    if not sudoable and user and path.partition("/")[0] == "~":
        path = f"~{user}{path[1:]}"
    return action._connection.on_node("expand_home", path=path)


find_needle = ActionBase._find_needle


@replaces_method
def _find_needle(action: Any, dirname: str, needle: str) -> Any:
    path = find_needle(action, dirname, needle)
    # A resumed run then notices if the file has been edited.
    action._connection.channel.ask("read", path=text(path))
    return path


# Newer versions have methods for what a result's keys used to ask for.
if hasattr(ActionBase, "register_host_variables"):

    @replaces_method
    def register_host_variables(action: Any, variables: Any, layer: Any = None) -> None:
        layers = {"CACHEABLE_FACT": None, "INCLUDE_VARS": "include_vars"}
        this, name = runs[-1], layers.get(getattr(layer, "name", ""), "set_fact")
        if not variables:
            return
        if name == "set_fact" and this.layer is None and "ansible_facts" in this.effects:
            this.effects["_ansible_facts_cacheable"] = True
        this.layer = name
        this.effects.setdefault("ansible_facts", {}).update(variables)

    @replaces_method
    def add_host(
        action: Any, host_name: str, host_vars: Any = None, parent_group_names: Any = None
    ) -> bool:
        host = {"host_name": host_name, "groups": parent_group_names or []}
        runs[-1].effects["add_host"] = {**host, "host_vars": host_vars or {}}
        return True

    @replaces_method
    def add_group(action: Any, group_name: str, parent_group_names: Any = None) -> bool:
        runs[-1].effects.update(add_group=group_name, parent_groups=parent_group_names or ["all"])
        return True
