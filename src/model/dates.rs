//! The one parser for dates and durations as people type them. It matches the whole text or fails.

use anyhow::Result;
use chrono::{
    DateTime, Datelike, Days, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeZone, Weekday,
};

use super::{Code, Time, excerpt};

/// What a distance with no sign, such as `3d`, means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Toward {
    Future,
    Past,
}

/// A length of time. Months and days follow the calendar when added to a date.
#[derive(Default)]
struct Span {
    months: i64,
    days: i64,
    millis: i64,
}

/// Reads a date or a distance from `now`, whose zone applies where the text gives none.
/// As in bd, a lone `m` is months here.
pub fn date<Z: TimeZone>(text: &str, now: &DateTime<Z>, toward: Toward) -> Result<Time> {
    let lower = text
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase();
    absolute(text, &now.timezone())
        .or_else(|| relative(&lower, now, toward))
        .or_else(|| named(&lower, now, toward))
        .filter(|time| time.is_writable())
        .ok_or_else(|| {
            Code::InvalidInput.error(
                format!("cannot read {:?} as a date", excerpt(text, 60)),
                "Use 2027-01-15, \"2027-01-15 10:30\", RFC 3339, +2h, 3d, 2w, tomorrow or \"next monday\".",
            )
        })
}

/// A date as a filter reads it.
pub struct Boundary {
    /// The instant. A day that is named with no time begins at midnight.
    pub start: Time,
    /// Whether the text named a whole day.
    pub is_day: bool,
}

impl Boundary {
    /// The first instant that counts as after it. Midnight belongs to the day that it begins.
    pub fn after(&self) -> Time {
        if self.is_day {
            self.start
        } else {
            self.start.plus(1)
        }
    }
}

/// Reads a date that bounds a filter. [`date`] is for one that is stored, where `tomorrow` keeps
/// the time of day.
pub fn boundary<Z: TimeZone>(text: &str, now: &DateTime<Z>, toward: Toward) -> Result<Boundary> {
    let time = date(text, now, toward)?;
    let lower = text.trim().to_lowercase();
    let last_word = lower.rsplit(' ').next().unwrap_or_default();
    let is_day = ["today", "tomorrow", "yesterday"].contains(&last_word)
        || last_word.parse::<Weekday>().is_ok()
        || (!lower.contains(':') && absolute(text, &now.timezone()).is_some());
    let start = if is_day {
        day_around(time, &now.timezone()).0
    } else {
        time
    };
    Ok(Boundary { start, is_day })
}

/// A warning for a date such as `30m`, which means months although many expect minutes. `time` is
/// its reading.
pub fn months_warning(text: &str, time: Time) -> Option<String> {
    let lower = text.trim().to_lowercase();
    let distance = lower
        .trim_start_matches(['+', '-'])
        .trim_start_matches("in ")
        .trim_end_matches(" ago");
    let number = distance.strip_suffix('m')?.trim();
    number.parse::<f64>().ok()?;
    let day = time.utc().date_naive();
    Some(format!(
        "in a date, {number}m is {number} months, which gives {day}; for minutes, write {number}min"
    ))
}

/// Reads a positive duration, in milliseconds. As in bd, a lone `m` is minutes here.
pub fn duration(text: &str) -> Result<i64> {
    let lower = text.trim().to_lowercase();
    span(lower.strip_prefix('+').unwrap_or(&lower), false)
        .map(|span| (span.months * 30 + span.days) * Time::DAY + span.millis)
        .filter(|millis| *millis > 0)
        .ok_or_else(|| {
            Code::InvalidInput.error(
                format!("cannot read {:?} as a duration", excerpt(text, 60)),
                "Give a positive number and a unit, such as 90s, 30m, 1h30m, 3d or 2w.",
            )
        })
}

/// Writes a duration in its two largest units: `1h30m`, `3d`.
pub fn describe(millis: i64) -> String {
    let units = [
        (Time::DAY, "d"),
        (Time::HOUR, "h"),
        (Time::MINUTE, "m"),
        (Time::SECOND, "s"),
    ];
    let Some(first) = units.iter().position(|(size, _)| millis >= *size) else {
        return format!("{}ms", millis.max(0));
    };
    let (size, name) = units[first];
    match units
        .get(first + 1)
        .map(|(next, unit)| (millis % size / next, unit))
    {
        Some((rest, unit)) if rest > 0 => format!("{}{name}{rest}{unit}", millis / size),
        _ => format!("{}{name}", millis / size),
    }
}

