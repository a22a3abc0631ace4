"""A callback plugin that writes a line to `told.txt` for each call."""

from typing import Any

from ansible.plugins.callback import CallbackBase

KEYS = ("changed", "item", "rc", "stdout", "attempts", "retries", "ansible_stats")


def task_of(task: Any) -> str:
    line = task.get_path().rpartition("/")[2]
    return f"{type(task).__name__} {task.get_name()!r} {task.action} {line} {sorted(task.tags)}"


def result_of(result: Any) -> str:
    values = result._result
    if "censored" in values:
        return f"{result._host.get_name()} censored"
    shown = {key: values[key] for key in KEYS if values.get(key)}
    return f"{result._host.get_name()} {result._task.delegate_to} {shown}"


DESCRIBE = {
    "playbook_on_start": lambda book: f"{book._file_name} {len(book.get_plays())}",
    "playbook_on_play_start": lambda play: f"{play.get_name()} {play.hosts} {play.check_mode}",
    "playbook_on_no_hosts_matched": str,
    "playbook_on_no_hosts_remaining": str,
    "playbook_on_task_start": lambda task, is_conditional: task_of(task),
    "playbook_on_handler_task_start": task_of,
    "playbook_on_notify": lambda handler, host: f"{handler.get_name()} {host.name}",
    "playbook_on_include": lambda it: f"{it._filename.rpartition('/')[2]} {it._hosts}",
    "playbook_on_stats": lambda it: f"{it.summarize('node')} {it.custom}",
    "runner_on_start": lambda host, task: f"{host.name} {task.get_name()}",
    "runner_on_failed": lambda it, ignore_errors: f"{result_of(it)} {bool(ignore_errors)}",
    "on_file_diff": lambda it: repr(it._result["diff"][0]["after"]),
    "runner_on_ok": result_of,
    "runner_on_skipped": result_of,
    "runner_item_on_ok": result_of,
    "runner_item_on_failed": result_of,
    "runner_item_on_skipped": result_of,
    "runner_retry": result_of,
}


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "trace"


def method(name: str, describe: Any) -> Any:
    def write(_: CallbackModule, *positional: Any, **named: Any) -> None:
        with open("told.txt", "a") as file:
            print(f"{name} {describe(*positional, **named)}".strip(), file=file)

    return write


for name, describe in DESCRIBE.items():
    setattr(CallbackModule, f"v2_{name}", method(name, describe))
