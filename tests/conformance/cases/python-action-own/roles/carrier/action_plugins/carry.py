from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    TRANSFERS_FILES = True

    def run(self, tmp=None, task_vars=None):
        super().run(tmp, task_vars)
        folder = self._connection._shell.tmpdir
        self._transfer_file(self._find_needle("files", "small"), f"{folder}/small")
        ran = self._low_level_execute_command(
            f"cd {folder}; cat small - | tr a-z A-Z >large; echo said; echo oh >&2; exit 4",
            in_data=b"input\n",
        )
        self._connection.fetch_file(f"{folder}/large", self._task.args["dest"])
        return {"ran": ran, "folder": folder, "role": self._task._role.get_name()}
