"""Philox4x32-10, and the first draw after seeding, in cuRAND's order."""

import numpy as np

STREAMS = 65536
LOW = np.uint64(0xFFFFFFFF)


def philox(counter, key):
    """Takes four words and two, which may be arrays, and gives [..., 4] words as uint64."""
    a, b, c, d = np.broadcast_arrays(*(np.asarray(word, np.uint64) for word in counter))
    k0, k1 = key
    for _ in range(10):
        p, q = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = (q >> 32) ^ b ^ np.uint64(k0), q & LOW, (p >> 32) ^ d ^ np.uint64(k1), p & LOW
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return np.stack([a, b, c, d], -1)


def _uniform_quads(seed, dtype, count):
    quad = np.arange(-(-count // 4))
    key = (seed % 2**32, (seed >> 32) % 2**32)
    if dtype == "float32":
        words = philox((quad // STREAMS, 0, quad % STREAMS, 0), key)
        return words.ravel().astype(np.float32) * np.float32(2**-32) + np.float32(2**-33)
    blocks = [philox((2 * (quad // STREAMS) + i, 0, quad % STREAMS, 0), key) for i in (0, 1)]
    low, high = np.concatenate(blocks, -1).reshape(-1, 2).T
    return (low ^ high << 21).astype(np.float64) * 2.0**-53 + 2.0**-54


def uniform(seed, dtype, count):
    return _uniform_quads(seed, dtype, count)[:count]


def normal(seed, dtype, count):
    """In float64, whatever the dtype of the uniform numbers that they are made from."""
    first, second = _uniform_quads(seed, dtype, count).astype(np.longdouble).reshape(-1, 2).T
    radius, angle = np.sqrt(-2 * np.log(first)), 8 * np.arctan(np.longdouble(1)) * second
    pairs = np.stack([radius * np.sin(angle), radius * np.cos(angle)], -1)
    return pairs.ravel()[:count].astype(np.float64)
