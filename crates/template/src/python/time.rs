//! `datetime`, `date` and `timedelta`.

use std::fmt::Write;

use chrono::format::{Parsed, StrftimeItems};
use chrono::{
    DateTime, Datelike, FixedOffset, Local, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound,
    TimeDelta, Timelike, Utc,
};
use refit_value::Time;

use crate::Result;
use crate::call::{Argument, Call};
use crate::object::{Object, float_to_int, int_to_float};
use crate::plugins::Table;
use crate::syntax::tree::Operator;

pub const METHODS: Table = &[
    ("strftime", |call| {
        let [this, format] = call.bind(["self", "format"])?;
        Ok(strftime(moment(&this)?, &format.text()?).into())
    }),
    ("isoformat", iso_format),
    ("ctime", |call| Ok(strftime(moment(&call.only()?)?, "%c").into())),
    ("timestamp", |call| {
        Ok((int_to_float(zoned(moment(&call.only()?)?).timestamp_micros()) / 1e6).into())
    }),
    ("date", |call| Ok(Object::Time(Time::Date(clock(moment(&call.only()?)?).date())))),
    ("weekday", |call| Ok(clock(moment(&call.only()?)?).weekday().num_days_from_monday().into())),
    ("isoweekday", |call| Ok(clock(moment(&call.only()?)?).weekday().number_from_monday().into())),
    ("isocalendar", |call| {
        let time = clock(moment(&call.only()?)?);
        let (week, day) = (time.iso_week(), time.weekday().number_from_monday());
        Ok(Object::tuple([i64::from(week.year()), week.week().into(), day.into()]))
    }),
    ("astimezone", |call| {
        let local = zoned(moment(&call.only()?)?).with_timezone(&Local);
        Ok(Object::Time(Time::Zoned(local.fixed_offset())))
    }),
    ("replace", replace),
    ("fromtimestamp", |call| from_timestamp_method(call, false)),
    ("utcfromtimestamp", |call| from_timestamp_method(call, true)),
    ("strptime", |call| {
        let [_, text, format] = call.bind(["self", "date_string", "format"])?;
        strptime(&text.text()?, &format.text()?).map(Object::Time)
    }),
];

pub const DURATION_METHODS: Table = &[("total_seconds", |call| {
    Ok(match call.only()?.raw()? {
        Object::Duration(duration) => duration.as_seconds_f64().into(),
        _ => Object::None,
    })
})];

fn moment(argument: &Argument<'_>) -> Result<Time> {
    match argument.object()? {
        Object::Time(time) => Ok(time),
        other => Err(argument.mistyped("a datetime", &other)),
    }
}

/// What the wall clock shows.
fn clock(time: Time) -> NaiveDateTime {
    match time {
        Time::Date(date) => date.and_time(NaiveTime::MIN),
        Time::Naive(time) => time,
        Time::Zoned(time) => time.naive_local(),
    }
}

/// A time of the same kind and zone, with another wall clock.
fn with_clock(time: Time, clock: NaiveDateTime) -> Option<Object> {
    Some(Object::Time(match time {
        _ if !(1..=9999).contains(&clock.year()) => return None,
        Time::Date(_) => Time::Date(clock.date()),
        Time::Naive(_) => Time::Naive(clock),
        Time::Zoned(time) => Time::Zoned(clock.and_local_timezone(*time.offset()).single()?),
    }))
}

/// A time with no zone is local.
fn zoned(time: Time) -> DateTime<FixedOffset> {
    match (time, clock(time).and_local_timezone(Local).earliest()) {
        (Time::Zoned(time), _) => time,
        (_, Some(local)) => local.fixed_offset(),
        (_, None) => clock(time).and_utc().fixed_offset(),
    }
}

pub fn now(call: Call<'_>) -> Result<Object> {
    let [utc, format] = call.bind(["utc", "fmt"])?;
    utc.cx.mark_volatile();
    let now = Time::Naive(clock(in_zone(Utc::now().trunc_subsecs(6), utc.flag()?)));
    Ok(if format.flag()? { strftime(now, &format.text()?).into() } else { Object::Time(now) })
}

pub fn in_zone(time: DateTime<Utc>, utc: bool) -> Time {
    Time::Zoned(if utc { time.fixed_offset() } else { time.with_timezone(&Local).fixed_offset() })
}

pub fn from_timestamp(seconds: f64) -> Result<DateTime<Utc>> {
    DateTime::from_timestamp_micros(float_to_int((seconds * 1e6).round())?)
        .filter(|time| (1..=9999).contains(&time.year()))
        .ok_or_else(out_of_range)
}

fn from_timestamp_method(call: Call<'_>, utc: bool) -> Result<Object> {
    let [_, seconds] = call.bind(["self", "timestamp"])?;
    Ok(Object::Time(Time::Naive(clock(in_zone(from_timestamp(seconds.float()?)?, utc)))))
}

