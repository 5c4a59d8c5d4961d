//! A length of time, as a flag gives it.

use std::time::Duration;

pub fn parse(age: &str) -> Result<Duration, String> {
    let age = age.trim().to_lowercase();
    if age == "now" || age == "0" {
        return Ok(Duration::ZERO);
    }

    let (number, unit) = age.split_at(age.find(|c: char| !c.is_ascii_digit()).unwrap_or(age.len()));
    let seconds = match unit.trim_start_matches([' ', '.']) {
        "s" | "second" | "seconds" => Some(1),
        "m" | "minute" | "minutes" => Some(60),
        "h" | "hour" | "hours" => Some(3600),
        "d" | "day" | "days" => Some(86_400),
        "w" | "week" | "weeks" => Some(604_800),
        _ => None,
    };
    let total = seconds.and_then(|seconds| number.parse::<u64>().ok()?.checked_mul(seconds));
    total
        .map(Duration::from_secs)
        .ok_or("write a number and one of s, m, h, d and w, as in 30d".into())
}
