"""The rules for one emoji, a display name and a mention."""

import pytest

from heirloom_reader.text_rules import is_display_name, is_one_emoji, mentions

ZWJ = "\u200d"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
EMOJI = ["👍", "👍🏽", "❤", "❤\ufe0f", "©", "1\u20e3", "#\ufe0f\u20e3", "🇵🇹", SCOTLAND, ZWJ.join("👩👩👧👦")]
EMOJI += ["👍" + "🏽" * 15]  # This has exactly 64 bytes.
NOT_EMOJI = ["", "a", "1", "#\ufe0f", "a\u20e3", "🏽", "🇵", "🇵🇹🇵", "👍👍", "👍1", "👍🇵", "👍 ", "👍\n", "👍\u0301"]
NOT_EMOJI += [ZWJ + "👍", "👍" + "🏽" * 16]
NAMES = ["A", "Ana Núñez", "世界", "שלום\u200f", "👩" + ZWJ + "💻", "x" * 64, "😀" * 64, "a\u3164"]
NOT_NAMES = [
    "",
    "x" * 65,
    "a\nb",
    "a\x7f",
    "a\x85b",
    "a\u2028b",
    "a\u202eb",
    "a\u2066",
    "a\u2069",
    "@ana",
    "＠ana",
    "﹫a",
]
NOT_NAMES += [" ", "\u00a0\u3000", "\u3164", "\u2800 \u200b", "\u0640", "\ufe0f\ufeff", "\U000e0041\U000e01ef"]


@pytest.mark.parametrize("text", EMOJI + NOT_EMOJI, ids=ascii)
def test_one_emoji(text: str) -> None:
    assert is_one_emoji(text) == (text in EMOJI)


@pytest.mark.parametrize("text", NAMES + NOT_NAMES, ids=ascii)
def test_a_display_name(text: str) -> None:
    assert is_display_name(text) == (text in NAMES)


@pytest.mark.parametrize(
    "text", ["@kim", "hi @KiM!", "@kim...", "@kim's", "(@kim_)", "世@kim世", "@kimi @kim"], ids=ascii
)
def test_a_mention(text: str) -> None:
    assert mentions(text, "kim")


@pytest.mark.parametrize(
    "text", ["kim", "a@kim", "1@kim", "/@kim", "@kim2", "@kim.x", "@kim--x", "@\u212aim"], ids=ascii
)
def test_no_mention(text: str) -> None:
    assert not mentions(text, "kim")
