from copy import deepcopy

from ansible import template
from ansible.plugins.lookup import LookupBase

trust = getattr(template, "trust_as_template", str)


class LookupModule(LookupBase):
    def run(self, terms, variables=None, copy="deep", **more):
        path = self.find_file_in_search_path(variables, "templates", terms[0])
        text = self._loader._get_file_contents(path)[0].decode()
        variables = deepcopy(variables) if copy == "deep" else dict(variables)
        variables.update(more)
        templar = self._templar.copy_with_new_env(available_variables=variables)
        return [templar.template(trust(text)).strip()]
