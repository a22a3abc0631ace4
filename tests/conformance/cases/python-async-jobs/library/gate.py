import os
import time

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"path": {}, "fails": {"type": "bool"}})
while not os.path.exists(module.params["path"]):
    time.sleep(0.05)
if module.params["fails"]:
    module.fail_json(msg="as asked", detail=[1, 2])
module.exit_json(changed=True, detail={"mark": os.environ["MARK"]})
