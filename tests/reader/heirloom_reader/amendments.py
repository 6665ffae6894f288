"""Amendments: which edits, reactions and profiles count, and which of them stand."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from .accounts import Accounts
from .crypto import derive, u64, unseal
from .errors import Invalid
from .records import Body, Edit, Profile, Reaction
from .text_rules import is_display_name, is_one_emoji
from .wire import decode

T = TypeVar("T", Edit, Reaction, Profile)
Subject = tuple[bytes, bytes]  # A message's author and id.
Reactions = list[dict[str, str | int | list[str]]]


def is_amendment(body: Body) -> bool:
    return any(it is not None for it in (body.edit, body.reaction, body.profile, body.group_picture))


class Standing(Generic[T]):
    """For each account, the one that stands of its amendments to one subject."""

    def __init__(self) -> None:
        self.by_account: dict[bytes, tuple[T, int]] = {}  # Each comes with the time when it was first accepted.

    def offer(self, account: bytes, amendment: T, first_time: int) -> None:
        held = self.by_account.get(account)
        is_newer = held is None or (amendment.revision, first_time) >= (held[0].revision, held[1])
        if is_newer and amendment.revision <= 1 << 53:
            self.by_account[account] = (amendment, first_time)


@dataclass(frozen=True)
class Edited:
    text: str
    at: str


class Amendments:
    """The edits and reactions of one conversation."""

    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts
        self._edits: dict[Subject, Standing[Edit]] = defaultdict(Standing)
        self._reactions: dict[Subject, Standing[Reaction]] = defaultdict(Standing)

    def add(self, account: bytes, body: Body, first_time: int) -> None:
        if (edit := body.edit) and edit.target.author == account:
            self._edits[account, edit.target.id].offer(account, edit, first_time)
        if (reaction := body.reaction) and (reaction.emoji is None or is_one_emoji(reaction.emoji)):
            self._reactions[reaction.target.author, reaction.target.id].offer(account, reaction, first_time)

    def edited(self, subject: Subject, message_key: bytes) -> Edited | None:
        """If the edit that stands does not open, the message shows as it was sent, and not as an older edit has it."""
        if subject not in self._edits or subject[0] not in self._edits[subject].by_account:
            return None
        edit, first_time = self._edits[subject].by_account[subject[0]]
        try:
            plain = unseal(derive(message_key, "edit"), "edit", u64(edit.revision), edit.sealed_text)
            return Edited(plain.decode(), _timestamp(first_time)) if len(plain) <= 65_536 else None
        except (Invalid, UnicodeDecodeError):
            return None

    def reactions(self, subject: Subject) -> Reactions:
        standing = self._reactions.get(subject, Standing()).by_account
        spellings: dict[str, str] = {}
        names: dict[str, list[str]] = defaultdict(list)
        for account in sorted(standing):
            if emoji := standing[account][0].emoji:
                bare = emoji.replace("\ufe0f", "")
                spellings.setdefault(bare, emoji)
                names[bare].append(self._accounts[account].name)
        ordered = sorted(names, key=lambda bare: (-len(names[bare]), bare))
        return [{"emoji": spellings[bare], "by": sorted(names[bare])} for bare in ordered]


class DisplayNames:
    """What the reader calls each account. A profile holds in every conversation, so they all share one of these."""

    def __init__(self) -> None:
        self._profiles: Standing[Profile] = Standing()
        self._nicknames: dict[bytes, str] = {}

    def add_profile(self, account: bytes, profile: Profile, first_time: int) -> None:
        name, picture = profile.display_name, profile.picture
        if (name is None or is_display_name(name)) and (picture is None or _is_picture(picture)):
            self._profiles.offer(account, profile, first_time)

    def add_vault(self, owner: bytes, entries: dict[bytes, bytes]) -> None:
        for key, value in entries.items():
            # An entry that breaks its rule is passed over, as an amendment is.
            with suppress(Invalid, UnicodeDecodeError):
                if key == b"profile/" and value:
                    self.add_profile(owner, decode(Profile, value), 0)
                elif key.startswith(b"nickname/") and is_display_name(value.decode()):
                    self._nicknames[key.removeprefix(b"nickname/")] = value.decode()

    def of(self, account: bytes) -> str | None:
        held = self._profiles.by_account.get(account)
        return self._nicknames.get(account) or (held[0].display_name if held else None)


def _is_picture(data: bytes) -> bool:
    return len(data) <= 24_576 and data.startswith(b"\xff\xd8\xff")


def _timestamp(microseconds: int) -> str:
    """The server chooses the time, so one that no calendar has is clamped instead of ending the run."""
    start = datetime(1970, 1, 1)
    since = min(timedelta(microseconds=max(0, microseconds)), datetime.max - start)
    return (start + since).isoformat(timespec="microseconds") + "Z"
