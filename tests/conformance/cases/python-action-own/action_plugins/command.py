from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        line = self._task.args["_raw_params"] + " and more"
        return self._execute_module("command", {"_raw_params": line}, task_vars=task_vars)
