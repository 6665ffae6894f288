//! Time, and what Linux says of a process.

use std::{
    fs,
    time::{Duration, Instant},
};

const TICKS_PER_SECOND: f64 = 100.0;

pub async fn timed<T>(work: impl Future<Output = T>) -> (T, Duration) {
    let began = Instant::now();
    (work.await, began.elapsed())
}

/// 200 times, each after a pause of 100 ms.
pub async fn when_idle(mut sample: impl AsyncFnMut() -> Duration) -> Vec<Duration> {
    let mut times = Vec::new();
    for _ in 0..200 {
        tokio::time::sleep(Duration::from_millis(100)).await;
        times.push(sample().await);
    }
    times
}

/// The user and system time of a process itself, and then those of the children that it has waited
/// for. They are all missing if it has ended.
fn cpu_times(process: u32) -> Vec<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    let seconds = |ticks: &str| ticks.parse::<f64>().unwrap() / TICKS_PER_SECOND;
    fields.skip(11).take(4).map(seconds).collect()
}

pub fn cpu_seconds_of_ended_children() -> f64 {
    cpu_times(std::process::id())[2..].iter().sum()
}

/// User and system time of a process and its descendants. One that has ended has none.
pub fn cpu_seconds(process: u32) -> f64 {
    let own: f64 = cpu_times(process).iter().sum();
    let parent_of = |child: &u32| {
        let stat = fs::read_to_string(format!("/proc/{child}/stat")).ok()?;
        stat.rsplit(')')
            .next()?
            .split_whitespace()
            .nth(1)?
            .parse()
            .ok()
    };
    let all = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    own + all
        .filter(|child| parent_of(child) == Some(process))
        .map(cpu_seconds)
        .sum::<f64>()
}
