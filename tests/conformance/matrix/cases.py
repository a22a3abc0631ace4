"""The cases: each task, in each state of its destination, for real and in check mode."""

import hashlib
from dataclasses import dataclass
from typing import Any

from states import NEW, STATES

# The runner fills in what is in angle brackets.
FOLDER = "<CASE>/in"
DEST = f"{FOLDER}/dest"
OWNED = {"owner": "bin", "group": "daemon"}
NEW_SUM = "sha256:" + hashlib.sha256(NEW.encode()).hexdigest()

Arguments = dict[str, Any]


def tasks(common: Arguments, **variants: Arguments) -> dict[str, Arguments]:
    return {name: common | own for name, own in variants.items()}


REMOTE = {"remote_src": True}
TREE = {"src": "<SOURCES>/tree/", "dest": FOLDER}
LINK = {"state": "link", "src": "origin"}
HARD = {"state": "hard", "src": f"{FOLDER}/origin"}
TIMES = {"modification_time": "202201020304.05", "access_time": "202101020304.05"}

TASKS: dict[str, dict[str, Arguments]] = {
    "copy": tasks(
        {"dest": DEST, "src": "<SOURCES>/new"},
        plain={},
        content={"src": None, "content": NEW},
        mode={"mode": "0600", "backup": True},
        symbolic={"mode": "g+w,o-r"},
        preserve={"mode": "preserve"},
        owner=OWNED,
        follow={"follow": True, "mode": "0660", "backup": True},
        unforced={"force": False, "mode": "0600"},
        rejected={"validate": "grep -q absent %s", "backup": True},
        slash={"dest": f"{DEST}/", "directory_mode": "0711"} | OWNED,
        flags={"attributes": "+A"},
        remote=REMOTE,
        remote_marked=REMOTE | {"src": "<SOURCES>/marked", "backup": True},
        remote_preserve=REMOTE | {"src": "<SOURCES>/marked", "mode": "preserve", "follow": True},
        remote_unforced=REMOTE | {"force": False, "mode": "0600"},
        tree=TREE,
        tree_into={"src": "<SOURCES>/tree/private", "mode": "0640", "directory_mode": "0710"},
        tree_links=TREE | {"local_follow": False, "mode": "preserve"} | OWNED,
        tree_unforced=TREE | {"force": False, "backup": True},
        remote_symbolic=REMOTE | {"mode": "u+x,o=", "group": "daemon"},
        remote_private=REMOTE | {"src": "<SOURCES>/tree/private/key", "validate": "cat %s"},
        remote_slash=REMOTE | {"dest": f"{DEST}/a/", "directory_mode": "0711"},
        remote_from=REMOTE | {"src": DEST, "dest": "<CASE>/copied", "mode": "preserve"},
        remote_folder_mode=REMOTE | {"src": "<SOURCES>/tree/private", "directory_mode": "0710"},
        remote_folder_unforced=REMOTE | {"src": "<SOURCES>/tree/private/", "force": False},
        remote_tree=REMOTE | TREE,
        remote_tree_owner=REMOTE | TREE | OWNED | {"mode": "0750"},
        remote_tree_into=REMOTE | {"src": "<SOURCES>/tree"},
        remote_tree_as=REMOTE | {"src": "<SOURCES>/tree/", "local_follow": True},
    ),
    "template": tasks(
        {"dest": DEST, "src": "<SOURCES>/new.j2"},
        plain={},
        preserve={"mode": "preserve", "backup": True},
        follow={"follow": True, "validate": "grep -q new %s"},
        owner=OWNED | {"mode": "2750"},
    ),
    "file": tasks(
        {"path": DEST},
        bare={},
        mode={"mode": "0604"},
        file={"state": "file", "mode": "u+x,go="} | OWNED,
        unfollowed={"follow": False, "mode": "0600"} | OWNED,
        owner={"state": "file", "owner": "bin"},
        times={"state": "file"} | TIMES,
        flags={"attributes": "+A"},
        no_flags={"attributes": "-d", "group": "daemon"},
        clauses={"state": "file", "mode": "=rX,g=u,u+s"},
        recurse_times={
            "state": "directory",
            "recurse": True,
            "modification_time": "202201020304.05",
        },
        directory_slash={"state": "directory", "path": f"{DEST}/", "mode": "g+s"},
        absent={"state": "absent"},
        absent_slash={"state": "absent", "path": f"{DEST}/"},
        directory={"state": "directory"},
        directory_mode={"state": "directory", "mode": "0711"} | OWNED,
        directory_below={"state": "directory", "path": f"{DEST}/a/b", "mode": "g+w,o="},
        directory_unfollowed={"state": "directory", "follow": False, "mode": "0700"},
        recurse={"state": "directory", "recurse": True, "mode": "u=rwX,g=rX,o=X"} | OWNED,
        recurse_unfollowed={"recurse": True, "follow": False, "mode": "0770", "owner": "bin"},
        touch={"state": "touch"},
        touch_mode={"state": "touch", "mode": "0600"} | OWNED,
        touch_preserve={
            "state": "touch",
            "modification_time": "preserve",
            "access_time": "preserve",
        },
        touch_unfollowed={"state": "touch", "follow": False, "owner": "bin"} | TIMES,
        touch_no_owner={"state": "touch", "owner": "no-such-account"},
        link=LINK,
        link_forced=LINK | {"force": True, "mode": "0600"},
        link_target=LINK | {"src": "target", "force": True, "owner": "bin"},
        link_unfollowed=LINK | {"force": True, "follow": False} | OWNED,
        link_no_source={"state": "link"},
        hard=HARD,
        hard_forced=HARD | {"force": True, "mode": "0600"},
        hard_target=HARD | {"src": f"{FOLDER}/target"},
    ),
    "lineinfile": tasks(
        {"path": DEST, "line": "key = new"},
        plain={},
        regexp={"regexp": "^key", "backup": True},
        create={"create": True, "insertafter": r"^\[main"},
        create_mode={"create": True, "insertbefore": "BOF", "mode": "0600"} | OWNED,
        backrefs={"regexp": "^(key) = old", "line": r"\1 = new", "backrefs": True, "create": True},
        absent={"state": "absent", "line": "key = old", "mode": "g+w", "backup": True},
        first={"regexp": "old", "firstmatch": True},
        after_first={"regexp": "^none", "insertafter": "old", "firstmatch": True},
        next_first={"insertafter": r"^\[", "firstmatch": True},
        before_first={"insertbefore": "main|last", "firstmatch": True},
        before_last={"insertbefore": "^last", "line": "key = old"},
        after_last={"search_string": "none", "insertafter": "^last", "line": "a\nb"},
        absent_regexp={"state": "absent", "regexp": "old$", "line": None},
        rejected={"validate": "grep -q absent %s", "create": True},
        unsafe={"search_string": "key", "unsafe_writes": True, "attributes": "+A"},
    ),
    "blockinfile": tasks(
        {"path": DEST, "block": "block"},
        plain={},
        create={"create": True, "insertbefore": "^last", "backup": True},
        owner={"create": True, "mode": "0600", "validate": "grep -q block %s"} | OWNED,
        absent={"state": "absent", "create": True},
        top={"insertbefore": "BOF", "marker": ";{mark}", "block": "a\r\n\nb\n\n"},
        spaced={"insertafter": "^key", "prepend_newline": True, "append_newline": True},
    ),
    "replace": tasks(
        {"path": DEST, "regexp": "old", "replace": "new"},
        plain={},
        backup={"regexp": "old$", "backup": True, "mode": "0600"},
        after={"after": r"\[main\]", "regexp": r"^(\w+) = (.*)$", "replace": r"\2 = \1"},
        between={"after": "main", "before": "last"} | OWNED,
    ),
    "community.general.ini_file": tasks(
        {"path": DEST, "section": "main", "option": "key", "value": "new"},
        plain={},
        follow={"follow": True, "backup": True},
        owner={"create": False, "mode": "0600"} | OWNED,
        absent={"state": "absent", "value": None},
        values={"value": None, "values": ["old", "more"], "exclusive": False},
        no_section={"section": None, "no_extra_spaces": True},
        absent_section={"state": "absent", "option": None, "value": None},
    ),
    "assemble": tasks(
        {"dest": DEST, "src": "<SOURCES>/parts"},
        plain={},
        backup={"backup": True, "mode": "0600", "validate": "grep -q new %s"} | OWNED,
        local={"remote_src": False},
        local_mode={"remote_src": False, "delimiter": "--", "mode": "0660"},
    ),
    "unarchive": tasks(
        {"dest": FOLDER} | REMOTE,
        tar={"src": "<SOURCES>/one.tar", "list_files": True},
        tar_owner={"src": "<SOURCES>/tree.tar", "mode": "g+w"} | OWNED,
        tar_into={"src": "<SOURCES>/tree.tar", "dest": DEST, "remote_src": False},
        stripped={
            "src": "<SOURCES>/top.tgz",
            "extra_opts": ["--strip-components=1"],
            "mode": "0770",
        },
        newer={"src": "<SOURCES>/tree.tar", "keep_newer": True, "exclude": ["void"]},
        zip_into={"src": "<SOURCES>/tree.zip", "dest": DEST, "include": ["private/key"]},
        creates={"src": "<SOURCES>/one.tar", "creates": DEST},
        zip={"src": "<SOURCES>/one.zip", "list_files": True},
        zip_owner={"src": "<SOURCES>/tree.zip", "mode": "0750"} | OWNED,
    ),
    "get_url": tasks(
        {"dest": DEST, "url": "<SERVER>/new"},
        plain={},
        stale={"url": "<SERVER>/stale", "mode": "0600"},
        forced={"force": True, "backup": True} | OWNED,
        checksum={"checksum": NEW_SUM, "mode": "0660"},
        wrong_checksum={"checksum": "sha256:" + "0" * 64},
        file={"url": "file://<SOURCES>/new"},
    ),
    "stat": tasks({"path": DEST}, plain={}, follow={"follow": True, "checksum_algorithm": "md5"}),
    "slurp": tasks({"src": DEST}, plain={}),
    "find": tasks(
        {"paths": FOLDER, "recurse": True},
        files={"contains": "key", "get_checksum": True},
        followed={"file_type": "any", "follow": True},
    ),
    "fetch": tasks(
        {"flat": True},
        source={"src": DEST, "dest": "<CASE>/fetched"},
        onto={"src": "<SOURCES>/new", "dest": DEST},
    ),
}


@dataclass(frozen=True)
class Case:
    module: str
    variant: str
    state: str
    check: bool
    diff: bool

    @property
    def name(self) -> str:
        modes = "+".join(["check" if self.check else "run"] + ["diff"] * self.diff)
        return f"{self.module.rpartition('.')[2]}/{self.variant}/{self.state}/{modes}"

    @property
    def arguments(self) -> Arguments:
        given = TASKS[self.module][self.variant]
        return {name: value for name, value in given.items() if value is not None}


def draw(*words: str) -> int:
    """A seeded number that stays the same for a case when others are added."""
    return int.from_bytes(hashlib.sha256(" ".join(words).encode()).digest()[:4])


def every_case() -> list[Case]:
    """Each pair of task and state runs for real, and half of them in check mode too.

    Half of the cases ask for a diff. The order is shuffled, so any first part is a fair sample.
    """
    cases = []
    for module, variants in TASKS.items():
        for variant in variants:
            for state in STATES:
                coins = draw(module, variant, state)
                cases.append(Case(module, variant, state, False, bool(coins & 1)))
                if coins & 2:
                    cases.append(Case(module, variant, state, True, bool(coins & 4)))
    return sorted(cases, key=lambda case: draw(case.name))