/// Reads a calendar date, year first, with an optional time. `zone` applies if the text has none.
pub fn absolute<Z: TimeZone>(text: &str, zone: &Z) -> Option<Time> {
    let text = text.trim();
    if let Some(time) = Time::parse(text) {
        return Some(time);
    }
    // Only a four-digit year rules out the day-first and month-first readings.
    if !text.get(..4)?.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let text = text
        .to_uppercase()
        .replace(" UTC", "Z")
        .replacen('T', " ", 1)
        .replace('/', "-");
    let clock = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"];
    let zoned = clock
        .iter()
        .find_map(|form| DateTime::parse_from_str(&text, &format!("{form} %#z")).ok());
    if let Some(time) = zoned {
        return Some(Time(time.timestamp_millis()));
    }
    let local = (clock
        .iter()
        .find_map(|form| NaiveDateTime::parse_from_str(&text, form).ok()))
    .or_else(|| Some(NaiveDate::parse_from_str(&text, "%Y-%m-%d").ok()?.into()))?;
    in_zone(local, zone)
}

/// The first and last instants of the day that holds `time`.
pub fn day_around<Z: TimeZone>(time: Time, zone: &Z) -> (Time, Time) {
    let day = time.utc().with_timezone(zone).date_naive();
    let start = |day: Option<NaiveDate>| in_zone(day?.into(), zone);
    (
        start(Some(day)).unwrap_or(time),
        start(day.succ_opt()).map_or(time, |next| next.plus(-1)),
    )
}

/// A wall-clock time that a change to summer time skips means the hour after.
pub fn in_zone<Z: TimeZone>(local: NaiveDateTime, zone: &Z) -> Option<Time> {
    let later = || {
        zone.from_local_datetime(&local.checked_add_signed(chrono::TimeDelta::hours(1))?)
            .earliest()
    };
    zone.from_local_datetime(&local)
        .earliest()
        .or_else(later)
        .map(|time| Time(time.timestamp_millis()))
}

fn relative<Z: TimeZone>(text: &str, now: &DateTime<Z>, toward: Toward) -> Option<Time> {
    let (rest, toward) = if let Some(rest) = text.strip_prefix('+').or(text.strip_prefix("in ")) {
        (rest, Toward::Future)
    } else if let Some(rest) = text.strip_prefix('-').or(text.strip_suffix(" ago")) {
        (rest, Toward::Past)
    } else {
        (text, toward)
    };
    shift(now, &span(rest, true)?, toward)
}

fn shift<Z: TimeZone>(now: &DateTime<Z>, span: &Span, toward: Toward) -> Option<Time> {
    let (months, days) = (
        Months::new(span.months.try_into().ok()?),
        Days::new(span.days.try_into().ok()?),
    );
    let (local, millis) = match toward {
        Toward::Future => (
            now.naive_local()
                .checked_add_months(months)?
                .checked_add_days(days)?,
            span.millis,
        ),
        Toward::Past => (
            now.naive_local()
                .checked_sub_months(months)?
                .checked_sub_days(days)?,
            -span.millis,
        ),
    };
    let day = match (span.months, span.days) {
        (0, 0) => Time(now.timestamp_millis()),
        _ => in_zone(local, &now.timezone())?,
    };
    Some(day.plus(millis))
}

/// `tomorrow`, `next monday`, `last week`, each with an optional `at 10:30`.
fn named<Z: TimeZone>(text: &str, now: &DateTime<Z>, toward: Toward) -> Option<Time> {
    if let Some((day, clock)) = text.rsplit_once(' ')
        && let Ok(clock) = NaiveTime::parse_from_str(clock, "%H:%M")
        && !day.contains(':')
    {
        let day = named(day.strip_suffix(" at").unwrap_or(day), now, toward)?;
        return in_zone(
            day.utc()
                .with_timezone(&now.timezone())
                .date_naive()
                .and_time(clock),
            &now.timezone(),
        );
    }
    let (word, toward) = match text.split_once(' ') {
        Some(("next", word)) => (word, Toward::Future),
        Some(("last", word)) => (word, Toward::Past),
        _ => (text, toward),
    };
    let days = |days| Span {
        days,
        ..Span::default()
    };
    match (text, word) {
        ("now" | "today", _) => Some(Time(now.timestamp_millis())),
        ("tomorrow", _) => shift(now, &days(1), Toward::Future),
        ("yesterday", _) => shift(now, &days(1), Toward::Past),
        (_, "week" | "month" | "year") if word != text => {
            shift(now, &span(&format!("1{word}"), true)?, toward)
        }
        _ => {
            let wanted: Weekday = word.parse().ok()?;
            let gap = match toward {
                Toward::Future => wanted.days_since(now.weekday()),
                Toward::Past => now.weekday().days_since(wanted),
            };
            shift(now, &days(if gap == 0 { 7 } else { gap.into() }), toward)
        }
    }
}

