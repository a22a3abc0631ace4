"""Says what went wrong in a plugin, and where."""

import os
import re
import traceback
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.utils.display import Display
from jinja2.exceptions import UndefinedError

TEMPLATING = re.compile(r"/ansible/(template|_internal/_templating)/")
PLUGIN = re.compile(r"[/_]plugins/")


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error, and what it wraps for as long as Ansible's templating did the wrapping."""
    for _ in range(20):
        yield error
        frames = traceback.extract_tb(error.__traceback__)
        cause = error.__cause__ or error.__context__
        if not (cause and frames and TEMPLATING.search(frames[-1].filename)):
            return
        error = cause


def describe(error: BaseException) -> str:
    *_, error = causes(error)
    if isinstance(error, (AnsibleError, UndefinedError)):
        return str(error).strip()
    frames = traceback.extract_tb(error.__traceback__)
    frames_of_plugins = [frame for frame in frames if PLUGIN.search(frame.filename)]
    if not frames_of_plugins:
        return str(error) or type(error).__name__
    last = frames_of_plugins[-1]
    path = last.filename.removeprefix(os.getcwd() + "/")
    return f"{type(error).__name__}: {error} ({path}:{last.lineno})"


def report(error: BaseException) -> dict[str, Any]:
    reply: dict[str, Any] = {"error": describe(error)}
    *_, cause = causes(error)
    if isinstance(cause, (AnsibleUndefinedVariable, UndefinedError)):
        reply["undefined"] = True
    else:
        Display().vvv("".join(traceback.format_exception(cause)))
    return reply
