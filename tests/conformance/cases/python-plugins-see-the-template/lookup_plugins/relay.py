from ansible.plugins.loader import lookup_loader
from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables=None):
        other = lookup_loader.get(terms[0], loader=self._loader, templar=self._templar)
        return other.run(terms[1:], variables=variables)
