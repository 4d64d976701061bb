"""Sparse matrices, iterative solvers and Matrix Market files, with SciPy's names."""

# ruff: noqa: F403
from ._market import *
from ._matrix import *
from ._solvers import *
