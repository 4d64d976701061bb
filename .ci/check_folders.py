"""Checks that each folder of impl/ includes only those that docs/architecture.md allows it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def allowed_includes() -> dict[str, set[str]]:
    page = (ROOT / "docs" / "architecture.md").read_text()
    table = page.partition("## Folders")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", table, re.MULTILINE)
    return {
        folder: {folder, "base", *re.findall(r"`(\w+)`", bases)}
        for folders, bases in rows
        for folder in re.findall(r"`(\w+)`", folders)
    }


def faults() -> Iterator[str]:
    allowed = allowed_includes()
    public = {header.name for header in (ROOT / "capi" / "include").iterdir()}
    for path in sorted((ROOT / "impl").glob("*/**/*")):
        if path.suffix not in (".cpp", ".h"):
            continue
        name = path.relative_to(ROOT)
        if name.parts[1] not in allowed:
            yield f"{name}: its folder is not in the table"
            continue
        for header in re.findall(r'^#include "(.*?)"', path.read_text(), re.MULTILINE):
            if header not in public and header.partition("/")[0] not in allowed[name.parts[1]]:
                yield f"{name} may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
