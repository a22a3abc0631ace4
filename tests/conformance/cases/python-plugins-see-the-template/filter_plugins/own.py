import datetime

from jinja2 import Undefined, pass_context, pass_environment, pass_eval_context


@pass_context
def seen(context, name):
    return context.get(name, "absent")


@pass_context
def of_host(context, name, host):
    return context["hostvars"][host][name]


@pass_environment
def through(environment, value, name):
    return environment.call_filter(name, value)


@pass_eval_context
def escapes(eval_context, _):
    return eval_context.autoescape


def fallback(value, other):
    return other if isinstance(value, Undefined) else value


fallback.accept_args_markers = True


class FilterModule:
    def filters(self):
        return {
            "seen": seen,
            "of_host": of_host,
            "through": through,
            "escapes": escapes,
            "fallback": fallback,
            "pick": lambda table, *keys: table[keys[0]][keys[1]] if keys[1:] else table[keys[0]],
            "next_day": lambda day: day + datetime.timedelta(days=1),
        }
