"""What guardians, an heir and a reader may sign: rules A14 to A16."""

from .errors import require
from .holders import Holder, Holders
from .records import CODE, DEVICE, GUARDIANS, HEIR, READER, AccountLink


def check_powers(link: AccountLink, signer: Holder, added: Holders) -> None:
    kind, kinds = signer.keys.kind, sorted(holder.keys.kind for holder in added.values())
    require(kind == HEIR or READER not in kinds, "A15: only an heir adds a reader")
    if kind == GUARDIANS:
        fits = kinds == [DEVICE, CODE] and link.signer in link.remove
        require(fits and not link.deletes_account, "A14: guardians do something else than restore once")
    elif kind == HEIR:
        fits = kinds == [READER] and not link.remove and link.generation is not None
        require(fits and not link.deletes_account, "A15: an heir does something else than add a reader")
    elif kind == READER:
        fits = not kinds and link.remove == [link.signer] and link.generation is None
        require(fits and not link.deletes_account, "A16: a reader does something else than log out")
