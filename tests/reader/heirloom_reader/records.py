"""The fields of records.proto, and of api.proto's `Row`, that a reader needs."""

from dataclasses import dataclass
from typing import Annotated

from .wire import Field

DEVICE, CODE, PASSPHRASE, GUARDIANS, HEIR, READER = range(1, 7)  # HolderKind
MEMBER, ADMIN = 1, 2  # Role
DELETED, STARRED, CLEARED = 1, 2, 4  # MarkKind


@dataclass(frozen=True)
class Signed:
    payload: Annotated[bytes, Field(1)]
    signature: Annotated[bytes, Field(2)]
    endorsement: Annotated[bytes | None, Field(3)]  # A `Signed`, decoded where it matters.


@dataclass(frozen=True)
class Carrier:
    header: Annotated[bytes, Field(1, id_bytes=32)]
    epoch: Annotated[bytes, Field(2, id_bytes=32)]
    account: Annotated[bytes, Field(3, id_bytes=32)]
    device: Annotated[bytes, Field(4, id_bytes=16)]
    first_accepted_at: Annotated[int | None, Field(5, time=True)]


@dataclass(frozen=True)
class Head:
    position: Annotated[int, Field(1)]
    hash: Annotated[bytes, Field(2, id_bytes=32)]


@dataclass(frozen=True)
class HolderKeys:
    kind: Annotated[int, Field(1)]
    signing_key: Annotated[bytes, Field(2)]
    kem_key: Annotated[bytes, Field(3)]


@dataclass(frozen=True)
class ShareCommitment:
    locator: Annotated[bytes, Field(1)]
    commitment: Annotated[bytes, Field(2, id_bytes=32)]


@dataclass(frozen=True)
class ShareSet:
    needed: Annotated[int, Field(1)]
    claim_key: Annotated[bytes, Field(3)]
    commitments: Annotated[list[ShareCommitment], Field(4)]


@dataclass(frozen=True)
class Enrolment:
    keys: Annotated[HolderKeys, Field(1)]
    account: Annotated[bytes | None, Field(2, id_bytes=32)]
    founder: Annotated[bytes | None, Field(3, id_bytes=16)]
    shares: Annotated[ShareSet | None, Field(4)]


@dataclass(frozen=True)
class NewHolder:
    enrolment: Annotated[Signed, Field(1)]
    sealed_name: Annotated[bytes, Field(2)]


@dataclass(frozen=True)
class Generation:
    kem_key: Annotated[bytes, Field(1)]
    sealed_older: Annotated[bytes, Field(2)]


@dataclass(frozen=True)
class Founding:
    name: Annotated[str, Field(1)]
    server: Annotated[bytes, Field(2, id_bytes=32)]


@dataclass(frozen=True)
class AccountLink:
    version: Annotated[int, Field(1)]
    position: Annotated[int, Field(2)]
    account: Annotated[bytes | None, Field(3, id_bytes=32)]
    previous: Annotated[bytes | None, Field(4, id_bytes=32)]
    founding: Annotated[Founding | None, Field(5)]
    signer: Annotated[bytes, Field(6, id_bytes=16)]
    created_at: Annotated[int, Field(7, time=True)]
    add: Annotated[list[NewHolder], Field(8)]
    remove: Annotated[list[bytes], Field(9, id_bytes=16)]
    generation: Annotated[Generation | None, Field(10)]
    deletes_account: Annotated[bool, Field(11)]
    release: Annotated[Signed | None, Field(12)]
    resumes: Annotated[Signed | None, Field(13)]
    request: Annotated[Signed | None, Field(14)]
    revives: Annotated[list[bytes], Field(15, id_bytes=16)]


@dataclass(frozen=True)
class GuardedChange:
    account: Annotated[bytes, Field(1, id_bytes=32)]
    device: Annotated[bytes, Field(2, id_bytes=16)]
    add: Annotated[list[bytes], Field(3, id_bytes=16)]
    remove: Annotated[list[bytes], Field(4, id_bytes=16)]
    deletes_account: Annotated[bool, Field(5)]


@dataclass(frozen=True)
class RecoveryRequest:
    change: Annotated[GuardedChange, Field(1)]


@dataclass(frozen=True)
class Release:
    change: Annotated[GuardedChange, Field(1)]


@dataclass(frozen=True)
class SharesRecord:
    sealed_part: Annotated[bytes, Field(1)]


@dataclass(frozen=True)
class Escrow:
    account: Annotated[bytes, Field(1, id_bytes=32)]
    holder: Annotated[bytes, Field(2, id_bytes=16)]
    envelope: Annotated[bytes, Field(3)]
    lookup: Annotated[bytes | None, Field(4, id_bytes=32)]
    passphrase: Annotated[bytes | None, Field(5)]
    shares: Annotated[SharesRecord | None, Field(6)]


