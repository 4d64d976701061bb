"""PyTorch's optimisers, and the gradients of samples.mlp(), in plain NumPy."""

import numpy as np


def in_float64(arrays):
    return {name: array.astype(np.float64) for name, array in arrays.items()}


def mlp_loss_and_gradients(p, x, y):
    hidden = np.tanh(x @ p["0.weight"].T + p["0.bias"])
    error = hidden @ p["2.weight"].T + p["2.bias"] - y
    g2 = 2 * error / error.size
    g0 = g2 @ p["2.weight"] * (1 - hidden**2)
    weights = {"0.weight": g0.T @ x, "2.weight": g2.T @ hidden}
    return np.mean(error**2), weights | {"0.bias": g0.sum(0), "2.bias": g2.sum(0)}


def clipped(gradients, max_norm):
    norm = np.sqrt(sum(np.sum(g * g) for g in gradients.values()))
    return {name: g * min(1, max_norm / (norm + 1e-6)) for name, g in gradients.items()}


class Sgd:
    def __init__(self, rate=0.1, momentum=0.0, nesterov=False, decay=0.0):
        self.rate, self.momentum, self.nesterov, self.decay = rate, momentum, nesterov, decay
        self.velocity = {}

    def step(self, p, gradients):
        for name, g in gradients.items():
            g = g + self.decay * p[name]
            v = self.velocity[name] = self.momentum * self.velocity.get(name, 0) + g
            p[name] = p[name] - self.rate * (g + self.momentum * v if self.nesterov else v)


class Adam:
    def __init__(self, rate=0.01, betas=(0.9, 0.999), eps=1e-8, decay=0.0, decoupled=False):
        self.rate, self.betas, self.eps = rate, betas, eps
        self.decay, self.decoupled = decay, decoupled
        self.state = {}

    def step(self, p, gradients):
        b1, b2 = self.betas
        for name, g in gradients.items():
            if self.decoupled:
                p[name] = p[name] * (1 - self.rate * self.decay)
            else:
                g = g + self.decay * p[name]
            m, v, t = self.state.get(name, (0, 0, 0))
            m, v, t = self.state[name] = b1 * m + (1 - b1) * g, b2 * v + (1 - b2) * g * g, t + 1
            direction = m / (1 - b1**t) / (np.sqrt(v / (1 - b2**t)) + self.eps)
            p[name] = p[name] - self.rate * direction
