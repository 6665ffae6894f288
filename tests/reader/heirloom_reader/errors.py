"""The ways in which reading fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class Invalid(Exception):
    """A record breaks a rule of the specification."""


class WrongCode(Exception):
    """The recovery code or a share is malformed, unknown or replaced, or there are too few shares."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Invalid(otherwise)


def present(value: T | None, otherwise: str) -> T:
    if value is None:
        raise Invalid(otherwise)
    return value


class Problems:
    """Collects failures, so that one bad record does not hide the rest of a history."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, where: str, what: str) -> None:
        self.found.append(f"{where}: {what}")

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        """Abandons the block at its first failed check, and notes that check."""
        try:
            yield
        except Invalid as error:
            self.add(where, str(error))
