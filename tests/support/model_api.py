"""The calls of capstan_model.h, as thin classes."""

import json
from ctypes import Structure, c_double, c_int32, c_int64, sizeof

from capstan_ctypes import NOW, Handle, Tensor, load


def opcode(name):
    return load().ops[name]["code"]


class Archive(Handle):
    def __init__(self, e, function="capstan_archive_create", *arguments):
        super().__init__(e, e.create(function, *arguments).handle)

    @classmethod
    def of(cls, e, arrays):
        archive = cls(e)
        for name, array in arrays.items():
            archive[name] = e.tensor(array)
        return archive

    @classmethod
    def from_path(cls, e, path):
        return cls(e, "capstan_archive_read_path", path)

    @classmethod
    def from_bytes(cls, e, data):
        return cls(e, "capstan_archive_read_memory", data, len(data))

    @classmethod
    def from_descriptor(cls, e, descriptor, offset, size):
        return cls(e, "capstan_archive_read_descriptor", descriptor, offset, size)

    def __getitem__(self, name):
        return self.executor.create_tensor("capstan_archive_get", self, name)

    def __setitem__(self, name, tensor):
        self.executor.call("capstan_archive_put", self, name, tensor)

    def names(self):
        return json.loads(self.executor.text("capstan_archive_names", self))

    def arrays(self):
        return {name: self[name].numpy() for name in self.names()}

    def metadata(self):
        return json.loads(self.executor.text("capstan_archive_metadata", self))

    def set_metadata(self, key, value):
        self.executor.call("capstan_archive_set_metadata", self, key, value)

    def write(self, path):
        self.executor.call("capstan_archive_write", self, path)


class Layer(Handle):
    """`kind` and `arguments` are those of a capstan_layer_* function."""

    def __init__(self, e, kind, *arguments):
        super().__init__(e, e.create(f"capstan_layer_{kind}", *arguments).handle)

    @classmethod
    def op(cls, e, name, ints=(), floats=()):
        return cls(e, "op", opcode(name), ints, len(ints), floats, len(floats))

    @classmethod
    def sequential(cls, e, *layers, names=None):
        return cls(e, "sequential", layers, names, len(layers))

    def forward(self, *inputs, tape=NOW, results=1):
        """An input is a handle, None or an array."""
        e = self.executor
        handles = [0 if x is None else x if isinstance(x, Handle) else e.tensor(x) for x in inputs]
        out = (c_int64 * results)()
        e.call("capstan_layer_forward", tape, self, handles, len(handles), out, results)
        return [Tensor(e, handle) for handle in out]

    def __call__(self, *inputs, tape=NOW):
        return self.forward(*inputs, tape=tape)[0]

    def state(self):
        return Archive(self.executor, "capstan_layer_state", self)

    def arrays(self):
        return self.state().arrays()

    def set_training(self, training):
        self.executor.call("capstan_layer_set_training", self, training)

    def set_frozen(self, name, frozen=True):
        self.executor.call("capstan_layer_set_frozen", self, name, frozen)

    def add_parameter(self, name, tensor):
        self.executor.call("capstan_layer_add_parameter", self, name, tensor)

    def checkpoint(self, optimizer=0):
        return Archive(self.executor, "capstan_checkpoint_create", self, optimizer)

    def restore(self, archive, optimizer=0, allow_extra=False):
        self.executor.call("capstan_checkpoint_restore", archive, self, optimizer, allow_extra)


class FitOptions(Structure):
    _fields_ = (
        *(("size", c_int32), ("loss", c_int32), ("batch_size", c_int64), ("epochs", c_int64)),
        *(("monitor", c_int64), ("shuffle", c_int32)),
    )

    def __init__(self, loss="mse_loss", batch_size=4, epochs=1, monitor=0, shuffle=False):
        super().__init__(sizeof(self), opcode(loss), batch_size, epochs, int(monitor), shuffle)


class Optimizer(Handle):
    def __init__(self, layer, kind, *arguments):
        e = layer.executor
        super().__init__(e, e.create(f"capstan_optimizer_{kind}", layer, *arguments).handle)

    @classmethod
    def sgd(cls, layer, rate=0.1, momentum=0.0, nesterov=False, decay=0.0):
        return cls(layer, "sgd", rate, momentum, nesterov, decay)

    @classmethod
    def adam(cls, layer, rate=0.01, betas=(0.9, 0.999), eps=1e-8, decay=0.0, decoupled=False):
        return cls(layer, "adam", rate, *betas, eps, decay, decoupled)

    def set_learning_rate(self, rate):
        self.executor.call("capstan_optimizer_set_learning_rate", self, rate)

    def set_clip_norm(self, max_norm):
        self.executor.call("capstan_optimizer_set_clip_norm", self, max_norm)

    def minimize(self, tape, loss):
        self.executor.call("capstan_optimizer_minimize", tape, self, loss)

    def record_step(self, model, x, y):
        """A tape that lowers the mean squared error of `model(x)`."""
        tape = self.executor.tape()
        self.minimize(tape, tape.apply("mse_loss", model(x, tape=tape), y))
        return tape

    def fit(self, x, y, **options):
        e = self.executor
        x, y = (a if isinstance(a, Handle) else e.tensor(a) for a in (x, y))
        e.call("capstan_fit", self, x, y, FitOptions(**options))


class Progress(Structure):
    _fields_ = (
        *(("size", c_int32), ("running", c_int32), ("epochs", c_int64), ("steps", c_int64)),
        *(("all_steps", c_int64), ("loss", c_double), ("epoch_loss", c_double)),
    )

    def __init__(self):
        super().__init__(sizeof(self))


class Monitor:
    def __init__(self):
        self.handle = self._as_parameter_ = load().integer("capstan_monitor_create")

    def __int__(self):
        return self.handle

    def poll(self):
        progress = Progress()
        load().call("capstan_monitor_poll", self, progress)
        return progress

    def cancel(self):
        load().call("capstan_monitor_cancel", self)

    def free(self):
        load().call("capstan_monitor_free", self)
