//! Crockford's base 32, read the way people type it.

use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
pub(crate) const GROUP: usize = 5;
/// Stands for a letter that is no symbol. It always counts as a wrong one.
pub(crate) const UNREADABLE: u8 = 32;

pub(crate) type Symbols = Zeroizing<Vec<u8>>;

/// The symbols of `text`, without its spacing and punctuation.
pub(crate) fn symbols(text: &str) -> Symbols {
    // Sized once, so that growing leaves no copy behind.
    let mut symbols = Zeroizing::new(Vec::with_capacity(text.len()));
    symbols.extend(
        text.nfkc()
            .filter(|letter| letter.is_alphanumeric())
            .flat_map(char::to_uppercase)
            .map(symbol),
    );
    symbols
}

fn symbol(letter: char) -> u8 {
    // Cyrillic and Greek capitals that look like Latin ones come from typing with another keyboard
    // layout.
    const ALIKE: [(&str, char); 14] = [
        ("OОΟ", '0'),
        ("ILІΙ", '1'),
        ("АΑ", 'A'),
        ("ВΒ", 'B'),
        ("С", 'C'),
        ("ЕΕ", 'E'),
        ("НΗ", 'H'),
        ("КΚ", 'K'),
        ("МΜ", 'M'),
        ("Ν", 'N'),
        ("РΡ", 'P'),
        ("ТΤ", 'T'),
        ("ХΧ", 'X'),
        ("УΥ", 'Y'),
    ];
    let value = |letter: char| {
        ALPHABET
            .iter()
            .position(|symbol| char::from(*symbol) == letter)
    };
    let alike = || {
        ALIKE
            .iter()
            .find(|(alikes, _)| alikes.contains(letter))
            .and_then(|(_, latin)| value(*latin))
    };
    value(letter)
        .or_else(alike)
        .map_or(UNREADABLE, |value| value as u8)
}

/// Writes symbols in groups of five.
pub(crate) fn spell(symbols: &[u8]) -> Zeroizing<String> {
    let mut text = Zeroizing::new(String::with_capacity(2 * symbols.len()));
    for (index, symbol) in symbols.iter().enumerate() {
        if index > 0 && index % GROUP == 0 {
            text.push('-');
        }
        text.push(ALPHABET[usize::from(*symbol)].into());
    }
    text
}

/// The first bits of `bytes`, five to a symbol, most significant first.
pub(crate) fn leading_symbols<const N: usize>(bytes: &[u8; 32]) -> [u8; N] {
    std::array::from_fn(|index| {
        let (byte, bit) = (index * 5 / 8, index * 5 % 8);
        (u16::from_be_bytes([bytes[byte], bytes[byte + 1]]) >> (11 - bit)) as u8 & 31
    })
}

/// The bytes whose bits `symbols` spell, most significant first. Any bits left over are dropped.
pub(crate) fn to_bytes(symbols: &[u8]) -> Zeroizing<Vec<u8>> {
    let bit = |at: usize| (symbols[at / 5] >> (4 - at % 5)) & 1;
    let byte = |index: usize| (0..8).fold(0, |byte, at| byte << 1 | bit(8 * index + at));
    Zeroizing::new((0..symbols.len() * 5 / 8).map(byte).collect())
}
