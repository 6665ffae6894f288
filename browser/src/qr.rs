//! Reads a QR code from a camera's frame, since most browsers cannot.

use rqrr::PreparedImage;
use wasm_bindgen::prelude::*;

/// The text of the first QR code in the picture, which has four bytes for each pixel.
#[wasm_bindgen(js_name = readQrCode)]
pub fn read_qr_code(width: usize, rgba: &[u8]) -> Option<String> {
    let height = (rgba.len() / 4).checked_div(width)?;
    // Green alone is close enough to brightness, for black on white.
    let green = |x, y| rgba[4 * (y * width + x) + 1];
    let mut picture = PreparedImage::prepare_from_greyscale(width, height, green);
    let (_, text) = picture
        .detect_grids()
        .iter()
        .find_map(|grid| grid.decode().ok())?;
    Some(text)
}
