"""The edges of the order of displaced rows, which the command's clock does not reach."""

import pytest

from heirloom_reader.order import in_listed_order
from heirloom_reader.records import Row, Signed


@pytest.mark.parametrize(
    ("accepted_at", "stated_times", "expected"),
    [
        pytest.param([10, 30, 40], {3: 20}, [1, 3, 2], id="between two rows"),
        pytest.param([10, 30, 40], {3: 10}, [1, 3, 2], id="after a row of the same time"),
        pytest.param([10, 30, 40], {1: 99}, [1, 2, 3], id="no later than it was accepted"),
        pytest.param([10, 30, 40], {2: -1, 3: -2}, [2, 3, 1], id="no earlier than 0, and then by sequence"),
        pytest.param([10, 30, 40], {2: 25, 3: 20}, [1, 3, 2], id="last, if no other row is later"),
        pytest.param([30, 10, 40], {3: 20}, [3, 1, 2], id="a clock that went back"),
    ],
)
def test_a_displaced_row_is_listed(accepted_at: list[int], stated_times: dict[int, int], expected: list[int]) -> None:
    rows = [Row(seq, at, b"", False, Signed(b"", b"", None), None, None) for seq, at in enumerate(accepted_at, 1)]
    assert [row.seq for row in in_listed_order(rows, stated_times)] == expected
