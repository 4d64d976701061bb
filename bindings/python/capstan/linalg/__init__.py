"""Dense linear algebra, with the names of NumPy, SciPy and BLAS."""

# ruff: noqa: F403
from .._errors import LinAlgError as LinAlgError
from .._errors import NotConvergedError as NotConvergedError
from .._errors import NotFiniteError as NotFiniteError
from .._errors import NotPositiveDefiniteError as NotPositiveDefiniteError
from .._errors import SingularError as SingularError
from ._blas import *
from ._factorisations import *
from ._measures import *
from ._products import *
from ._providers import *
from ._solving import *
