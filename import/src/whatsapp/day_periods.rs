//! The words by which a clock of twelve hours says which half of the day it means. Each is in lower
//! case, without dots or spaces.

const BEFORE_NOON: &str = "am vorm morgens vm fm ap de dop dopoledne pd pg sa öö πμ дп ص صباحًا \
    قظ قبلازظهر صبح לפנה״צ 上午 早上 清晨 凌晨 午前 오전 새벽 पूर्वाह्न पू सुबह मपू सकाळी পূর্বাহ্ণ সকাল முற்பகல் \
    පෙව ጥዋት နံနက် ก่อนเที่ยง ກ່ອນທ່ຽງ priešpiet priekšp претпл fh rn to damanhã damadrugada \
    delamañana delamadrugada dumatin pagi утра";

const AFTER_NOON: &str = "pm nachm nachmittags abends nm em ip du odp odpoledne md ptg ch ös μμ пп م \
    مساءً بظ بعدازظهر عصر אחה״צ 下午 傍晚 午後 오후 저녁 अपराह्न अ शाम मउ অপরাহ্ণ বিকাল সন্ধ্যা பிற்பகல் \
    පව ከሰዓት ညနေ หลังเที่ยง ຫຼັງທ່ຽງ popiet pēcp попл eh in tk datarde delatarde dusoir sore вечера";

/// These span noon: 11 is before it, and 1 after.
const MIDDAY: &str = "中午 mittags दोपहर दुपारी দুপুর delmediodía meio-dia siang дня";

/// These span midnight.
const NIGHT: &str = "晚上 半夜 밤 nachts रात रात्री রাত্রি danoite delanoche malam ночи";

/// The hour from 0 to 23, or `None` if the word is not known.
pub(super) fn hour_of_day(period: &str, hour: i8) -> Option<i8> {
    if period.is_empty() {
        return Some(hour);
    }
    let is_among = |words: &str| words.split(' ').any(|word| word == period);
    let on_dial = hour % 12;
    let is_after_noon = if is_among(BEFORE_NOON) {
        false
    } else if is_among(AFTER_NOON) {
        true
    } else if is_among(MIDDAY) {
        on_dial < 10
    } else if is_among(NIGHT) {
        on_dial >= 6
    } else {
        return None;
    };
    if is_after_noon || hour > 12 {
        Some(on_dial + 12)
    } else {
        Some(on_dial)
    }
}

/// Whether the word is of a language that may write a year of two digits first.
pub(super) fn may_have_year_first(period: &str) -> bool {
    let is_east_asian = period.chars().any(|letter| letter >= '\u{3000}');
    is_east_asian || ["पूर्वाह्न", "अपराह्न", "fm", "em"].contains(&period)
}
