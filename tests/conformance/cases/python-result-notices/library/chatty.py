#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"size": {"type": "int", "default": 3}, "word": {}})
module.deprecate("old habit", version="99.0")
try:
    module.exit_json()
finally:
    print("afterthought")
