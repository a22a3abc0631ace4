"""Makes Ansible's own objects from refit's descriptions, for callback plugins to look at."""

import copy
import functools
import os
from typing import Any

from ansible import context
from ansible.executor import task_result
from ansible.executor.stats import AggregateStats
from ansible.inventory.host import Host
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.playbook import Playbook
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.handler_task_include import HandlerTaskInclude
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.role_include import IncludeRole
from ansible.playbook.task import Task
from ansible.playbook.task_include import TaskInclude
from ansible.vars.manager import VariableManager
from refit_versions import VERSION

Message = dict[str, Any]

# refit's counters, and Ansible's names for them.
COUNTERS = {
    "ok": "ok",
    "changed": "changed",
    "unreachable": "dark",
    "failed": "failures",
    "skipped": "skipped",
    "rescued": "rescued",
    "ignored": "ignored",
}


class Result(task_result.TaskResult):  # type: ignore[misc]
    """Each version builds its results in another way, so this has the members of them all."""

    # Plain attributes, in place of the properties of 2.19 and later.
    host = _host = task = _task = result = _result = task_fields = _task_fields = None  # type: Any
    exception = None
    warnings = deprecations = ()

    def __init__(self, host: Host, task: Task, values: Message, status: str) -> None:
        self.host = self._host = host
        self.task = self._task = task
        self.result = self._result = self._return_data = values
        self.task_fields = self._task_fields = {"name": task.name, "args": task.args}
        self.status = status

    @property
    def task_name(self) -> str:
        return str(self.task.name or self.task.get_name())

    def is_changed(self) -> bool:
        return bool(self.result.get("changed"))

    def is_skipped(self) -> bool:
        return self.status == "skipped"

    def is_failed(self) -> bool:
        return self.status in ("failed", "timed_out")

    def is_unreachable(self) -> bool:
        return self.status == "unreachable"

    def clean_copy(self) -> "Result":
        return Result(self.host, self.task, copy.deepcopy(self.result), self.status)


class KnownVariables(VariableManager):  # type: ignore[misc]
    """Has only what refit has sent, masked. Ansible's own would read vaults and fact caches."""

    def __init__(self, loader: DataLoader, inventory: InventoryManager, extra: Message) -> None:
        self._loader, self._inventory, self._extra_vars = loader, inventory, extra
        self.batch: list[str] = []

    def get_vars(
        self,
        play: Play | None = None,
        host: Host | None = None,
        task: Task | None = None,
        **_: Any,
    ) -> Message:
        variables = {"groups": self._inventory.get_groups_dict()}
        if play:
            chosen = [it.name for it in self._inventory.get_hosts(play.hosts)]
            # The batch may have hosts that a task has added.
            everyone = list(dict.fromkeys(chosen + self.batch))
            variables["ansible_play_hosts_all"] = variables["ansible_play_hosts"] = everyone
            variables["ansible_play_batch"] = self.batch
        if host:
            variables |= host.get_vars()
        for owner in filter(None, (play, task)):
            variables |= owner.vars
        variables |= self._extra_vars
        variables["hostvars"] = {host.name: dict(variables)} if host else {}
        return {**variables, "vars": variables}


