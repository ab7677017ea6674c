//! The bytes that this release writes are those of its format version.

use crate::frozen::Folder;
use crate::samples;
use crate::shapes::Shapes;

pub fn text() -> String {
    let shapes = Shapes::trace();
    let sections = [
        ("Events: kind, facts and data, and a specimen of each", shapes.event_lines().collect()),
        ("Types: an enum has a line for each variant, with its number", shapes.type_lines()),
        ("Records", samples::record_lines()),
        ("Index rows: key and value", samples::row_lines()),
        ("Tables", samples::table_lines()),
    ];
    sections.map(|(title, lines)| format!("# {title}\n{}\n", lines.join("\n"))).join("\n")
}

#[test]
fn no_stored_type_has_changed() {
    Folder::newest().assert_has("layout.txt", &text());
}

#[test]
fn the_manual_lists_every_kind_once_and_no_number_serves_twice() {
    let words = |name: &str| name.replace(' ', "").to_lowercase();
    let page = include_str!("../../docs/format.md");
    let (_, table) = page.split_once("| stream | kinds of event |\n|---|---|\n").unwrap();
    let cells = table.lines().map_while(|row| row.split('|').nth(2));
    let entries = cells.flat_map(|cell| cell.split(',')).map(|entry| entry.trim().split_once(' ').unwrap());
    let mut listed: Vec<_> =
        entries.map(|(kind, name)| (kind.parse::<u16>().unwrap(), words(name))).collect();
    listed.sort();
    let kinds: Vec<_> = Shapes::trace().events.iter().map(|event| (event.kind, words(event.name))).collect();
    assert_eq!(listed, kinds);
    assert!(kinds.is_sorted_by(|one, next| one.0 < next.0));
}
