"""The order of a history, in which rows that were put back take their old places."""

from collections import deque
from collections.abc import Iterator

from .records import Row


def in_listed_order(rows: list[Row], stated_times: dict[int, int]) -> Iterator[Row]:
    """`rows` are the listed ones, in sequence. `stated_times` has, by `seq`, the time that a displaced row claims."""

    def first_time(row: Row) -> int:
        return max(0, min(stated_times[row.seq], row.accepted_at))

    # The sort is stable, so rows of one first time stay in the order of their sequences.
    displaced = deque(sorted((row for row in rows if row.seq in stated_times), key=first_time))
    for row in rows:
        if row.seq not in stated_times:
            while displaced and first_time(displaced[0]) < row.accepted_at:
                yield displaced.popleft()
            yield row
    yield from displaced
