"""Every difference from Ansible that refit keeps, and why. docs/modules.md has the same list."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from differences import NOTHING, TEMPORARY, Difference, Pair
from states import OWNER

Test = Callable[[Pair, Difference], bool]


@dataclass
class Rule:
    reason: str
    # Sought in the case's name.
    cases: str
    # Matched with the whole of the place that differs, whose parts are joined with spaces.
    places: str
    # What refit must have done instead.
    holds: Test

    def explains(self, pair: Pair, difference: Difference) -> bool:
        return bool(
            re.search(self.cases, pair.case.name)
            and re.fullmatch(self.places, " ".join(difference.place))
            and self.holds(pair, difference)
        )


def refuses(pair: Pair, _: Difference) -> bool:
    """The task failed, and all is as it was."""
    return bool(pair.refit["result"]["failed"] and pair.refit["tree"] == pair.before)


def does_nothing(pair: Pair, _: Difference) -> bool:
    return bool(not pair.refit["result"]["changed"] and pair.refit["tree"] == pair.before)


def both_fail(pair: Pair, difference: Difference) -> bool:
    return bool(pair.ansible["result"]["failed"] and refuses(pair, difference))


def succeeds(pair: Pair, _: Difference) -> bool:
    return not pair.refit["result"]["failed"]


def changes(pair: Pair, difference: Difference) -> bool:
    return bool(succeeds(pair, difference) and pair.refit["result"]["changed"])


def lacks_it(_: Pair, difference: Difference) -> bool:
    return bool(difference.refit == NOTHING)


def only_refit_has_it(_: Pair, difference: Difference) -> bool:
    return bool(difference.ansible == NOTHING)


def entry_is_untouched(pair: Pair, difference: Difference) -> bool:
    name = difference.place[1]
    return bool(pair.refit["tree"].get(name) == pair.before.get(name))


def stays(pair: Pair, difference: Difference) -> bool:
    """This property of the entry is as it was."""
    _, name, key = difference.place
    return bool(difference.refit == pair.before.get(name, {}).get(key, NOTHING))


def spares_the_target(pair: Pair, difference: Difference) -> bool:
    """Whatever became of the link, what it pointed to is as it was."""
    names = [name for name in pair.before if name.startswith("in/target")]
    kept = all(pair.refit["tree"].get(name) == pair.before[name] for name in names)
    return kept and succeeds(pair, difference)


def opens_nothing(pair: Pair, difference: Difference) -> bool:
    """The group and others can do nothing that they could not, or could not with a new file."""
    old = pair.before.get("in/dest", {})
    allowed = int(old["mode"], 8) if old.get("kind") == "-" else 0o644
    return difference.refit != NOTHING and not int(difference.refit, 8) & 0o077 & ~allowed


def is_narrower(_: Pair, difference: Difference) -> bool:
    if NOTHING in (difference.refit, difference.ansible):
        return False
    return not int(difference.refit, 8) & ~int(difference.ansible, 8)


def keeps_the_owner(_: Pair, difference: Difference) -> bool:
    return bool(difference.refit.startswith(f"{OWNER}:"))


def has_a_narrower_mask(_: Pair, difference: Difference) -> bool:
    return bool(difference.refit == str(difference.ansible).replace("m::6", "m::4"))


def has_the_permissions(pair: Pair, difference: Difference) -> bool:
    """The file at the end of the path has the mode and the owner that the task names."""
    if pair.case.check or not succeeds(pair, difference):
        return succeeds(pair, difference)
    tree, asked = pair.refit["tree"], pair.case.arguments
    file = tree["in/target"] if tree["in/dest"]["kind"] == "l" else tree["in/dest"]
    has_mode = not asked.get("mode", "").isdigit() or file["mode"] == asked["mode"]
    return bool(has_mode and ("owner" not in asked or file["owner"].startswith("2:")))


def is_written(pair: Pair, difference: Difference) -> bool:
    """A regular file has taken the place of what was there."""
    dest = pair.refit["tree"]["in/dest"]
    return bool(changes(pair, difference) and dest["kind"] == "-" and dest["inode"] == "new")


def keeps_the_bytes(pair: Pair, difference: Difference) -> bool:
    """Ansible fails, on the file or on its diff."""
    is_kept = "\\xe9\0\n" in pair.refit["tree"]["in/dest"]["content"]
    return bool(pair.ansible["result"]["failed"] and succeeds(pair, difference) and is_kept)


def ends_it(_: Pair, difference: Difference) -> bool:
    return bool(difference.refit == difference.ansible.replace("last", "last\n"))


def names_a_temporary_file(_: Pair, difference: Difference) -> bool:
    return bool(difference.ansible == TEMPORARY and difference.refit != NOTHING)


ANYWHERE = ".*"
LINKS = "(link|link-to-right|link-to-folder|link-to-device|link-to-itself|dangling)"
EDITORS = "(lineinfile|blockinfile|replace|ini_file)"
ACL = r"system\.posix_acl_access"
REMOTE_FILE = "^copy/remote(_marked|_preserve|_private|_symbolic)?/"

FAILURE = "A task that fails leaves no backup, no empty file and no other change"
DEVICE = "A device is not edited, fetched or backed up, and lends no mode"
FOLDER = "A file with no name of its own, or from a tree, is refused where a folder is"
PERMISSIONS = "The permissions that a task names reach the file, also behind a link or after a 304"
TARGET = "What a link points to is left alone when the task is about the link"
DONE = "A task is done, or fails, where Ansible reports success and does nothing"
REMOTE = "A copy within the node opens no existing file further, and keeps its owner and ACL"
METADATA = "A copy within the node drops no capability or extended attribute"
TREE = "A folder's copy within the node replaces files atomically, and touches only what it copies"
CHECK = "Check mode says what the run would do, and runs no validation"
NO_FOLDER = "No folder is made for a file that is not written"
BACKUP = "A backup gains no default ACL"
NEW_FILE = "A new file gets its folder's default ACL, wherever the temporary folder is"
LOOP = "A link that leads in a circle is refused by a task that would have to follow it"
BYTES = "An edit keeps bytes that are not UTF-8, and ends a last line before it adds another"
WHOLE = "A search, or a folder's times, are finished where Ansible gives up half-way"
FLAGS = "Flags that are right already are no change"
SOURCE = "A result names the real source, not a temporary file that is gone"

SAFER = [
    Rule(FAILURE, "", "tree .*", both_fail),
    Rule(DEVICE, f"^({EDITORS}/.*|fetch/.*|file/no_flags)/link-to-device/", ANYWHERE, refuses),
    Rule(DEVICE, f"^{EDITORS}/.*/link-to-device/", ANYWHERE, does_nothing),
    Rule(DEVICE, "/link-to-device/", r"result backup_file|tree \S+BACKUP", lacks_it),
    Rule(DEVICE, "/link-to-device/", r"(result|tree \S+) mode", is_narrower),
    Rule(DEVICE, "^get_url/.*/link-to-device/", "result (checksum_dest|changed)", changes),
    Rule(DEVICE, "^get_url/stale/link-to-device/", ANYWHERE, spares_the_target),
    Rule(FOLDER, "^(assemble/local.*|copy/(content|remote_tree.*))/.*folder/", ANYWHERE, refuses),
    Rule(
        PERMISSIONS,
        f"^({EDITORS}|assemble|get_url)/.*/{LINKS}/",
        r"tree in/(dest owner|target (owner|mode))|result (changed|msg|.id|owner|group|diff 1 .*)",
        has_the_permissions,
    ),
    Rule(PERMISSIONS, "^lineinfile/unsafe/link(-to-right)?/", ANYWHERE, changes),
    Rule(
        PERMISSIONS,
        "^get_url/stale/",
        rf"result (changed|msg|mode)|tree \S+ (mode|{ACL})",
        has_the_permissions,
    ),
    Rule(TARGET, f"^file/(hard_forced|touch_unfollowed)/{LINKS}/", ANYWHERE, spares_the_target),
    Rule(TARGET, "^file/absent_slash/link-to-folder/", ANYWHERE, spares_the_target),
    Rule(TARGET, f"^file/unfollowed/{LINKS}/", r"result diff \w+ mode", lacks_it),
    Rule(TARGET, f"^copy/remote_preserve/{LINKS}/", r"tree in/target \S+", stays),
    Rule(DONE, f"^unarchive/(tar|creates)/({LINKS}|empty-folder)/", ANYWHERE, is_written),
    Rule(DONE, "^unarchive/tar/folder/|^file/touch_preserve/dangling/", ANYWHERE, refuses),
    Rule(DONE, "^file/directory_slash/", ANYWHERE, refuses),
    Rule(DONE, "^copy/unforced/link-to-folder/", "result .*|tree in/target/new", changes),
    Rule(DONE, "^(copy|template)/.*/link-to-folder/", "result diff 0 before", only_refit_has_it),
    Rule(DONE, "^copy/remote_tree", "tree in/alias", only_refit_has_it),
    Rule(REMOTE, REMOTE_FILE, "(result|tree in/dest) mode", opens_nothing),
    Rule(REMOTE, REMOTE_FILE, rf"tree in/(dest|target) (owner|{ACL})", stays),
    Rule(REMOTE, f"{REMOTE_FILE}other-owner/", "result (.id|owner|group)", changes),
    Rule(REMOTE, f"{REMOTE_FILE}{LINKS}/", f"tree in/dest {ACL}", has_a_narrower_mask),
    Rule(REMOTE, f"{REMOTE_FILE}acl/", f"tree in/dest {ACL}", only_refit_has_it),
    Rule(REMOTE, "^copy/remote_symbolic/other-owner/", "tree in/dest owner", keeps_the_owner),
    Rule(METADATA, "^copy/remote", r"tree \S+ (security.capability|user.note)", only_refit_has_it),
    Rule(TREE, "^copy/remote_tree(_owner)?/", "tree in/dest inode", is_written),
    Rule(TREE, f"^copy/remote_tree(_owner)?/({LINKS}|hard)/", r"tree in/dest \w+", is_written),
    Rule(TREE, "^copy/remote_tree(_owner)?/", r"tree in/(origin|target\S*) \w+", stays),
    Rule(TREE, "^copy/remote_tree(_owner)?/hard/", "tree in/target links", is_written),
    Rule(TREE, "^copy/remote_tree_as/", r"tree \S+/alias mode", is_narrower),
    Rule(CHECK, "^(ini_file|get_url)/.*/(right|empty)/check", "result changed", changes),
    Rule(CHECK, "^copy/remote_slash/.*/check", ANYWHERE, refuses),
    Rule(CHECK, "^file/unfollowed/link-to-itself/check", "result changed", changes),
    Rule(CHECK, "^assemble/backup/.*/check", "result (backup_file|validation)", lacks_it),
    Rule(NO_FOLDER, f"^{EDITORS}/.*/no-parent/", "tree in", entry_is_untouched),
    Rule(BACKUP, "/file-in-default-acl/", rf"tree \S+BACKUP {ACL}", lacks_it),
    # Ansible's new file gets it only if its temporary folder is on another file system.
    Rule(NEW_FILE, "/absent-in-default-acl/", rf"tree \S+ {ACL}", only_refit_has_it),
    Rule(
        NEW_FILE,
        "^copy/tree.*/file-in-default-acl/",
        f"tree in/(alias|private/key) {ACL}",
        only_refit_has_it,
    ),
    Rule(LOOP, "/link-to-itself/", ANYWHERE, refuses),
    Rule(BYTES, f"^{EDITORS}/.*/binary/", ANYWHERE, keeps_the_bytes),
    Rule(
        BYTES, "^lineinfile/after_last/crlf/", r"tree in/dest content|result diff 0 after", ends_it
    ),
    Rule(WHOLE, "^find/files/binary/", "result skipped_paths .*", succeeds),
    Rule(WHOLE, "^file/recurse_times/no-parent/", ANYWHERE, changes),
    Rule(FLAGS, "^file/no_flags/", r"result diff \w+ attributes", lacks_it),
    Rule(SOURCE, "", "result (src|diff (0 )?after_header)", names_a_temporary_file),
]


def unexplained(pair: Pair) -> tuple[list[Difference], set[str]]:
    """The differences that no rule explains, and the reasons for the others."""
    left, reasons = [], set()
    for difference in pair.differences():
        if rule := next((it for it in SAFER if it.explains(pair, difference)), None):
            reasons.add(rule.reason)
        else:
            left.append(difference)
    return left, reasons
