"""Prints a Markdown table a row at a time, so that a long run shows its progress."""

from collections.abc import Iterable, Sequence


class Table:
    def __init__(self, title: str, names: Iterable[str], columns: Sequence[str]) -> None:
        headings = ["workload", *columns]
        self._widths = [max(8, len(heading)) for heading in headings]
        self._widths[0] = max([self._widths[0], *map(len, names)])
        print(f"\n{title}\n")
        self.row(*headings)
        self.row("-" * self._widths[0], *("-" * (width - 1) + ":" for width in self._widths[1:]))

    def row(self, name: str, *cells: str) -> None:
        padded = [cell.rjust(width) for cell, width in zip(cells, self._widths[1:], strict=True)]
        print("| " + " | ".join([name.ljust(self._widths[0]), *padded]) + " |", flush=True)


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.{1 if seconds < 1e-4 else 0}f}"
