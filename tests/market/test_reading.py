import locale
import subprocess

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from market_files import KINDS, assert_same, banner, matrix_of

CLEAN = banner() + "% by hand\n2 3 3\n1 1 1.5\n2 1 -2e-1\n2 3 400\n"
MATRIX = [[1.5, 0, 0], [-0.2, 0, 400]]


@pytest.mark.parametrize("size", [1, 7, 230])  # the last is parsed in pieces, on threads
@pytest.mark.parametrize(("layout", "field", "symmetry"), KINDS)
def test_what_scipy_writes(files, random, layout, field, symmetry, size):
    a = matrix_of(random, field, symmetry, size)
    typed = a.astype(np.int64) if field == "integer" else a
    if layout == "coordinate":
        typed = scipy.sparse.coo_array(typed)
    scipy.io.mmwrite(files.path, typed, field=field, symmetry=symmetry)
    assert np.array_equal(files.read(), a)


def test_a_symmetric_pattern(files):
    contents = banner("coordinate pattern symmetric") + "2 2 2\n1 1\n2 1\n"
    assert_same(files.read(contents), [[1, 1], [1, 0]])


AS_SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "crlf twice": CLEAN.replace("\n", "\r\r\n"),
    "bom": "\ufeff" + CLEAN,
    "joined boms": CLEAN.replace("\n2", "\n\ufeff2"),
    "utf-16le": ("\ufeff" + CLEAN.replace("hand", "Zoë 👩")).encode("utf-16-le"),
    "utf-16be": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode("utf-16-be"),
    "latin-1 comment": CLEAN.replace("hand", "Zoë").encode("latin-1"),
    "long comment": CLEAN.replace("hand", "x" * 100_000),
    "no last newline": CLEAN.rstrip(),
    "ctrl-z": CLEAN + "\x1a",
    "ctrl-z on the last line": CLEAN.rstrip() + "\x1a",
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n \t\n"),
    "comments": "% first\n" + CLEAN.replace("\n", "\n% 1 1 1\n  # 2 2 2\n"),
    "comments after entries": CLEAN.replace("\n", " % note\n"),
    "upper case": CLEAN.upper(),
    "lower case": CLEAN.lower(),
    "one percent sign": CLEAN[1:],
    "space in the banner": CLEAN.replace("%%", "%% "),
    "remark in the banner": CLEAN.replace("general", "general from our solver"),
    "double": CLEAN.replace("real", "double"),
    "tabs": CLEAN.replace(" ", "\t"),
    "padding": CLEAN.replace(" ", "   ").replace("\n", "  \n  "),
    "no-break spaces": CLEAN.replace(" ", "\u00a0"),
    "minus signs": CLEAN.replace("-", "\u2212"),
    "plus signs": CLEAN.replace("1 1 1.5", "+1 +1 +1.5"),
    "leading zeros": CLEAN.replace("2 3 400", "02 003 0400."),
    "real indices": CLEAN.replace("2 3 ", "2.0 3.000000000000000000e+00 "),
    "duplicates": CLEAN.replace("2 3 3", "2 3 4").replace("400", "399\n2 3 1"),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_as_people_save_it(files, name):
    assert_same(files.read(AS_SAVED[name]), MATRIX)


@pytest.mark.parametrize(
    ("field", "word", "value"),
    [
        *[("real", word, 150) for word in ("1.5D+02", "1.5d2", ".15E3", "1.5Q2", "1.5+002")],
        ("real", "-0.25-100", -0.25e-100),
        ("real", "Inf", np.inf),
        ("real", "+inf", np.inf),
        ("real", "-Infinity", -np.inf),
        ("real", "NaN", np.nan),
        ("real", "-nan(ind)", np.nan),
        ("real", "5e-324", 5e-324),
        ("real", "1e-999", 0),
        ("real", "9007199254740993." + "0" * 800 + "1", 2**53 + 2),
        *[("integer", word, 1000) for word in ("1e3", "1000.0", "+1000", "1.0D3")],
        ("integer", str(-(2**63)), -(2**63)),
        ("unsigned-integer", str(2**63 + 2048), 2**63 + 2048),
    ],
    ids=lambda part: str(part)[:24],
)
def test_numbers(files, field, word, value):
    assert_same(files.read(banner(f"array {field} general") + f"1 1\n{word}\n"), [[value]])


def test_an_index_as_r_prints_it(files):
    a = files.read(banner() + "1e+05 1 1\n1e+05 1 7\n")
    assert (a.shape, a[-1, 0], a.sum()) == ((100_000, 1), 7, 7)


@pytest.mark.parametrize(
    ("kind", "entries", "expected"),
    [
        ("real symmetric", "1 2 5\n1 3 6", [[0, 5, 6], [5, 0, 0], [6, 0, 0]]),
        ("real symmetric", "1 2 5\n3 1 6", [[0, 5, 6], [5, 0, 0], [6, 0, 0]]),
        ("real symmetric", "2 1 5\n2 1 6", [[0, 11, 0], [11, 0, 0], [0, 0, 0]]),
        ("real skew-symmetric", "1 2 5\n3 3 0", [[0, 5, 0], [-5, 0, 0], [0, 0, 0]]),
        ("complex hermitian", "1 2 5 1\n3 3 2 1", [[0, 5 + 1j, 0], [5 - 1j, 0, 0], [0, 0, 2 + 1j]]),
    ],
)
def test_either_triangle(files, kind, entries, expected):
    assert_same(files.read(banner(f"coordinate {kind}") + f"3 3 2\n{entries}\n"), expected)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0)])
def test_empty_matrices(files, shape):
    sizes = f"{shape[0]} {shape[1]}"
    assert_same(files.read(banner() + sizes + " 0\n"), np.zeros(shape))
    assert_same(files.read(banner("array real general") + sizes), np.zeros(shape))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_unusual_lines_throughout_a_large_file(files, random, end):
    values = random.normal(size=90_000)
    styles = ("{}", "{}", "{}", " {}\t", "{} % note", "{}" + end, "% 5" + end + "{}")
    lines = [styles[i % len(styles)].format(value) for i, value in enumerate(values.tolist())]
    lines[50_000] += " %" + "x" * 2_000_000  # longer than a block
    contents = end.join([banner("array real general").strip(), "300 300", *lines])
    assert_same(files.read(contents), values.reshape(300, 300).T)


@pytest.fixture
def decimal_comma(tmp_path, monkeypatch):
    """A locale of our own, since a machine may have none but C."""
    letters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (tmp_path / "letters").write_text(f"<code_set_name> ASCII\nCHARMAP\n{letters}END CHARMAP\n")
    (tmp_path / "numbers").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    # It complains of the categories that are left out.
    command = ["localedef", "-c", "-f", "./letters", "-i", "./numbers", "./comma"]
    subprocess.run(
        command, cwd=tmp_path, env={"PATH": "/usr/bin"}, capture_output=True, check=False
    )
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "comma")
    yield
    locale.setlocale(locale.LC_NUMERIC, before)


@pytest.mark.usefixtures("decimal_comma")
def test_a_locale_with_a_decimal_comma(files):
    assert locale.localeconv()["decimal_point"] == ","
    assert_same(files.read(AS_SAVED["crlf"]), MATRIX)
    assert files.write([[1234.5]]).endswith("\n1234.5\n")
