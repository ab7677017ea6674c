//! Values that are text in JSON and in a query.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, SchemaFormat, Type};
use utoipa::{PartialSchema, ToSchema};

macro_rules! as_text {
    ($(#[doc = $words:literal] $name:ident($inner:ty), $format:expr, $example:literal;)*) => {$(
        #[doc = $words]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(pub $inner);

        impl From<$inner> for $name {
            fn from(inner: $inner) -> Self {
                Self(inner)
            }
        }

        impl From<$name> for $inner {
            fn from(text: $name) -> Self {
                text.0
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl ToSchema for $name {}

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                let format: Option<&str> = $format;
                ObjectBuilder::new()
                    .schema_type(Type::String)
                    .format(format.map(|name| SchemaFormat::Custom(name.into())))
                    .description(Some($words.trim()))
                    .examples([$example])
                    .into()
            }
        }
    )*};
}

as_text! {
    /// A time, as in RFC 3339, to the millisecond.
    Time(SystemTime), Some("date-time"), "2030-01-31T09:30:00.000Z";
    /// A duration, as in ISO 8601, or like `90s`.
    Span(Duration), None, "1s";
    /// A position in the journal, or an RFC 3339 time.
    Moment(perdure::Moment), None, "7";
    /// A worker's hold on a job.
    Lease(perdure::Lease), Some("uuid"), "67e55044-10b1-426f-9247-bb680e5fe0c8";
    /// A position with the hash of the whole journal up to there, as `POSITION:HASH`.
    Head(perdure::Head), None, "7:0000000000000000000000000000000000000000000000000000000000000000";
}

impl Ord for Time {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for Time {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Timestamp::try_from(self.0) {
            Ok(time) => write!(f, "{time:.3}"),
            Err(_) => f.write_str("beyond the year 9999"),
        }
    }
}

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = text.parse::<Timestamp>().ok().and_then(|time| time.try_into().ok());
        time.map(Self).ok_or("expected a time like 2030-01-31T09:30:00Z")
    }
}

/// Rounded up to the millisecond, as the engine would.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ms = self.0.as_nanos().div_ceil(1_000_000);
        write!(f, "PT{}.{:03}S", ms / 1000, ms % 1000)
    }
}

impl FromStr for Span {
    type Err = perdure::Error;

    fn from_str(text: &str) -> perdure::Result<Self> {
        perdure::parse_duration(text).map(Self)
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            perdure::Moment::Position(position) => position.fmt(f),
            perdure::Moment::Time(time) => Time(time).fmt(f),
            other => write!(f, "{other:?}"),
        }
    }
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let moment =
            text.parse::<u64>().map(Into::into).or_else(|_| text.parse().map(|Time(time)| time.into()));
        moment
            .map(Self)
            .map_err(|_| "expected a position from `perdure history`, or a time like 2030-01-31T09:30:00Z")
    }
}

macro_rules! as_the_engine_has_it {
    ($($name:ident),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = perdure::Error;

            fn from_str(text: &str) -> perdure::Result<Self> {
                text.parse().map(Self)
            }
        }
    )*};
}

as_the_engine_has_it!(Lease, Head);
