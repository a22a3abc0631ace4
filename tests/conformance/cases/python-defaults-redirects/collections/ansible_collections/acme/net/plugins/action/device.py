from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {**self._execute_module(task_vars=task_vars), "by_action": True}
