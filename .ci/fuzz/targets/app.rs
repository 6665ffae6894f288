#![no_main]

#[allow(dead_code)] // Only the app reads what is parsed.
#[path = "../../../cli/src/app/calls/requests.rs"]
mod requests;

use requests::{Account, Chats, People, Setup};
use serde_json::{Map, Value, from_slice};

/// A route and a call on each line.
const CALLS: &str = include_str!("../../../cli/tests/command/app-calls.txt");

libfuzzer_sys::fuzz_target!(
    init: heirloom_fuzz::sow("app", CALLS.lines().filter_map(|line| Some(line.split_once(' ')?.1))),
    |input: &[u8]| {
        let routes = [
            from_slice::<Setup>(input).is_ok(),
            from_slice::<Account>(input).is_ok(),
            from_slice::<Chats>(input).is_ok(),
            from_slice::<People>(input).is_ok(),
        ];
        // Serde skips an unknown field without looking at its text, which may then be no JSON
        // value.
        if let (true, Ok(call)) = (routes.contains(&true), from_slice::<Value>(input)) {
            assert_eq!(call.as_object().map(Map::len), Some(1), "what was taken is not one call");
        }
    }
);
