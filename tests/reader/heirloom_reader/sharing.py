"""Shared history: which rows an account may read, and which epochs it may open, beyond those of its membership."""

from .conversations import Conversation


def _reach(chain: Conversation, account: bytes) -> dict[bytes, int]:
    """Each account whose history was passed to this one, directly or not, and the row before which it was.

    The walk goes from the newest link to the oldest, since a link passes on only what earlier links had shared. The
    first link that it finds for an admin is therefore the one that gives the most.
    """
    reach: dict[bytes, int] = {}
    for epoch in reversed(chain.epochs):
        if any(recipient == account or recipient in reach for recipient in epoch.shares_with):
            reach.setdefault(epoch.link.account, epoch.seq)
    return reach


def readable_spans(chain: Conversation, account: bytes, last_seq: int) -> list[range]:
    """The account's own spans and those shared with it, in order, and joined where they overlap."""
    spans = chain.spans(account, last_seq)
    for admin, seq in _reach(chain, account).items():
        spans += [range(it.start, min(it.stop, seq + 1)) for it in chain.spans(admin, seq) if it.start <= seq]
    joined: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if joined and span.start < joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, span.stop))
        else:
            joined.append(span)
    return joined


def openable_epochs(chain: Conversation, account: bytes) -> set[bytes]:
    """A lost epoch has the row of its resume link, so comparing rows compares positions."""
    reach = _reach(chain, account)
    return {
        name
        for name, epoch in chain.known.items()
        if account in epoch.seats or any(admin in epoch.seats and epoch.seq < seq for admin, seq in reach.items())
    }