fn out_of_range() -> crate::TemplateError {
    invalid!("the date is out of range")
}

pub fn attribute(subject: &Object, name: &str) -> Option<Object> {
    if let Object::Duration(duration) = subject {
        let at = ["days", "seconds", "microseconds"].iter().position(|known| *known == name)?;
        return Some(duration_parts(*duration)[at].into());
    }
    let Object::Time(time) = *subject else { return None };
    let known = if let Time::Date(_) = time { &FIELDS[..3] } else { &FIELDS };
    Some(fields(clock(time))[known.iter().position(|known| *known == name)?].into())
}

const FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "microsecond"];

fn fields(time: NaiveDateTime) -> [u32; 7] {
    let (year, micros) = (time.year().unsigned_abs(), time.nanosecond() / 1000);
    [year, time.month(), time.day(), time.hour(), time.minute(), time.second(), micros]
}

fn replace(mut call: Call<'_>) -> Result<Object> {
    let [this] = call.take(["self"]);
    let mut time = moment(&this)?;
    if let (Some(Object::None), Time::Zoned(_)) = (call.option("tzinfo").given, time) {
        time = Time::Naive(clock(time));
    }
    let mut values = fields(clock(time));
    for (value, given) in values.iter_mut().zip(call.bind(FIELDS)?) {
        *value = given.int_or((*value).into())?.try_into().map_err(|_| out_of_range())?;
    }
    let [year, month, day, hour, minute, second, micros] = values;
    NaiveDate::from_ymd_opt(year.cast_signed(), month, day)
        .and_then(|date| with_clock(time, date.and_hms_micro_opt(hour, minute, second, micros)?))
        .ok_or_else(out_of_range)
}

fn iso_format(call: Call<'_>) -> Result<Object> {
    let [this, separator, precision] = call.bind(["self", "sep", "timespec"])?;
    let (time, separator) = (moment(&this)?, separator.string_or("T")?);
    let format = match precision.string_or("auto")?.as_str() {
        "auto" => return Ok(time.iso(separator.chars().next().unwrap_or('T')).into()),
        "hours" => "%H",
        "minutes" => "%R",
        "seconds" => "%T",
        "milliseconds" => "%T%.3f",
        "microseconds" => "%T%.6f",
        other => return Err(invalid!("unknown timespec '{other}'")),
    };
    let zone = if let Time::Zoned(time) = time { time.offset().to_string() } else { String::new() };
    Ok(format!("{}{separator}{}{zone}", clock(time).date(), clock(time).format(format)).into())
}

/// Directives that the C library lacks stay as they are.
pub fn strftime(time: Time, format: &str) -> String {
    let (mut out, mut rest, full) = (String::new(), format, zoned(time));
    while let Some(at) = rest.find('%') {
        out.push_str(&rest[..at]);
        let letter = rest[at + 1..].trim_start_matches(['-', '_', '0', '^', 'E', 'O']);
        let after = letter.get(letter.chars().next().map_or(0, char::len_utf8)..).unwrap_or("");
        let directive = &rest[at..rest.len() - after.len()];
        // `E` and `O` ask for a locale's other forms, of which English has none.
        let plain = directive.replace(['^', 'E', 'O'], "");
        let mut text = String::new();
        let written = match plain.as_str() {
            "%z" | "%Z" if !matches!(time, Time::Zoned(_)) => Ok(()),
            "%Z" => text.write_str(&zone_name(full)),
            "%f" => write!(text, "{}", full.format("%6f")),
            other => write!(text, "{}", full.format(other)),
        };
        match written {
            Ok(()) if directive.contains('^') => out.push_str(&text.to_uppercase()),
            Ok(()) => out.push_str(&text),
            Err(_) => out.push_str(directive),
        }
        rest = after;
    }
    out + rest
}

/// A time keeps only its offset, so one with the jump host's is taken to be in the jump host's zone.
fn zone_name(time: DateTime<FixedOffset>) -> String {
    let local = local_zone().map(|zone| time.with_timezone(&zone));
    match local.filter(|local| local.naive_local() == time.naive_local()) {
        Some(local) => local.format("%Z").to_string(),
        None if time.offset().local_minus_utc() == 0 => "UTC".to_owned(),
        None => format!("UTC{}", time.offset()),
    }
}

fn local_zone() -> Option<chrono_tz::Tz> {
    let linked = || Some(std::fs::read_link("/etc/localtime").ok()?.to_str()?.to_owned());
    let name = std::env::var("TZ").ok().or_else(linked);
    let name = name.or_else(|| std::fs::read_to_string("/etc/timezone").ok())?;
    name.rsplit("zoneinfo/").next()?.trim().trim_start_matches(':').parse().ok()
}

