from jinja2 import pass_context


class TestModule:
    def tests(self):
        return {"my_number": pass_context(lambda context, number: context["number"] == number)}
