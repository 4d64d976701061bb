"""What the suites need to run the checkout's Python package."""

from capstan_ctypes import ROOT
from measure import Settings


def venv_python(name: str) -> str:
    """The interpreter of an environment that ./dev makes."""
    return str(ROOT / ".cache" / name / "bin" / "python")


def package_environment(settings: Settings) -> dict[str, str]:
    package = ROOT / "bindings" / "python"
    return {
        "PYTHONPATH": f"{package}:{package / 'examples' / 'sentences'}",
        "CAPSTAN_LIBRARY": settings.library,
    }
