"""The rules under "Amendments" for one emoji, a display name and a mention."""

import unicodedata

import regex

_EMOJI = regex.compile(
    r"[0-9#*]\uFE0F?\u20E3"
    r"|\p{Regional_Indicator}{2}"
    r"|\p{Extended_Pictographic}[\p{Extended_Pictographic}\p{Emoji_Component}]*"
)
_FORBIDDEN = regex.compile(r"[\p{Cc}\u2028-\u202E\u2066-\u2069]")
_BLANK = regex.compile(
    r"[\p{White_Space}\u00AD\u034F\u061C\u0640\u115F\u1160\u180E\u200B-\u200F\u2060-\u206F\u2800\u3164"
    r"\uFE00-\uFE0F\uFEFF\uFFA0\U000E0000-\U000E007F\U000E0100-\U000E01EF]*"
)


def is_one_emoji(text: str) -> bool:
    return len(text.encode()) <= 64 and bool(_EMOJI.fullmatch(text)) and len(regex.findall(r"\X", text)) == 1


def is_display_name(text: str) -> bool:
    if len(text) > 64 or _FORBIDDEN.search(text) or _BLANK.fullmatch(text):
        return False
    return "@" not in unicodedata.normalize("NFKC", text)


def mentions(text: str | None, name: str) -> bool:
    pattern = rf"(?<![a-z0-9/])@{regex.escape(name)}(?![._-]*[a-z0-9])"
    return bool(regex.search(pattern, text or "", regex.ASCII | regex.IGNORECASE))
