"""Changes to an account's recovery holders that must have waited: rules A7 and A12."""

from .crypto import verify
from .errors import present, require
from .holders import Holder, Holders
from .records import CODE, PASSPHRASE, AccountLink, GuardedChange, RecoveryRequest, Release, Signed
from .wire import decode


def check_guard(account: bytes, link: AccountLink, signer: Holder, active: Holders, added: Holders) -> None:
    """A7."""
    adds = [key for key, holder in added.items() if holder.is_method]
    removes = [key for key in link.remove if active[key].is_method]
    recoverable = any(holder.is_method for holder in active.values())
    if signer.is_device and recoverable and (adds or removes or link.deletes_account):
        _check_release(link, GuardedChange(account, link.signer, adds, removes, link.deletes_account), "A7")
    else:
        require(link.release is None, "A7: an unguarded link has a release")


def check_completion(account: bytes, link: AccountLink, request: Signed, holders: Holders, added: Holders) -> bytes:
    """Returns the device that asked. The caller checks that it is active, since A8 does not ask that of a lost link."""
    change = decode(RecoveryRequest, request.payload).change
    device = present(holders.get(change.device), "A12: the request is from an unknown holder")
    require(device.is_device, "A12: the request is not from a device")
    verify(request, "request", device.keys.signing_key)
    require(list(added) == [link.signer], "A12: a completion adds its signer, and nobody else")
    require(added[link.signer].keys.kind in (CODE, PASSPHRASE), "A12: a completion adds no code or passphrase")
    require(all(holders[key].is_method for key in link.remove), "A12: a completion removes a device")
    require(not link.deletes_account, "A12: a completion deletes the account")
    require(link.generation, "A12: no new generation")
    stated = GuardedChange(account, change.device, [link.signer], link.remove, deletes_account=False)
    require(change == stated, "A12: the request is for another change")
    _check_release(link, change, "A12")
    return change.device


def _check_release(link: AccountLink, change: GuardedChange, rule: str) -> None:
    """The release's signature is the server's to check."""
    release = present(link.release, f"{rule}: the link has no release")
    require(len(release.payload) <= 2048, f"{rule}: the release is too large")
    require(decode(Release, release.payload).change == change, f"{rule}: the release is for another change")
