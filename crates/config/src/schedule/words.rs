//! Days, times of day and zones as people write them.

use std::iter;

use chrono::{NaiveTime, Weekday};
use chrono_tz::Tz;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WindowError {
    #[error("expected days, hours and a time zone, as in 'Sat 02:00-06:00 Europe/Stockholm'")]
    Shape,
    #[error("`{0}` is not a day of the week, such as Sat")]
    Day(String),
    #[error("`{0}` is not a time of day, such as 02:00")]
    Time(String),
    #[error("`{0}` is not a time zone, such as Europe/Stockholm or UTC")]
    Zone(String),
    #[error("the window ends when it starts; a whole day is 00:00-24:00")]
    Empty,
}

const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Two or more letters of a day's name, or its number in a crontab.
pub fn parse_day(text: &str) -> Result<Weekday, WindowError> {
    let word = text.trim().to_lowercase();
    let from_monday = match word.parse::<u8>() {
        Ok(number @ 0..=7) => Some((number + 6) % 7),
        _ if word.len() < 2 => None,
        _ => (0..).zip(DAYS).find(|(_, name)| name.starts_with(&word)).map(|(number, _)| number),
    };
    from_monday
        .and_then(|number: u8| Weekday::try_from(number).ok())
        .ok_or_else(|| WindowError::Day(text.trim().to_owned()))
}

/// A list such as `Mon-Wed,Sat`. A range may pass Sunday.
pub(super) fn parse_days(text: &str) -> Result<Vec<Weekday>, WindowError> {
    let mut days = Vec::new();
    for part in text.split(',') {
        let range = part.split_once('-').or_else(|| part.split_once(".."));
        let (first, last) = range.unwrap_or((part, part));
        let (first, last) = (parse_day(first)?, parse_day(last)?);
        days.extend(iter::successors(Some(first), |day| (*day != last).then(|| day.succ())));
    }
    Ok(days)
}

/// `2:00`, `02:00:30`, `9pm` or `9:30 PM`. `24:00` is midnight.
pub fn parse_time(text: &str) -> Result<NaiveTime, WindowError> {
    time(&text.trim().to_lowercase()).ok_or_else(|| WindowError::Time(text.trim().to_owned()))
}

fn time(text: &str) -> Option<NaiveTime> {
    let half = |(suffix, hours)| Some((text.strip_suffix(suffix)?, Some(hours)));
    let (clock, half) = [("am", 0), ("pm", 12)].into_iter().find_map(half).unwrap_or((text, None));
    let numbers = clock.trim().split(':').map(|number| number.parse().ok());
    let (hour, minute, second) = match numbers.collect::<Option<Vec<u32>>>()?[..] {
        [hour] => (hour, 0, 0),
        [hour, minute] => (hour, minute, 0),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let hour = match (half, hour) {
        (Some(half), 1..=12) => hour % 12 + half,
        (Some(_), _) => return None,
        (None, 24) if (minute, second) == (0, 0) => 0,
        (None, _) => hour,
    };
    NaiveTime::from_hms_opt(hour, minute, second)
}

pub fn parse_zone(text: &str) -> Result<Tz, WindowError> {
    let zones = chrono_tz::TZ_VARIANTS.iter();
    let zone = zones.copied().find(|zone| zone.name().eq_ignore_ascii_case(text.trim()));
    zone.ok_or_else(|| WindowError::Zone(text.trim().to_owned()))
}
