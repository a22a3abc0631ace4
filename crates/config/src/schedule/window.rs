//! Hours that come back every week.

use std::fmt;
use std::str::FromStr;

use chrono::{
    DateTime, Datelike, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Timelike,
    Utc, Weekday,
};
use chrono_tz::Tz;

use super::words::{WindowError, parse_days, parse_time, parse_zone};

/// A window that passes midnight belongs to the day on which it opens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    /// None stands for all.
    days: Vec<Weekday>,
    start: NaiveTime,
    end: NaiveTime,
    /// Without one, the machine's own.
    zone: Option<Tz>,
}

impl Window {
    /// No days means every day. An `end` that is not after `start` is on the next day.
    pub fn new(
        days: impl IntoIterator<Item = Weekday>,
        start: NaiveTime,
        end: NaiveTime,
        zone: Tz,
    ) -> Self {
        Self { days: in_order(days), start, end, zone: Some(zone) }
    }

    pub fn contains(&self, moment: DateTime<Utc>) -> bool {
        self.openings(moment).any(|(opens, closes)| (opens..closes).contains(&moment))
    }

    pub(super) fn next_opening(&self, after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        self.openings(after).map(|(opens, _)| opens).find(|opens| *opens > after)
    }

    /// A moment as the window's clock shows it.
    pub(super) fn show(&self, moment: DateTime<Utc>) -> String {
        const FORM: &str = "%a %F %R %Z";
        match self.zone {
            Some(zone) => moment.with_timezone(&zone).format(FORM).to_string(),
            None => moment.with_timezone(&Local).format(FORM).to_string(),
        }
    }

    /// Looks more than two weeks ahead, since daylight saving can skip a whole window.
    fn openings(
        &self,
        around: DateTime<Utc>,
    ) -> impl Iterator<Item = (DateTime<Utc>, DateTime<Utc>)> {
        (-2..17)
            .filter_map(move |days| around.date_naive().checked_add_signed(TimeDelta::days(days)))
            .filter(|date| self.days.is_empty() || self.days.contains(&date.weekday()))
            .filter_map(|date| self.opening_on(date))
            .filter(|(opens, closes)| opens < closes)
    }

    fn opening_on(&self, date: NaiveDate) -> Option<(DateTime<Utc>, DateTime<Utc>)> {
        let last_date = if self.end > self.start { date } else { date.succ_opt()? };
        let moment = |clock| match &self.zone {
            Some(zone) => first_reached(zone, clock),
            None => first_reached(&Local, clock),
        };
        Some((moment(date.and_time(self.start))?, moment(last_date.and_time(self.end))?))
    }
}

/// When the zone's clock first shows `clock`, or jumps past it.
fn first_reached(zone: &impl TimeZone, clock: NaiveDateTime) -> Option<DateTime<Utc>> {
    (0..=24 * 60).find_map(|minutes| {
        let moments = zone.from_local_datetime(&(clock + TimeDelta::minutes(minutes)));
        let moments = moments.map(|moment| moment.to_utc());
        moments.earliest().min(moments.latest())
    })
}

fn in_order(days: impl IntoIterator<Item = Weekday>) -> Vec<Weekday> {
    let mut days = Vec::from_iter(days);
    days.sort_by_key(Weekday::num_days_from_monday);
    days.dedup();
    days
}

impl FromStr for Window {
    type Err = WindowError;

    fn from_str(text: &str) -> Result<Self, WindowError> {
        let words: Vec<_> = text.split_whitespace().collect();
        let hours = words.iter().position(|word| word.contains(':')).ok_or(WindowError::Shape)?;
        let (from, to) = words[hours].split_once('-').ok_or(WindowError::Shape)?;
        let (start, end) = (parse_time(from)?, parse_time(to)?);
        if start == end && !to.starts_with("24") {
            return Err(WindowError::Empty);
        }
        let days = if hours == 0 { Vec::new() } else { parse_days(&words[..hours].join(" "))? };
        let zone = match words[hours + 1..] {
            [] => None,
            [zone] => Some(parse_zone(zone)?),
            _ => return Err(WindowError::Shape),
        };
        Ok(Self { days: in_order(days), start, end, zone })
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clock =
            |time: NaiveTime| time.format(if time.second() == 0 { "%R" } else { "%T" }).to_string();
        let days: Vec<_> = self.days.iter().map(Weekday::to_string).collect();
        let end = if self.end == NaiveTime::MIN { "24:00".to_owned() } else { clock(self.end) };
        let zone = self.zone.map_or("", Tz::name);
        f.write_str(format!("{} {}-{end} {zone}", days.join(","), clock(self.start)).trim())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> DateTime<Utc> {
        format!("{text}:00Z").parse().unwrap()
    }

    /// Checks the minutes on both sides of both edges.
    #[track_caller]
    fn assert_open(window: &str, opens: &str, closes: &str) {
        let window: Window = window.parse().unwrap();
        let (opens, closes, minute) = (at(opens), at(closes), TimeDelta::minutes(1));
        let seen = [opens - minute, opens, closes - minute, closes].map(|it| window.contains(it));
        assert_eq!(seen, [false, true, true, false]);
        assert_eq!(window.next_opening(opens - minute), Some(opens));
    }

    #[test]
    fn a_window_follows_its_zone_through_the_year() {
        assert_open("Sat 02:00-06:00 Europe/Stockholm", "2026-01-03T01:00", "2026-01-03T05:00");
        assert_open("Sat 02:00-06:00 Europe/Stockholm", "2026-07-04T00:00", "2026-07-04T04:00");
        assert_open("Mon 00:00-24:00 Pacific/Kiritimati", "2026-01-04T10:00", "2026-01-05T10:00");
    }

    #[test]
    fn a_night_belongs_to_the_day_that_it_starts_on() {
        assert_open("Fri 22:00-04:00 UTC", "2026-01-02T22:00", "2026-01-03T04:00");
        let window: Window = "Fri 22:00-04:00 UTC".parse().unwrap();
        assert!(!window.contains(at("2026-01-02T03:00")));
    }

    #[test]
    fn a_skipped_time_is_the_jump_and_a_repeated_time_is_its_first() {
        assert_open("Sun 02:30-06:00 Europe/Stockholm", "2026-03-29T01:00", "2026-03-29T04:00");
        assert_open("Sun 02:30-06:00 Europe/Stockholm", "2026-10-25T00:30", "2026-10-25T05:00");
        let skipped: Window = "Sun 02:10-02:50 Europe/Stockholm".parse().unwrap();
        assert_eq!(skipped.next_opening(at("2026-03-22T12:00")), Some(at("2026-04-05T00:10")));
    }

    #[test]
    fn a_window_is_shown_as_it_can_be_read() {
        for (text, shown) in [
            ("fri-mon, wednesday 2:00-6:30:15 utc", "Mon,Wed,Fri,Sat,Sun 02:00-06:30:15 UTC"),
            ("Mon..Tue 22:00-00:00", "Mon,Tue 22:00-24:00"),
            ("9:00pm-12:30am Asia/Tokyo", "21:00-00:30 Asia/Tokyo"),
        ] {
            let window: Window = text.parse().unwrap();
            assert_eq!(window.to_string(), shown);
            assert_eq!(shown.parse(), Ok(window));
        }
    }
}