pub fn strptime(text: &str, format: &str) -> Result<Time> {
    // chrono's `%f` counts nanoseconds, and its `%z` does not accept `Z`.
    let adapted = format.replace(".%f", "%.f").replace("%f", "%6f").replace("%z", "%#z");
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text, StrftimeItems::new(&adapted))
        .ok()
        .and_then(|()| complete(&parsed))
        .ok_or_else(|| invalid!("time data '{text}' does not match format '{format}'"))
}

/// Python starts from 1900-01-01 00:00:00, where chrono wants every field.
fn complete(parsed: &Parsed) -> Option<Time> {
    let short_year = parsed.year_mod_100().map(|year| year + if year < 69 { 2000 } else { 1900 });
    let year = parsed.year().or(short_year).unwrap_or(1900);
    let is_by_week = parsed.weekday().is_some()
        && parsed.isoweek().or(parsed.week_from_mon()).or(parsed.week_from_sun()).is_some();
    let date = match parsed.ordinal() {
        _ if parsed.timestamp().is_some() => None,
        Some(day) => NaiveDate::from_yo_opt(year, day),
        None if is_by_week => parsed.to_naive_date().ok(),
        None => {
            NaiveDate::from_ymd_opt(year, parsed.month().unwrap_or(1), parsed.day().unwrap_or(1))
        }
    };
    let hour = parsed.hour_div_12().unwrap_or(0) * 12 + parsed.hour_mod_12().unwrap_or(0);
    let [minute, second, nanos] =
        [parsed.minute(), parsed.second(), parsed.nanosecond()].map(Option::unwrap_or_default);
    let clock = date?.and_hms_micro_opt(hour, minute, second, nanos / 1000)?;
    Some(match parsed.offset() {
        Some(east) => Time::Zoned(clock.and_local_timezone(FixedOffset::east_opt(east)?).single()?),
        None => Time::Naive(clock),
    })
}

/// Nothing for times of different kinds.
pub fn difference(later: Time, earlier: Time) -> Option<TimeDelta> {
    match (later, earlier) {
        (Time::Date(a), Time::Date(b)) => Some(a - b),
        (Time::Naive(a), Time::Naive(b)) => Some(a - b),
        (Time::Zoned(a), Time::Zoned(b)) => Some(a - b),
        _ => None,
    }
}

/// Nothing if the operator does not apply to these types.
pub fn arithmetic(operator: Operator, left: &Object, right: &Object) -> Option<Result<Object>> {
    use Object::{Duration, Time};
    use Operator::{Add, Divide, Multiply, Subtract};
    let shifted = |time, by| with_clock(time, clock(time).checked_add_signed(by)?);
    let scaled = |duration: &TimeDelta, factor: f64| {
        let micros = float_to_int((duration.as_seconds_f64() * 1e6 * factor).round()).ok()?;
        Some(Duration(TimeDelta::microseconds(micros)))
    };
    let result = match (operator, left, right) {
        (Subtract, Time(a), Time(b)) => Some(Duration(difference(*a, *b)?)),
        (Add, Time(time), Duration(by)) | (Add, Duration(by), Time(time)) => shifted(*time, *by),
        (Subtract, Time(time), Duration(by)) => shifted(*time, -*by),
        (Add, Duration(a), Duration(b)) => a.checked_add(b).map(Duration),
        (Subtract, Duration(a), Duration(b)) => a.checked_sub(b).map(Duration),
        (Divide, Duration(a), Duration(b)) => {
            Some((a.as_seconds_f64() / b.as_seconds_f64()).into())
        }
        (Divide, Duration(duration), by) => scaled(duration, 1.0 / by.as_float()?),
        (Multiply, Duration(duration), by) | (Multiply, by, Duration(duration)) => {
            scaled(duration, by.as_float()?)
        }
        _ => return None,
    };
    Some(result.ok_or_else(out_of_range))
}

/// Days, seconds and microseconds. Only the days can be negative.
fn duration_parts(duration: TimeDelta) -> [i64; 3] {
    const DAY: i64 = 86_400_000_000;
    let micros = duration.num_microseconds().unwrap_or(i64::MAX);
    [micros.div_euclid(DAY), micros.rem_euclid(DAY) / 1_000_000, micros.rem_euclid(1_000_000)]
}

pub fn duration_text(duration: TimeDelta) -> String {
    let [days, seconds, micros] = duration_parts(duration);
    let days = match days {
        0 => String::new(),
        1 | -1 => format!("{days} day, "),
        _ => format!("{days} days, "),
    };
    let fraction = if micros == 0 { String::new() } else { format!(".{micros:06}") };
    format!("{days}{}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