/// One or more of number and unit: `1h30m`, `2 hours`, `1.5h`.
fn span(text: &str, in_date: bool) -> Option<Span> {
    const LONGEST: f64 = 10_000.0 * 366.0 * Time::DAY as f64;
    let (mut total, mut rest, mut parts) = (Span::default(), text.trim(), 0);
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let tail = tail.trim_start();
        let (unit, tail) = tail.split_at(
            tail.find(|c: char| !c.is_ascii_alphabetic())
                .unwrap_or(tail.len()),
        );
        // Beside another unit, as in 1h30m, `m` can only be minutes.
        let lone = parts == 0 && tail.trim().is_empty();
        let (months, size) = match unit {
            "ms" => (0, 1),
            "s" | "sec" | "secs" | "second" | "seconds" => (0, Time::SECOND),
            "m" if in_date && lone => (1, 30 * Time::DAY),
            "m" | "min" | "mins" | "minute" | "minutes" => (0, Time::MINUTE),
            "h" | "hr" | "hrs" | "hour" | "hours" => (0, Time::HOUR),
            "d" | "day" | "days" => (0, Time::DAY),
            "w" | "week" | "weeks" => (0, 7 * Time::DAY),
            "mo" | "month" | "months" => (1, 30 * Time::DAY),
            "y" | "year" | "years" => (12, 365 * Time::DAY),
            _ => return None,
        };
        let number: f64 = number.parse().ok()?;
        parts += 1;
        if number * size as f64 > LONGEST || parts > 8 {
            return None;
        }
        match (number.fract() == 0.0, months, size % Time::DAY) {
            (true, 1.., _) => total.months += number as i64 * months,
            (true, _, 0) => total.days += number as i64 * (size / Time::DAY),
            _ => total.millis += (number * size as f64).round() as i64,
        }
        rest = tail.trim_start();
    }
    (parts > 0).then_some(total)
}

/// A length of time in its largest whole unit.
pub fn roughly(millis: i64) -> String {
    let units = [Time::DAY, Time::HOUR, 60 * Time::SECOND];
    let unit = units
        .into_iter()
        .find(|unit| millis >= *unit)
        .unwrap_or(Time::SECOND);
    describe((millis / unit).max(1) * unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        // A Friday, two hours east of UTC.
        let now = DateTime::parse_from_rfc3339("2027-01-08T12:00:00+02:00").unwrap();
        date(text, &now, Toward::Future)
            .ok()
            .map(|time| time.to_string())
    }

    #[test]
    fn reads_dates() {
        for (text, expected) in [
            ("+2h", "2027-01-08T12:00:00Z"),
            ("3d", "2027-01-11T10:00:00Z"),
            ("-1w", "2027-01-01T10:00:00Z"),
            ("1m", "2027-02-08T10:00:00Z"),
            ("1h30m", "2027-01-08T11:30:00Z"),
            ("in 2 hours", "2027-01-08T12:00:00Z"),
            ("2 days ago", "2027-01-06T10:00:00Z"),
            ("Tomorrow", "2027-01-09T10:00:00Z"),
            ("tomorrow at 09:15", "2027-01-09T07:15:00Z"),
            ("next monday", "2027-01-11T10:00:00Z"),
            ("next friday", "2027-01-15T10:00:00Z"),
            ("next week", "2027-01-15T10:00:00Z"),
            ("2027-01-15", "2027-01-14T22:00:00Z"),
            ("2027-01-15 10:30", "2027-01-15T08:30:00Z"),
            ("2027-01-15T10:30:05", "2027-01-15T08:30:05Z"),
            ("2027-01-15 10:30 -0500", "2027-01-15T15:30:00Z"),
            ("2027-01-15 10:30:00 UTC", "2027-01-15T10:30:00Z"),
        ] {
            assert_eq!(read(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn matches_the_whole_text_or_fails() {
        for text in [
            "",
            "3",
            "3x",
            "tomorrow maybe",
            "01/02/2027",
            "2027-02-30",
            "week",
            "+99999y",
            "in",
            "1..2h",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn reads_and_writes_durations() {
        assert_eq!(duration("30m").unwrap(), 30 * Time::MINUTE);
        assert_eq!(describe(duration("1.5h").unwrap()), "1h30m");
        assert_eq!(duration("2w").unwrap(), 14 * Time::DAY);
        assert!(
            ["0s", "-1h", "30", "soon"]
                .iter()
                .all(|text| duration(text).is_err())
        );
    }
}
