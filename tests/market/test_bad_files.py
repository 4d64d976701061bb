import bz2
import gzip
import lzma

import pytest

from capstan_ctypes import CapstanError
from market_files import KINDS, banner, matrix_of

REAL = banner() + "3 3 2\n1 1 1\n"
INTEGER = REAL.replace("real", "integer")
ARRAY = banner("array real general") + "2 2\n"
LARGEST = 2**31 - 1

DAMAGED = [
    ("", 1, "empty"),
    ("% only\n% comments\n", 2, "ends before its banner"),
    ("3 3 1\n1 1 1\n", 1, "expected a banner"),
    (REAL.replace("Market", "Markt"), 1, "expected a banner"),
    ("<!DOCTYPE html>\n", 1, 'found "<!DOCTYPE html>"'),
    (gzip.compress(REAL.encode(), mtime=0), 1, "gzip"),
    (bz2.compress(REAL.encode()), 1, "bzip2"),
    (lzma.compress(REAL.encode()), 1, "xz"),
    (REAL.encode("utf-16-le"), 1, "saved as UTF-8"),
    ("%%MatrixMarket vector array real general\n", 1, '"vector" where matrix'),
    (banner("sparse real general"), 1, '"sparse" where coordinate or array'),
    (banner("array text general"), 1, '"text" where real'),
    (banner("array real"), 1, "nothing where general"),
    (banner("array real general symmetric"), 1, "second symmetry"),
    (banner("array pattern general"), 1, "cannot be a pattern"),
    (banner("coordinate pattern skew-symmetric"), 1, "no signs"),
    (banner() + "%\n", 2, "ends before its sizes"),
    (banner() + "3 3\n", 2, "rows, columns and entries"),
    (banner("array real general") + "1 1 1\n1\n", 2, "rows and columns"),
    (banner() + "3 -3 0\n", 2, "negative"),
    (banner("array real symmetric") + "2 3\n", 2, "must be square"),
    (REAL, 3, "ends after 1 of its 2 entries"),
    (REAL + "2 2", 4, "a row, a column and a value"),
    (REAL + "2 2 1.5e", 4, '"1.5e" is not a number'),
    (REAL + "2 2 2\n\n% more\n3 3 3\n", 7, "more than the 2 entries"),
    (REAL + "2 2 2\n" + REAL, 6, "more than the 2 entries"),
    (REAL + "0 1 1\n", 4, "indices start at 1"),
    (REAL + "1 -1 1\n", 4, "indices start at 1"),
    (REAL + "1 4 1\n", 4, 'column is "4", but there are only 3'),
    (REAL + f"{2**32 + 1} 1 1\n", 4, "there are only 3"),
    (REAL + "1.5 1 1\n", 4, '"1.5" is not an integer'),
    (REAL + "1 2.5\n", 4, "a row, a column and a value"),
    (banner() + "2000000 1 1\n1.23457e+06 1 1\n", 3, "looks rounded"),
    (REAL + "2 2 1,5\n", 4, "decimals with a point"),
    (REAL + "2,2,1.5\n", 4, "spaces between numbers"),
    (REAL + "2 2 1 0\n", 4, 'found "2 2 1 0"'),
    *[(REAL + f"2 2 {word}\n", 4, "not a number") for word in ("NA", "0x10", "+-1", "1-2", ".")],
    (REAL + "2 2 1e999\n", 4, "too large"),
    (REAL + "2 2 1\0\0\0\0", 4, "zero bytes"),
    (INTEGER + "2 2 1.5\n", 4, "not an integer"),
    (INTEGER + "2 2 1.00000000000000000001\n", 4, "not an integer"),
    (INTEGER + "2 2 inf\n", 4, "not an integer"),
    (INTEGER + f"2 2 {2**53 + 1}\n", 4, "float64 cannot hold"),
    (INTEGER + f"2 2 {2**63 - 1}\n", 4, "float64 cannot hold"),
    (INTEGER + "2 2 1e23\n", 4, "float64 cannot hold"),
    (REAL.replace("real", "complex"), 3, "imaginary part"),
    (REAL.replace("real", "pattern"), 3, "only a row and a column"),
    (REAL.replace("general", "skew-symmetric"), 3, "must be zero"),
    (
        banner("coordinate real symmetric") + "3 3 4\n2 1 5\n3 2 5\n2 3 5\n1 2 5\n",
        5,
        "(2, 3) mirrors (3, 2) on line 4",
    ),
    (ARRAY + "1 2\n3 4\n", 3, "one value a line"),
    (ARRAY + "1\n2\n3\n", 5, "ends after 3 of its 4"),
    (ARRAY.replace("general", "symmetric") + "1\n2\n2\n4\n", 6, "more than the 3"),
    (banner() + f"9 9 {LARGEST}\n1 1 1\n", 3, f"ends after 1 of its {LARGEST}"),
    (banner("array complex general") + "46000 46000\n1 1\n", 3, "ends after 1 of"),
]


