"""The blocks of the headers' constants that a language makes enums of."""

from dataclasses import dataclass, replace

from c_api import Api, Constant


@dataclass(frozen=True)
class Enumeration:
    doc: str
    group: str
    prefix: str  # which its members drop

    def members(self, api: Api) -> list[Constant]:
        return [replace(c, name=c.name.removeprefix(self.prefix)) for c in api.group(self.group)]


ENUMERATIONS = {
    "DType": Enumeration("The type of a tensor's elements.", "Data types", ""),
    "Status": Enumeration("How a call into the library ended.", "Statuses", "ERROR_"),
    "LogLevel": Enumeration("How much the library writes to standard error.", "Log levels", "LOG_"),
    "DeviceKind": Enumeration("What sort of processor a device is.", "Kinds of device", "DEVICE_"),
    "KernelLanguage": Enumeration(
        "The language of a device's kernels.",
        "The language that a device's kernels are written in",
        "LANGUAGE_",
    ),
    "NativeHandle": Enumeration(
        "The driver's objects that an executor owns.", "Native handles", "NATIVE_"
    ),
    "Solver": Enumeration("An iterative method for a sparse system.", "Solvers", "SOLVER_"),
    "Preconditioner": Enumeration(
        "What speeds a sparse solver up.", "Preconditioners", "PRECONDITIONER_"
    ),
    "MarketField": Enumeration(
        "What a Matrix Market file's values are.", "Matrix Market fields", "FIELD_"
    ),
    "MarketSymmetry": Enumeration(
        "Which entries a Matrix Market file leaves out.", "Matrix Market symmetries", "SYMMETRY_"
    ),
}
