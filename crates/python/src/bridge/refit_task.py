"""Ansible's own objects for a task that refit describes."""

from typing import Any

from ansible.playbook import task as ansible_task
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.play_context import PlayContext
from ansible.playbook.role import Role

# The attributes of a PlayContext that repeat an option of the connection.
CONNECTION_OPTIONS = {
    "connection": "transport",
    "remote_addr": "host",
    "port": "port",
    "remote_user": "remote_user",
    "password": "password",
    "private_key_file": "private_key_file",
    "timeout": "timeout",
}


class Task(ansible_task.Task):  # type: ignore[misc]
    """Ansible did not load it from a file, so it is told where it stands."""

    position = ""
    search_path: tuple[str, ...] = ()

    def get_path(self) -> str:
        return self.position

    def get_search_path(self) -> list[str]:
        return list(self.search_path)

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        other = super().copy(*args, **kwargs)
        other.position, other.search_path = self.position, self.search_path
        return other


def make_task(request: dict[str, Any], variables: Any, loader: Any) -> Task:
    play, role = Play(), None
    if request["role"]:
        role = Role(play=play)
        for part, value in request["role"].items():
            setattr(role, f"_role_{part}", value)
    task = Task(block=Block(play=play, role=role), role=role)
    task._loader = loader
    task.position = request["position"] or ""
    task.search_path = tuple(variables.get("ansible_search_path", ()))
    keywords = {**request["keywords"], **become_keywords(request)}
    if keywords["collections"]:
        keywords["collections"] = [*keywords["collections"], "ansible.legacy"]
    keywords["connection"] = request["connection"]["transport"]
    for name, value in keywords.items():
        setattr(task, name, value)
    # 2.18's `assert` looks here.
    task.untemplated_args = task.args
    return task


def make_play_context(request: dict[str, Any]) -> Any:
    context, options = PlayContext(), request["connection"]
    values = {name: options[key] for name, key in CONNECTION_OPTIONS.items() if key in options}
    values |= {name: request["keywords"][name] for name in ("check_mode", "diff", "no_log")}
    values |= become_keywords(request)
    values["become_pass"] = (request["become"] or {}).get("become_pass")
    values["executable"] = request["executable"]
    for name, value in values.items():
        setattr(context, name, value)
    return context


def become_keywords(request: dict[str, Any]) -> dict[str, Any]:
    if not (become := request["become"]):
        return {"become": False}
    given = {name: become[name] for name in ("become_user", "become_exe", "become_flags")}
    return {"become": True, "become_method": become["method"], **given}
