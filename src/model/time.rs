//! Instants, as stored and compared.

use std::fmt;

use chrono::{DateTime, SecondsFormat, Utc};

/// Milliseconds since 1970, UTC. Cell stamps use the same scale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    pub const ZERO: Time = Time(0);
    /// Later than every real time.
    pub const NEVER: Time = Time(i64::MAX);
    pub const SECOND: i64 = 1000;
    pub const MINUTE: i64 = 60 * Time::SECOND;
    pub const HOUR: i64 = 60 * Time::MINUTE;
    pub const DAY: i64 = 24 * Time::HOUR;
    /// Two clocks that differ by no more than this are both taken to be right.
    pub const SKEW: i64 = 2 * Time::MINUTE;
    /// The years 1 to 9999, which RFC 3339 can write.
    const WRITABLE: std::ops::RangeInclusive<i64> = -62_135_596_800_000..=253_402_300_799_999;

    /// Reads RFC 3339.
    pub fn parse(text: &str) -> Option<Time> {
        DateTime::parse_from_rfc3339(text)
            .ok()
            .map(|time| Time(time.timestamp_millis()))
    }

    pub fn plus(self, millis: i64) -> Time {
        Time(self.0.saturating_add(millis))
    }

    /// Milliseconds from `earlier` to this time.
    pub fn since(self, earlier: Time) -> i64 {
        self.0.saturating_sub(earlier.0)
    }

    /// This time, unless that would fail to come after `previous`.
    pub fn after(self, previous: Time) -> Time {
        self.max(previous.plus(1))
    }

    pub fn is_writable(self) -> bool {
        Time::WRITABLE.contains(&self.0)
    }

    pub fn local(self) -> DateTime<chrono::Local> {
        self.utc().with_timezone(&chrono::Local)
    }

    pub fn utc(self) -> DateTime<Utc> {
        let millis = self.0.clamp(*Time::WRITABLE.start(), *Time::WRITABLE.end());
        DateTime::from_timestamp_millis(millis).unwrap_or_default()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

impl From<Time> for serde_json::Value {
    fn from(time: Time) -> Self {
        time.to_string().into()
    }
}

impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
