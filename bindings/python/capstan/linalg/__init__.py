"""Dense linear algebra, with the names of NumPy, SciPy and BLAS."""

from .._errors import LinAlgError as LinAlgError
from .._errors import NotConvergedError as NotConvergedError
from .._errors import NotFiniteError as NotFiniteError
from .._errors import NotPositiveDefiniteError as NotPositiveDefiniteError
from .._errors import SingularError as SingularError
