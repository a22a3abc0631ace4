from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"neighbour": task_vars["hostvars"]["h2"]["inventory_hostname"]}
