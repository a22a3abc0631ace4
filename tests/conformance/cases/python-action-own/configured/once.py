from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    BYPASS_HOST_LOOP = True

    def run(self, tmp=None, task_vars=None):
        with open(self._task.args["path"], "a") as file:
            file.write("once\n")
        return {"changed": True}
