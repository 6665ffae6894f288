"""A protobuf decoder, driven by the field annotations in records.py."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from .errors import Invalid, require

T = TypeVar("T")
VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5


@dataclass(frozen=True)
class Field:
    number: int
    id_bytes: int = 0  # An id is a message around its bytes; it is unwrapped here.
    time: bool = False  # The only signed integers. They may pass 2^53.
    unbounded: bool = False  # A revision, which above 2^53 is ignored instead of being malformed.
    oneof: bool = False  # No record has more than one `oneof`.


@dataclass(frozen=True)
class _Slot:
    name: str
    field: Field
    type: Any
    optional: bool
    repeated: bool


def decode(record: type[T], data: bytes) -> T:
    slots = _slots(cast(type, record))
    seen: dict[int, list[Any]] = {number: [] for number in slots}
    for number, wire_type, value in _fields(data):
        if (slot := slots.get(number)) is None:
            continue
        require(wire_type == (VARINT if slot.type in (int, bool) else DELIMITED), "malformed: wrong wire type")
        if slot.field.oneof:
            seen.update({n: [] for n, other in slots.items() if other.field.oneof and n != number})
        seen[number].append(value)
    return record(**{slot.name: _value(slot, seen[number]) for number, slot in slots.items()})


@cache
def _slots(record: type) -> dict[int, _Slot]:
    slots = {}
    for name, hint in get_type_hints(record, include_extras=True).items():
        outer, field = get_args(hint)
        optional, repeated = get_origin(outer) is UnionType, get_origin(outer) is list
        inner = get_args(outer)[0] if optional or repeated else outer
        slots[field.number] = _Slot(name, field, inner, optional, repeated)
    return slots


def _value(slot: _Slot, values: list[Any]) -> Any:
    if slot.repeated:
        return [_single(slot, [value]) for value in values]
    return None if slot.optional and not values else _single(slot, values)


def _single(slot: _Slot, values: list[Any]) -> Any:
    """As protobuf has it, a scalar that comes twice takes its last value, and a message is merged."""
    if size := slot.field.id_bytes:
        if not values:
            return bytes(size)
        inner = [v for number, kind, v in _fields(b"".join(values)) if (number, kind) == (1, DELIMITED)]
        require(inner and len(inner[-1]) == size, f"malformed: {slot.name} is not {size} bytes")
        return inner[-1]
    if slot.type not in (int, bool, bytes, str):
        return decode(slot.type, b"".join(values))
    if not values:
        return slot.type()
    last = values[-1]
    if slot.field.time:
        return last - (1 << 64) if last >> 63 else last
    if slot.type is int and not slot.field.unbounded:
        require(last <= 1 << 53, f"malformed: {slot.name} is above 2^53")
    if slot.type is str:
        try:
            return last.decode()
        except UnicodeDecodeError:
            raise Invalid(f"malformed: {slot.name} is not UTF-8") from None
    return slot.type(last)


def _fields(data: bytes) -> Iterator[tuple[int, int, Any]]:
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        number, wire_type = tag >> 3, tag & 7
        require(number and wire_type in (VARINT, FIXED64, DELIMITED, FIXED32), "malformed: bad tag")
        if wire_type == VARINT:
            value, at = _varint(data, at)
            yield number, wire_type, value
            continue
        size, at = _varint(data, at) if wire_type == DELIMITED else (8 if wire_type == FIXED64 else 4, at)
        require(at + size <= len(data), "malformed: cut short")
        yield number, wire_type, data[at : at + size]
        at += size


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80 and value < 1 << 64:
            return value, at + index + 1
    raise Invalid("malformed: bad varint")
