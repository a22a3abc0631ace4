from ansible.plugins.action.template import ActionModule as Template


class ActionModule(Template):
    def run(self, tmp=None, task_vars=None):
        task_vars["added"] = "by the plugin"
        return super().run(tmp, task_vars)
