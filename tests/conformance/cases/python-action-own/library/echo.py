#!/usr/bin/python
import os

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"text": {}}, supports_check_mode=True)
module.exit_json(text=module.params["text"], colour=os.environ["COLOUR"], check=module.check_mode)
