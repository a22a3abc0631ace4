from ansible.plugins.lookup import LookupBase

DOCUMENTATION = """
name: options
options:
  from_variable: {vars: [{name: address}]}
  from_ini: {ini: [{section: own, key: shade}]}
  from_environment: {env: [{name: LC_ALL}]}
  given: {type: int, default: 1}
"""


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **options):
        self.set_options(var_options=variables, direct=options)
        return [self._templar.template(self.get_option(term)) for term in terms]
