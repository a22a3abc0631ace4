from ansible.plugins.action import ActionBase
from ansible.utils.display import Display


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        Display().warning("shown")
        Display().warning("shown")
        return {"warnings": ["returned"]}
