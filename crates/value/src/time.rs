use std::fmt;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, Timelike};

/// Python's `date` and `datetime`, as YAML timestamps and `now()` give them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Time {
    Date(NaiveDate),
    Naive(NaiveDateTime),
    Zoned(DateTime<FixedOffset>),
}

impl Time {
    /// Python's `isoformat(separator)`.
    pub fn iso(&self, separator: char) -> String {
        let clock = |time: NaiveDateTime| {
            let format = if time.nanosecond() < 1000 { "%T" } else { "%T%.6f" };
            format!("{}{separator}{}", time.date(), time.format(format))
        };
        match self {
            Self::Date(date) => date.to_string(),
            Self::Naive(time) => clock(*time),
            Self::Zoned(time) => format!("{}{}", clock(time.naive_local()), time.offset()),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iso(' '))
    }
}
