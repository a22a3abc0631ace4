#!/usr/bin/env python3
"""Records ansible-core's answer to every template in the given probe files.

Run it with the Python that has ansible-core 2.19, netaddr, jmespath, passlib and the collections
ansible.utils, ansible.netcommon and community.general. Then run it with 2.18 and `--errors`, because
refit accepts what either version accepts. `probes/older.txt` is recorded with 2.18 alone.

A line is `TEMPLATE ==> ANSWER`, where `⏎` stands for a newline and the answer is JSON or `error`.
To add a probe, add a line with only the template.
"""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

ARROW = " ==> "
PROJECT = Path(__file__).resolve().parent / "project"


def ansible(module: str) -> Any:
    return importlib.import_module(f"ansible.{module}")


def answer(template: str, loader: Any) -> str:
    templating = ansible("template")
    path = str(PROJECT / "variables.yml")
    if hasattr(templating, "trust_as_template"):
        template = templating.trust_as_template(template)
        variables = loader.load_from_file(path, trusted_as_template=True)
    else:
        variables = loader.load_from_file(path)
    variables |= {"ansible_search_path": [str(PROJECT)], "playbook_dir": str(PROJECT)}
    variables["vars"] = dict(variables)
    try:
        value = templating.Templar(loader, variables).template(template)
        text = json.dumps(value, ensure_ascii=False, default=lambda date: date.isoformat())
    except Exception as error:  # noqa: BLE001 (any refusal is the answer)
        print(f"{template}: {error}"[:300], file=sys.stderr)
        return "error"
    return text.replace(str(PROJECT), "<PROJECT>")


def main() -> None:
    ansible("plugins.loader").init_plugin_loader()
    loader = ansible("parsing.dataloader").DataLoader()
    loader.set_basedir(str(PROJECT))
    only_errors = "--errors" in sys.argv
    for path in (Path(name) for name in sys.argv[1:] if name != "--errors"):
        lines = []
        for line in filter(None, path.read_text().split("\n")):
            template, _, known = line.partition(ARROW)
            if known == "error" or not only_errors:
                known = answer(template.replace("⏎", "\n"), loader)
            lines.append(f"{template}{ARROW}{known}\n")
        path.write_text("".join(lines))


if __name__ == "__main__":
    main()
