"""Where refit's answer to a case is not Ansible's."""

from dataclasses import dataclass
from typing import Any

from cases import Case
from stage import Answer
from tree import RECENT

NOTHING = "<nothing>"
TEMPORARY = "<TEMPORARY>"
# Ansible's own account of the call, and notices, whose words are its own.
NOT_COMPARED = {"invocation", "exception", "warnings", "deprecations"}
# Only their presence is compared: no two runs agree on the value.
VOLATILE = {"elapsed", "inode", "dev", "atime", "ctime", "version", "cmd", "out", "err"}


def steady(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: "*" if key in VOLATILE else steady(item) for key, item in value.items()}
    if isinstance(value, list):
        return [steady(item) for item in value]
    if isinstance(value, str) and value.startswith("<ROOT>/"):
        return TEMPORARY
    if isinstance(value, float) and value > RECENT:
        return "now"
    return value


def essence(answer: Answer) -> Answer:
    """What is compared, and so what is worth recording. A failure's words are each program's own."""
    result = {key: item for key, item in answer["result"].items() if key not in NOT_COMPARED}
    if result.setdefault("failed", False):
        result = {"failed": True, "changed": result["changed"]}
    # Ansible lists files in the order of the file system.
    if "matched" in result:
        result["files"] = sorted(result["files"], key=lambda file: file["path"])
    match result:
        case {"diff": {"before": {"path_content": dict(content)}}}:
            for paths in content.values():
                paths.sort()
    return {"result": steady(result), "tree": answer["tree"]}


@dataclass
class Pair:
    """The two answers to a case. Each tree is whole."""

    case: Case
    before: dict[str, Any]
    ansible: Answer
    refit: Answer

    @classmethod
    def of(cls, case: Case, recorded: Answer, observed: Answer) -> "Pair":
        def whole(answer: Answer) -> Answer:
            entries = observed["before"] | answer["tree"]
            return essence(answer) | {"tree": {name: it for name, it in entries.items() if it}}

        return cls(case, observed["before"], whole(recorded), whole(observed))

    def differences(self) -> list["Difference"]:
        return compare((), self.ansible, self.refit)


@dataclass
class Difference:
    """`place` is such as `("tree", "in/dest", "mode")` or `("result", "changed")`."""

    place: tuple[str, ...]
    ansible: Any
    refit: Any

    def __str__(self) -> str:
        return f"{'.'.join(self.place)}: Ansible {self.ansible!r}, refit {self.refit!r}"


def compare(place: tuple[str, ...], ansible: Any, refit: Any) -> list[Difference]:
    if isinstance(ansible, list) and isinstance(refit, list) and len(ansible) == len(refit):
        ansible, refit = ({str(n): it for n, it in enumerate(side)} for side in (ansible, refit))
    if isinstance(ansible, dict) and isinstance(refit, dict):
        return [
            difference
            for key in sorted(ansible.keys() | refit.keys())
            for difference in compare(
                (*place, key), ansible.get(key, NOTHING), refit.get(key, NOTHING)
            )
        ]
    is_same = ansible == refit and isinstance(ansible, bool) == isinstance(refit, bool)
    return [] if is_same else [Difference(place, ansible, refit)]
