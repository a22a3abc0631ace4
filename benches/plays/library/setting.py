#!/usr/bin/python
"""Keeps one value in one file. No tool can have a native version of it."""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"path": {"type": "path"}, "value": {"type": "str"}})
path, value = Path(module.params["path"]), module.params["value"]
changed = not path.exists() or path.read_text() != value
if changed:
    path.write_text(value)
module.exit_json(changed=changed)
