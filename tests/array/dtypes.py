"""Groups of dtypes, and the rules that combine them."""

BOOLS = ("bool",)
INTEGERS = ("uint8", "int32", "int64")
REALS = ("float32", "float64")
COMPLEXES = ("complex64", "complex128")
HALVES = ("float16", "bfloat16")

BITS = BOOLS + INTEGERS
ORDERED = INTEGERS + REALS
COMPARABLE = BOOLS + ORDERED
NUMBERS = ORDERED + COMPLEXES
COMPUTABLE = BOOLS + NUMBERS  # from the lowest to the highest
EVERY = COMPUTABLE + HALVES


def promote(*dtypes):
    if len(set(dtypes)) == 1:
        return dtypes[0]
    highest = max(dtypes, key=COMPUTABLE.index)
    return "complex128" if highest == "complex64" and "float64" in dtypes else highest


def floating(dtype):
    return "float32" if dtype in BITS else dtype


def is_double(dtype):
    return dtype in ("float64", "complex128")
