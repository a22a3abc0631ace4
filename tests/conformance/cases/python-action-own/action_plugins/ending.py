from ansible.errors import AnsibleActionFail, AnsibleActionSkip, AnsibleConnectionFailure
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        how = self._task.args["how"]
        if how == "raise":
            raise AnsibleActionFail("it broke", result={"extra": 1})
        if how == "skip":
            raise AnsibleActionSkip("not today")
        if how == "lose":
            raise AnsibleConnectionFailure("no route")
        return {
            "fail": {"failed": True, "msg": "it failed"},
            "rc": {"rc": 3},
            "facts": {"ansible_facts": {"learned": "{" "{ 6 * 7 }}"}},
        }[how]