@dataclass(frozen=True)
class PersonBox:
    account: Annotated[bytes, Field(1, id_bytes=32)]
    generation: Annotated[bytes, Field(2, id_bytes=32)]
    recipient: Annotated[bytes, Field(3, id_bytes=16)]
    signer: Annotated[bytes, Field(4, id_bytes=16)]
    ciphertext: Annotated[bytes, Field(5)]


@dataclass(frozen=True)
class EpochBox:
    conversation: Annotated[bytes, Field(1, id_bytes=32)]
    epoch: Annotated[bytes, Field(2, id_bytes=32)]
    recipient: Annotated[bytes, Field(3, id_bytes=32)]
    generation: Annotated[bytes, Field(4, id_bytes=32)]
    signer_account: Annotated[bytes, Field(5, id_bytes=32)]
    signer: Annotated[bytes, Field(6, id_bytes=16)]
    ciphertext: Annotated[bytes, Field(7)]
    is_shared: Annotated[bool, Field(8)]


@dataclass(frozen=True)
class Checkpoint:
    seq: Annotated[int, Field(1)]
    hash: Annotated[bytes, Field(2, id_bytes=32)]
    verified_from: Annotated[int, Field(3)]


@dataclass(frozen=True)
class Member:
    account: Annotated[bytes, Field(1, id_bytes=32)]
    role: Annotated[int, Field(2)]
    head: Annotated[Head, Field(3)]


@dataclass(frozen=True)
class DeletedAccount:
    account: Annotated[bytes, Field(1, id_bytes=32)]
    head: Annotated[Head, Field(2)]


@dataclass(frozen=True)
class ConversationLink:
    version: Annotated[int, Field(1)]
    position: Annotated[int, Field(2)]
    conversation: Annotated[bytes | None, Field(3, id_bytes=32)]
    previous: Annotated[bytes | None, Field(4, id_bytes=32)]
    account: Annotated[bytes, Field(5, id_bytes=32)]
    device: Annotated[bytes, Field(6, id_bytes=16)]
    created_at: Annotated[int, Field(7, time=True)]
    set: Annotated[list[Member], Field(8)]
    remove: Annotated[list[bytes], Field(9, id_bytes=32)]
    sealed_title: Annotated[bytes | None, Field(10)]
    renames: Annotated[bool, Field(11)]
    commitment: Annotated[bytes | None, Field(12, id_bytes=32)]
    checkpoint: Annotated[Checkpoint | None, Field(13)]
    wanted: Annotated[list[bytes], Field(14, id_bytes=32)]
    deleted: Annotated[list[DeletedAccount], Field(15)]
    resumes: Annotated[Signed | None, Field(16)]
    is_backdated: Annotated[bool, Field(17)]
    shares_with: Annotated[list[bytes], Field(18, id_bytes=32)]
    is_imported: Annotated[bool, Field(40)]


@dataclass(frozen=True)
class Target:
    seq: Annotated[int, Field(1)]
    author: Annotated[bytes, Field(2, id_bytes=32)]
    id: Annotated[bytes, Field(3, id_bytes=16)]


@dataclass(frozen=True)
class Header:
    version: Annotated[int, Field(1)]
    conversation: Annotated[bytes, Field(2, id_bytes=32)]
    epoch: Annotated[bytes, Field(3, id_bytes=32)]
    account: Annotated[bytes, Field(4, id_bytes=32)]
    device: Annotated[bytes, Field(5, id_bytes=16)]
    id: Annotated[bytes, Field(6, id_bytes=16)]
    salt: Annotated[bytes, Field(7)]
    body_hash: Annotated[bytes, Field(8, id_bytes=32)]
    checkpoint: Annotated[Checkpoint, Field(9)]
    silent: Annotated[bool, Field(10)]
    deletes: Annotated[Target | None, Field(11)]
    blobs: Annotated[list[bytes], Field(12, id_bytes=16)]
    imported: Annotated[bool, Field(40)]


@dataclass(frozen=True)
class Vouch:
    device: Annotated[bytes, Field(1, id_bytes=16)]
    through: Annotated[int, Field(2)]


@dataclass(frozen=True)
class BlobKey:
    size: Annotated[int, Field(3)]


@dataclass(frozen=True)
class File:
    blob: Annotated[BlobKey, Field(1)]
    name: Annotated[str, Field(2)]
    content_type: Annotated[str, Field(3)]
    caption: Annotated[str | None, Field(4)]
    width: Annotated[int | None, Field(5)]
    height: Annotated[int | None, Field(6)]
    album: Annotated[int | None, Field(8)]
    voice_ms: Annotated[int | None, Field(9)]


