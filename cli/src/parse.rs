//! Readers of single arguments. An error here is wrong usage.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp};
use perdure::Moment;

pub fn moment(text: &str) -> Result<Moment, String> {
    if let Ok(position) = text.parse() {
        return Ok(Moment::Position(position));
    }
    let time = text.parse::<Timestamp>().ok().and_then(|time| time.try_into().ok());
    let expected = "expected a position from `perdure history`, or a time like 2030-01-31T09:30:00Z";
    Ok(Moment::Time(time.ok_or(expected)?))
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let span: Span = text.parse().map_err(|_| "expected a duration like 90s, 2h30m or PT5M")?;
    let signed = span
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .map_err(|_| "months and years have no fixed length; give days")?;
    signed.try_into().map_err(|_| "a duration cannot be negative".into())
}

pub fn rate(text: &str) -> Result<(u64, Duration), String> {
    let expected = "expected a count and a period, like 10/PT1M";
    let (count, period) = text.split_once('/').ok_or(expected)?;
    match (count.parse().map_err(|_| expected)?, duration(period)?) {
        (0, _) | (_, Duration::ZERO) => Err("the count and the period must be above zero".into()),
        rate => Ok(rate),
    }
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("expected a name, then `=`, then its value".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_iso_or_short() {
        for (text, ms) in [("90s", 90_000), ("PT1.5S", 1_500), ("P1D", 86_400_000), ("1m", 60_000), ("0s", 0)]
        {
            assert_eq!(duration(text), Ok(Duration::from_millis(ms)), "{text}");
        }
        for text in ["", "90", "-1s", "P1M", "soon", "99999999999999999999h"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
