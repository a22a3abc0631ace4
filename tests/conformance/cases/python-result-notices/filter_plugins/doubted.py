from ansible.utils.display import Display


def doubted(value):
    Display().warning(f"is it {value}?")
    return value


class FilterModule:
    def filters(self):
        return {"doubted": doubted}
