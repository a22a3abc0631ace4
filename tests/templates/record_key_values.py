#!/usr/bin/env python3
"""Records how ansible-core splits seeded `key=value` and command lines, into key_values.jsonl.

Run it with the Python that has ansible-core 2.19. A line is the text, whether it is a command, and
the arguments, or null where the text is refused.
"""

import importlib
import json
import random
from pathlib import Path

ESCAPES = [r"\1", r"\0", r"\101", r"\n", r"\t", r"\\", r"\\1", r"\d", r"\x41", r"\xZ", r"\u00e9"]
VALUES = [*ESCAPES, "a", "é", "=", r"\=", r"\g<1>", "$1", "{{ b }}", "{{ b | c('d e') }}"]
WORDS = ["a", "b=c", r"d\=e", r"f\t", "'g  h'", '"i\n j"', "'k \\\n l'", r"\"", "{{ m }}", "'"]
OPTIONS = ["chdir=/", r"creates='a \1\t'", "stdin=", "\tremoves=x"]
BLANKS = [" ", " ", "  ", "\n", "\n ", "\n  ", " \n", "\n\n", " \\\n", " \\\n   ", " \\ ", "\t"]


def pairs(seeded: random.Random) -> str:
    def pair(key: str) -> str:
        quote = seeded.choice(["", "'", '"'])
        glue = seeded.choice(["", " "]) if quote else ""
        return f"{key}={quote}{glue.join(seeded.choices(VALUES, k=3))}{quote}"

    return pair("a") + seeded.choice([" ", "\n", "  \n  "]) + pair("b")


def command(seeded: random.Random) -> str:
    words = seeded.choices(WORDS[:-1] * 4 + OPTIONS * 2 + WORDS[-1:], k=4)
    start = seeded.choice(["", "", " ", "  ", "\n", "chdir=/\n"])
    return start + "".join(word + seeded.choice(BLANKS) for word in ["run", *words])


def main() -> None:
    splitter = importlib.import_module("ansible.parsing.splitter")
    errors = importlib.import_module("ansible.errors")
    seeded = random.Random(1)
    lines = []
    for is_command in [False] * 100 + [True] * 200:
        text = command(seeded) if is_command else pairs(seeded)
        try:
            answer = splitter.parse_kv(text, check_raw=is_command)
        except errors.AnsibleError:
            answer = None
        lines.append(json.dumps([text, is_command, answer]) + "\n")
    Path(__file__).with_name("key_values.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
