//! Runs the files in `cases/`. A line is `expression → outcome`, and an outcome that ends in `…` is a prefix.

use crate::outcome;

fn check(table: &str) {
    let cases = table.lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    let failures: Vec<_> = cases
        .filter_map(|line| {
            let (text, expected) = line.split_once(" → ").expect(line);
            let found = outcome(text);
            let fits = expected.strip_suffix('…').map_or(found == expected, |start| found.starts_with(start));
            (!fits).then(|| format!("{text}\n  expected {expected}\n  found    {found}"))
        })
        .collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn feel() {
    check(include_str!("cases/feel.txt"));
}

#[test]
fn numbers() {
    check(include_str!("cases/numbers.txt"));
}

#[test]
fn functions() {
    check(include_str!("cases/functions.txt"));
}

#[test]
fn dates_and_times() {
    check(include_str!("cases/temporal.txt"));
}

#[test]
fn el() {
    check(include_str!("cases/el.txt"));
}

#[test]
fn runaways_stop_and_long_work_ends() {
    check(include_str!("cases/limits.txt"));
}
