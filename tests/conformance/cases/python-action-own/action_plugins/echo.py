from ansible.plugins.action.normal import ActionModule as Normal


class ActionModule(Normal):
    def run(self, tmp=None, task_vars=None):
        self._task.args["text"] += " and the action"
        return super().run(tmp, task_vars)