@pytest.mark.parametrize(("contents", "line", "cause"), DAMAGED, ids=[case[2] for case in DAMAGED])
def test_damage_is_named(files, contents, line, cause):
    message = files.refusal(contents)
    assert files.path.name in message
    assert f"line {line}: " in message
    assert cause in message


@pytest.mark.parametrize("tail", [b"1", b"\x00\xd8\n\x00"])
def test_broken_utf_16(files, tail):
    assert "UTF-16" in files.refusal(REAL.encode("utf-16") + tail)


def test_the_file_s_text_is_quoted(files):
    message = files.refusal(REAL.encode() + b'2 2 {}"\x1b[2J\xff' + b"9" * 100_000)
    assert r'"{}\"\x1b[2J\xff9' in message
    assert len(message) < 1000


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("first", [10, 123_456, 299_000])
def test_the_first_bad_line_of_a_large_file(files, end, first):
    lines = [banner().strip(), "9 9 300000", *["1 2 3"] * 300_000]
    lines[first::900] = ["1 2 x"] * len(lines[first::900])
    assert f"line {first + 1}: " in files.refusal(end.join(lines))


@pytest.mark.parametrize(
    "contents",
    [
        banner() + f"{LARGEST + 1} 1 0\n",
        banner() + "1 1 1e15\n",
        banner("array real general") + "50000 50000\n",
    ],
)
def test_sizes_over_the_limit(files, contents):
    assert "line 2: " in files.refusal(contents, "LIMIT_EXCEEDED")


def test_a_line_over_the_limit(files):
    files.put(REAL)
    with files.path.open("ab") as file:
        file.truncate(65 << 20)
    assert "longer than" in files.refusal(None, "LIMIT_EXCEEDED")


def test_sizes_alone_cost_nothing(files):
    huge = banner() + f"{LARGEST} {LARGEST} 1\n{LARGEST} 1 5\n"
    assert files.sparse(huge).sizes() == (LARGEST, LARGEST, 1)
    flat = banner("array real general") + f"{LARGEST} 0\n"
    assert files.sparse(flat).sizes() == (LARGEST, 0, 0)
    with pytest.raises(CapstanError, match=r"LIMIT_EXCEEDED.*read it as a sparse matrix"):
        files.tensor(banner() + "40000 40000 1\n1 1 5\n")


def test_a_missing_file(files):
    assert files.path.name in files.refusal(None, "IO")


@pytest.mark.parametrize(("layout", "field", "symmetry"), KINDS)
def test_random_damage_is_read_or_refused_by_line(files, random, layout, field, symmetry):
    clean = files.write(matrix_of(random, field, symmetry, 4), layout, field, symmetry).encode()
    letters = list(b"0123456789 \n\r\t.,-+eD%#\0\xff\xe2\xc2")
    messages = []
    for _ in range(60):
        start = random.integers(len(clean))
        patch = bytes(random.choice(letters, random.integers(3)).tolist())
        try:
            files.sparse(clean[:start] + patch + clean[start + random.choice([0, 1, 2, 999]) :])
        except CapstanError as error:
            messages.append(str(error))
    assert messages
    assert [m for m in messages if not (m.startswith("MALFORMED_FILE") and ": line " in m)] == []
