//! The examples in the manual's tables.

use super::blocks::assert_is_a_sound_node;
use super::page::Page;
use crate::sandbox::{Sandbox, timer};

#[test]
fn the_expressions_in_the_tables_give_what_is_shown() {
    let (s, page) = (Sandbox::new(), Page::read("docs/expressions.md"));
    let variables = &page.blocks.iter().find(|block| block.language == "json").unwrap().text;
    for row in page.table("example") {
        let [examples, values] = [0, 1].map(|column| &row.cells[column].spans);
        assert_eq!(examples.len(), values.len(), "{examples:?}");
        for (example, value) in examples.iter().zip(values) {
            assert_eq!(s.ok(&["eval", example, "--vars", variables]).trim_end(), value, "{example}");
        }
    }
}

#[test]
fn the_timers_in_the_table_deploy() {
    let (s, page, mut element) = (Sandbox::new(), Page::read("docs/bpmn.md"), String::new());
    let rows: Vec<_> = page.rows.iter().filter(|row| row.section == "Timers").collect();
    assert!(!rows.is_empty());
    for row in rows {
        if let Some(name) = row.cells[0].spans.first() {
            element.clone_from(name);
        }
        for example in &row.cells[1].spans {
            let start = timer("timer", example).replace("timeDuration", &element);
            assert_is_a_sound_node(&s, &start);
        }
    }
}
