"""The commonest C calls, bound without their types, whose checks take longer than a small op.

A bare integer is passed as 32 bits, so pass an int64 as `wide(number)`.
"""

import ctypes

from ._library import library

wide = ctypes.c_int64.from_param
#: Receives one result, and is quicker to make than a reference.
OneInt32, OneInt64 = ctypes.c_int32 * 1, ctypes.c_int64 * 1

apply = library["capstan_apply"]
tensor_create = library["capstan_tensor_create"]
tensor_dtype = library["capstan_tensor_dtype"]
tensor_hold_memory = library["capstan_tensor_hold_memory"]
tensor_literal = library["capstan_tensor_literal"]
tensor_read = library["capstan_tensor_read"]
tensor_shape = library["capstan_tensor_shape"]
tensor_write = library["capstan_tensor_write"]
update = library["capstan_update"]
