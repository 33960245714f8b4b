"""Scans of chi2 as other programs write them. All are synthetic."""

import pytest

from bayesfit import InputError
from bayesfit.files import Files
from bayesfit.readers.formats.csv.grids import read_curve

A, B = [-2, 0, 2, 4], [-1, 1, 3]
GRID = [[(a - 0.3) ** 2 + (b - 0.8) ** 2 for b in B] for a in A]
ROWS = [f"{a},{b},{GRID[i][j]}" for i, a in enumerate(A) for j, b in enumerate(B)]
BEST = "0.3,0.8,0"


def read(folder, *lines):
    (folder / "scan.csv").write_text("\n".join(lines))
    names, axes, chi2 = read_curve(folder / "scan.csv", Files())
    return names, [axis.tolist() for axis in axes], chi2.tolist()


@pytest.mark.parametrize(
    "rows",
    [
        [BEST, *ROWS],
        [*ROWS, BEST],
        [BEST, *ROWS[:5], BEST, *ROWS[5:]],  # two jobs
        ["0,0.8,0.09", *ROWS],  # on a line of the grid
        [ROWS[4], *ROWS],  # on a node
        ["0.3,0.8,0.2", *ROWS],  # the scan found a lower point
    ],
)
def test_the_best_fit_is_no_node(tmp_path, rows):
    assert read(tmp_path, "a,b,chi2", *rows) == (("a", "b"), [A, B], GRID)


def test_in_one_quantity_the_best_fit_is_one_more_node(tmp_path):
    found = read(tmp_path, "a,chi2", "0.5,0", "0,1", "1,1", "0.5,0", "2,9")
    assert found == (("a",), [[0, 0.5, 1, 2]], [1, 0, 1, 9])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([BEST, *ROWS[1:]], "no row for a = -2, b = -1"),
        ([*ROWS, "1,2,7"], "no row for"),
        (["0,1,0.9", *ROWS], "repeats"),
        ([*ROWS[:-1], "4,three,9"], "line 13, column 2"),
    ],
)
def test_other_faults_of_a_grid_are_still_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "a,b,chi2", *rows)


@pytest.mark.parametrize(("heading", "notes"), [("Notes", "123"), ("status", ["ok", "", "refit"]), ("source", " " * 3)])
def test_a_column_of_notes_is_not_read(tmp_path, heading, notes):
    rows = [f"{a},{a * a},{note}" for a, note in zip((-1, 0, 2), notes, strict=True)]
    assert read(tmp_path, f"a,chi2,{heading}", *rows) == (("a",), [[-1, 0, 2]], [1, 0, 4])