@dataclass(frozen=True)
class Edit:
    target: Annotated[Target, Field(1)]
    revision: Annotated[int, Field(2, unbounded=True)]
    sealed_text: Annotated[bytes, Field(3)]


@dataclass(frozen=True)
class Reaction:
    target: Annotated[Target, Field(1)]
    revision: Annotated[int, Field(2, unbounded=True)]
    emoji: Annotated[str | None, Field(3)]


@dataclass(frozen=True)
class Profile:
    revision: Annotated[int, Field(1, unbounded=True)]
    display_name: Annotated[str | None, Field(2)]
    picture: Annotated[bytes | None, Field(3)]


@dataclass(frozen=True)
class ImportedReaction:
    emoji: Annotated[str, Field(1)]
    by: Annotated[list[str], Field(2)]
    count: Annotated[int, Field(3)]


@dataclass(frozen=True)
class Imported:
    source: Annotated[str, Field(1)]
    author: Annotated[str, Field(2)]
    tie: Annotated[int, Field(4)]
    is_late: Annotated[bool, Field(5)]
    lacking_file: Annotated[str | None, Field(6)]
    forwarded_from: Annotated[str | None, Field(7)]
    reactions: Annotated[list[ImportedReaction], Field(8)]


@dataclass(frozen=True)
class Body:
    composed_at: Annotated[int, Field(1, time=True)]
    reply_to: Annotated[Target | None, Field(2)]
    fallback: Annotated[str | None, Field(4)]
    text: Annotated[str | None, Field(5, oneof=True)]
    custom: Annotated[bytes | None, Field(6, oneof=True)]
    vouch: Annotated[Vouch | None, Field(7, oneof=True)]
    file: Annotated[File | None, Field(8, oneof=True)]
    edit: Annotated[Edit | None, Field(9, oneof=True)]
    reaction: Annotated[Reaction | None, Field(10, oneof=True)]
    profile: Annotated[Profile | None, Field(11, oneof=True)]
    group_picture: Annotated[bytes | None, Field(12, oneof=True)]
    is_forwarded: Annotated[bool, Field(13)]
    imported: Annotated[Imported | None, Field(40)]


@dataclass(frozen=True)
class ReadMarker:
    conversation: Annotated[bytes, Field(1, id_bytes=32)]
    account: Annotated[bytes, Field(2, id_bytes=32)]
    device: Annotated[bytes, Field(3, id_bytes=16)]
    through: Annotated[Target, Field(4)]
    is_private: Annotated[bool, Field(6)]
    last_public: Annotated[Signed | None, Field(7)]


@dataclass(frozen=True)
class Mark:
    conversation: Annotated[bytes, Field(1, id_bytes=32)]
    account: Annotated[bytes, Field(2, id_bytes=32)]
    device: Annotated[bytes, Field(3, id_bytes=16)]
    target: Annotated[Target, Field(4)]
    kind: Annotated[int, Field(5)]
    set: Annotated[bool, Field(6)]
    counter: Annotated[int, Field(7)]
    first_by: Annotated[bytes | None, Field(8, id_bytes=16)]
    until: Annotated[int, Field(9, time=True)]


@dataclass(frozen=True)
class Undeletion:
    account: Annotated[bytes, Field(1, id_bytes=32)]
    device: Annotated[bytes, Field(2, id_bytes=16)]
    removed: Annotated[bytes, Field(3, id_bytes=16)]
    since: Annotated[int, Field(4)]


@dataclass(frozen=True)
class SealedVault:
    version: Annotated[int, Field(1)]
    generation: Annotated[bytes, Field(2, id_bytes=32)]
    ciphertext: Annotated[bytes, Field(3)]


@dataclass(frozen=True)
class VaultEntry:
    key: Annotated[bytes, Field(1)]
    value: Annotated[bytes, Field(2)]
    counter: Annotated[int, Field(3)]


@dataclass(frozen=True)
class Vault:
    entries: Annotated[list[VaultEntry], Field(1)]


@dataclass(frozen=True)
class Row:
    seq: Annotated[int, Field(1)]
    accepted_at: Annotated[int, Field(2, time=True)]
    hash_before: Annotated[bytes, Field(3, id_bytes=32)]
    is_link: Annotated[bool, Field(4)]
    record: Annotated[Signed, Field(5)]
    body: Annotated[bytes | None, Field(6)]
    deletion: Annotated[Signed | None, Field(7)]
