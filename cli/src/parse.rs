//! Readers of single arguments. An error here is wrong usage.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::{Span, SpanRelativeTo};
use perdure::{InstanceState, Profile};

pub fn duration(text: &str) -> Result<Duration, String> {
    let span: Span = text.parse().map_err(|_| "expected a duration like 90s, 2h30m or PT5M")?;
    let signed = span
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .map_err(|_| "months and years have no fixed length; give days")?;
    signed.try_into().map_err(|_| "a duration cannot be negative".into())
}

pub fn period(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|period| !period.is_zero()).ok_or("expected a duration above zero".into())
}

/// Gives it as it is spelled, so that it keeps every digit.
pub fn decimal(text: &str) -> Result<String, String> {
    match text.parse::<f64>() {
        Ok(_) if text.contains(|c: char| c.is_ascii_digit()) => Ok(text.into()),
        _ => Err("expected a decimal number, like 0.25".into()),
    }
}

pub fn profile() -> impl TypedValueParser<Value = Profile> {
    let names = PossibleValuesParser::new(["standard", "flash"]);
    names.map(|name| if name == "flash" { Profile::Flash } else { Profile::Standard })
}

pub fn state() -> impl TypedValueParser<Value = InstanceState> {
    PossibleValuesParser::new(InstanceState::ALL.iter().map(|state| state.name()))
        .try_map(|name| name.parse())
}

pub fn rate(text: &str) -> Result<(u64, Duration), String> {
    let expected = "expected a count and a period, like 10/PT1M";
    let (count, period) = text.split_once('/').ok_or(expected)?;
    match (count.parse().map_err(|_| expected)?, duration(period)?) {
        (0, _) | (_, Duration::ZERO) => Err("the count and the period must be above zero".into()),
        rate => Ok(rate),
    }
}

/// `kB` and `MB` count in thousands; `KiB` and `K` in 1,024s.
pub fn size(text: &str) -> Result<u64, String> {
    let expected = "expected a size above zero, like 500MB, 2GiB or a number of bytes";
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let power = "kmgt".chars().position(|prefix| unit.starts_with(prefix)).map_or(0, |at| at as i32 + 1);
    let base: f64 = match (power, &unit[power.min(1) as usize..]) {
        (_, "b") => 1000.0,
        (_, "") | (1.., "ib") => 1024.0,
        _ => return Err(expected.into()),
    };
    let bytes = number.trim_end().parse::<f64>().map_err(|_| expected)? * base.powi(power);
    if bytes >= 1.0 { Ok(bytes as u64) } else { Err(expected.into()) }
}

/// Whether the host is known is found out later.
pub fn address(text: &str) -> Result<String, String> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => Ok(text.into()),
        _ => Err("expected a host and a port, like 127.0.0.1:8080".into()),
    }
}

/// Gives it with no slash at its end.
pub fn url(text: &str) -> Result<String, String> {
    let full = if text.contains("://") { text.into() } else { format!("http://{text}") };
    let is_plain = |url: &reqwest::Url| {
        matches!(url.scheme(), "http" | "https")
            && !url.authority().contains('@')
            && url.query().or(url.fragment()).is_none()
    };
    let url = full.parse().ok().filter(is_plain);
    let url = url.ok_or("expected a URL like http://127.0.0.1:8080; a token goes in $PERDURE_TOKEN")?;
    Ok(url.as_str().trim_end_matches('/').into())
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
    fn sizes_have_units() {
        for (text, bytes) in [("7", 7), ("7B", 7), ("2kB", 2000), ("2K", 2048), ("1.5 GiB", 3 << 29)] {
            assert_eq!(size(text), Ok(bytes), "{text}");
        }
        for text in ["", "0", "-1MB", "MB", "1iB", "1XB", "1e9", "inf", "1é"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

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
