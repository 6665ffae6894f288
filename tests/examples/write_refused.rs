//! Prints `docs/refused.json`.

fn main() {
    println!("{:#}", heirloom_tests::refused_records());
}
