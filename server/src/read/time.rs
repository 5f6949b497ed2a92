//! Moments, stored as Unix milliseconds and shown in RFC 3339.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use super::{Error, Result};

pub(crate) const DAY: i64 = 86_400_000;
/// The last moment that RFC 3339 can write.
const END: i64 = 253_402_300_799_999;

/// A moment in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub(crate) struct Time(pub i64);

impl Time {
    /// Reads a moment, a date, or a span before now such as `7d`.
    pub fn parse_since(text: &str) -> Result<Self> {
        let moment = humantime::parse_rfc3339_weak(text);
        let date = || humantime::parse_rfc3339(&format!("{text}T00:00:00Z"));
        let before_now = |span| Self(crate::store::now() - milliseconds(span));
        let span = |_| humantime::parse_duration(text).map(before_now);
        moment.or_else(|_| date()).map(Self::of).or_else(span).map_err(|_| {
            let forms = "a UTC time such as 2030-01-31T12:00:00Z, a date, or a span such as 7d";
            Error::Parameter(format!("bad parameter: since: {text:?} is not {forms}"))
        })
    }

    /// How long ago it was.
    pub fn age(self) -> Duration {
        SystemTime::now().duration_since(self.system()).unwrap_or_default()
    }

    pub fn date(self) -> String {
        self.to_string()[.."YYYY-MM-DD".len()].to_owned()
    }

    fn of(time: SystemTime) -> Self {
        Self(milliseconds(time.duration_since(UNIX_EPOCH).unwrap_or_default()))
    }

    fn system(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_millis(self.0.clamp(0, END) as u64)
    }
}

fn milliseconds(span: Duration) -> i64 {
    span.as_millis().min(END as u128) as i64
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_millis(self.system()).fmt(f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
