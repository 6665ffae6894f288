use std::time::Duration;

use serde_json::{Map, Value};

/// Printed as a table while it grows, and as one line of JSON at the end.
#[derive(Default)]
pub struct Report(Map<String, Value>);

pub struct Figures<'a>(&'a mut Value);

impl Report {
    pub fn section(&mut self, name: &str) -> Figures<'_> {
        println!("{name}");
        Figures(self.0.entry(name).or_insert(Map::new().into()))
    }

    pub fn json(self) -> Value {
        self.0.into()
    }
}

impl Figures<'_> {
    /// Rounded to three digits.
    pub fn put(&mut self, name: &str, value: f64) {
        let value: f64 = format!("{value:.2e}").parse().unwrap();
        println!("  {name:<44}{value:>12}");
        self.0[name] = value.into();
    }

    /// For a count.
    pub fn exactly(&mut self, name: &str, value: usize) {
        println!("  {name:<44}{value:>12}");
        self.0[name] = value.into();
    }

    pub fn time(&mut self, name: &str, time: Duration) {
        self.put(&format!("{name}_ms"), 1000.0 * time.as_secs_f64());
    }

    pub fn percentiles(&mut self, name: &str, mut times: Vec<Duration>) {
        times.sort();
        for percent in [50, 99] {
            self.time(
                &format!("{name}_p{percent}"),
                times[(times.len() * percent).div_ceil(100) - 1],
            );
        }
    }
}