class Objects:
    """The run, as far as refit has described it."""

    def __init__(self, run: Message) -> None:
        self.playbooks = ["__adhoc_playbook__"] if run["is_ad_hoc"] else run["playbooks"]
        self.is_ad_hoc = run["is_ad_hoc"]
        self.loader = DataLoader()
        self.inventory = InventoryManager(self.loader, run["flags"]["inventory"], parse=False)
        for group, hosts in run["groups"].items():
            self.inventory.add_group(group)
            for host in hosts:
                self.inventory.add_host(host, group)
        self.inventory.reconcile_inventory()
        for name, variables in zip(run["groups"], run["values"]["of_groups"], strict=True):
            if group := self.inventory.groups.get(name):
                group.vars.update(variables)
        for name, variables in zip(run["hosts"], run["values"]["of_hosts"], strict=True):
            self.inventory.hosts[name].vars.update(variables)
        self.inventory.subset(context.CLIARGS.get("subset"))
        self.variables = KnownVariables(self.loader, self.inventory, run["values"]["extra_vars"])
        self.strangers: dict[str, Host] = {}
        self.uuids: dict[tuple[str, int], str] = {}
        self.sections: dict[int, list[list[Block]]] = {}
        self.current_play = Play()
        self.tasks: dict[int, Task] = {}

    def host(self, name: str) -> Host:
        if known := self.inventory.hosts.get(name) or self.strangers.get(name):
            return known
        return self.strangers.setdefault(name, Host(name))

    def playbook(self, message: Message) -> Playbook:
        playbook = Playbook(self.loader)
        playbook._file_name = self.playbooks[message["index"]]
        playbook._basedir = os.path.dirname(os.path.abspath(playbook._file_name))
        playbook._entries = [self.play(play) for play in message["plays"]]
        self.loader.set_basedir(playbook._basedir)
        return playbook

    def play(self, message: Message) -> Play:
        play = Play()
        self.fill(play, "play", message)
        play.name = "Ansible Ad-Hoc" if self.is_ad_hoc else message["name"]
        patterns = message["hosts"]
        play.hosts = [str(it) for it in (patterns if isinstance(patterns, list) else [patterns])]
        play.strategy = message["strategy"]
        if "sections" in message:
            self.sections[message["id"]] = [blocks(play, it) for it in message["sections"]]
        play.pre_tasks, play.tasks, play.post_tasks = self.sections[message["id"]]
        return play

    def start_play(self, message: Message) -> Play:
        self.variables.batch = message["batch"]
        self.tasks.clear()
        self.current_play = self.play(message)
        return self.current_play

    def start_task(self, message: Message) -> Task:
        role = self.role(message["role"]) if message["role"] else None
        kinds = {
            "task": Handler if message["is_handler"] else Task,
            "include_tasks": HandlerTaskInclude if message["is_handler"] else TaskInclude,
            "include_role": IncludeRole,
        }
        task = kinds[message["kind"]](block=Block(play=self.current_play, role=role), role=role)
        self.fill(task, "task", message)
        task.action = message["action"]
        # A property from 2.19 on.
        vars(task).update(resolved_action=message["module"], _resolved_action=message["module"])
        task._ds = {task.action: task.args}
        if message["is_named"]:
            task.name = message["name"].removeprefix(f"{role.get_name()} : " if role else "")
        if isinstance(task, IncludeRole):
            task._role_name = task.args.get("name")
        self.tasks[message["number"]] = task
        return task

    def role(self, message: Message) -> Role:
        role = Role(play=self.current_play)
        role._role_name, role._role_path = message["name"], message["path"]
        role._role_collection = message["collection"]
        return role

    def fill(self, target: Play | Task, kind: str, message: Message) -> None:
        target._loader, target._variable_manager = self.loader, self.variables
        target._uuid = self.uuids.setdefault((kind, message["id"]), target._uuid)
        path = "" if self.is_ad_hoc else os.path.abspath(message["path"])
        target.get_path = functools.partial(str, path)
        for keyword, value in message["values"].items():
            if keyword in target.fattributes and value is not None:
                is_list = target.fattributes[keyword].isa == "list" and keyword != "loop"
                listed = [value] if is_list and not isinstance(value, list) else value
                setattr(target, keyword, listed)

    def result(self, message: Message) -> Result:
        # A delegate and `no_log` may differ from host to host.
        task, values = copy.copy(self.tasks[message["number"]]), message["result"]
        task.delegate_to, task.no_log = message["delegate"], values["_ansible_no_log"]
        # This is 2.19's word for none. The callbacks of 2.18 would report an exception.
        if VERSION < (2, 19) and values.get("exception") == "(traceback unavailable)":
            del values["exception"]
        if message["delegate"]:
            values["_ansible_delegated_vars"] = {"ansible_host": message["delegate"]}
        if message["status"] == "unreachable":
            task.ignore_unreachable = message["ignored"]
        return Result(self.host(message["host"]), task, values, message["status"])

    def included_file(self, message: Message) -> IncludedFile:
        label = message["label"]
        variables = {} if label is None else {"item": label, "_ansible_item_label": label}
        task = self.tasks[message["number"]]
        included = IncludedFile(message["what"], {}, variables, task, isinstance(task, IncludeRole))
        included._hosts = [self.host(name) for name in message["hosts"]]
        return included


def blocks(play: Play, tasks: list[Message]) -> list[Block]:
    block = Block(play=play)
    block.block = [Task(block=block) for _ in tasks]
    for task, written in zip(block.block, tasks, strict=True):
        task.name, task.action = written["name"], written["action"]
    return [block] if tasks else []


def stats(message: Message) -> AggregateStats:
    totals = AggregateStats()
    for host, tally in message["hosts"].items():
        totals.processed[host] = 1
        for counter, name in COUNTERS.items():
            if tally[counter]:
                getattr(totals, name)[host] = tally[counter]
    totals.custom = message["custom"]
    return totals
