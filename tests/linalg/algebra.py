"""Ops as functions from arrays to arrays."""


class Algebra:
    def __init__(self, executor):
        self.executor = executor

    def __getattr__(self, name):
        def run(*arrays, **attributes):
            inputs = [None if x is None else self.executor.tensor(x) for x in arrays]
            count = len(self.executor.library.ops[name]["results"])
            results = self.executor.apply(name, *inputs, results=count, **attributes)
            values = [y.numpy() for y in results]
            for tensor in filter(None, inputs + results):
                tensor.free()
            return values if count > 1 else values[0]

        return run


def provider(executor, op, *arrays):
    inputs = [executor.tensor(x) for x in arrays]
    code = executor.library.ops[op]["code"]
    return executor.text("capstan_describe_provider", code, inputs, len(inputs))
