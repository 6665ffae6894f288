"""The order of a history, in which rows that were put back take their old places."""

from collections import deque
from collections.abc import Iterator, Mapping

from .records import Row


def in_listed_order(
    rows: list[Row], stated_times: dict[int, int], claimed_times: Mapping[int, int] | None = None
) -> Iterator[Row]:
    """`rows` are the listed ones, in sequence. By `seq`, `stated_times` has the time that a displaced row states, and
    `claimed_times` that of an imported one."""

    def time(row: Row) -> int:
        if claimed_times and row.seq in claimed_times:
            return claimed_times[row.seq]
        return max(0, min(stated_times.get(row.seq, row.accepted_at), row.accepted_at))

    # The sort is stable, so rows of one first time stay in the order of their sequences.
    displaced = deque(sorted((row for row in rows if row.seq in stated_times), key=time))
    for row in rows:
        if row.seq not in stated_times:
            while displaced and time(displaced[0]) < time(row):
                yield displaced.popleft()
            yield row
    yield from displaced
