//! Every block of code in the manual, followed page by page as a reader would.

use super::page::{Block, Page, root};
use super::shell::Shell;
use super::transcript::{Typed, commands, fits};
use crate::sandbox::{Sandbox, assert_has, chain, lacks};

/// engine/tests/engine/manual.rs runs their Rust.
const PAGES_OF_THE_LIBRARY: &[&str] = &["README.md", "docs/embedding.md"];

/// A page ends early where it calls one of these and the system lacks it.
const TOOLS: &[&str] = &["curl", "jq", "openssl"];

/// What the comments before a block say of it.
#[derive(Default)]
struct Marks<'a> {
    given: Option<&'a str>,
    from: Option<&'a str>,
    is_not_run: bool,
    /// How the commands begin that alone are not run.
    left_out: Vec<&'a str>,
}

impl<'a> Marks<'a> {
    fn of(block: &'a Block, place: &str) -> Self {
        let mut marks = Self::default();
        for comment in &block.comments {
            match comment.split_once(": ") {
                Some(("given", command)) => marks.given = Some(command),
                Some(("from", file)) => marks.from = Some(file),
                Some(("not run", _reason)) => marks.is_not_run = true,
                Some((mark, _reason)) if mark.starts_with("not run `") => {
                    marks.left_out.extend(mark.split('`').skip(1).step_by(2));
                }
                _ => panic!("{place}: `{comment}` is none of the marks in CONTRIBUTING.md"),
            }
        }
        marks
    }
}

#[test]
fn every_page_can_be_followed_from_top_to_bottom() {
    let pages = Page::all();
    std::thread::scope(|scope| {
        for page in pages.iter().filter(|page| !page.blocks.is_empty()) {
            std::thread::Builder::new().name(page.path.clone()).spawn_scoped(scope, || follow(page)).unwrap();
        }
    });
}

fn follow(page: &Page) {
    let mut shell = Shell::open();
    for (index, block) in page.blocks.iter().enumerate() {
        let place = format!("{}:{}", page.path, block.line);
        let marks = Marks::of(block, &place);
        if let Some(command) = marks.given {
            enter(&mut shell, &Typed { command: command.into(), shown: None }, &place);
        }
        match (&*block.language, &block.file) {
            _ if marks.is_not_run => {}
            _ if let Some(file) = marks.from => {
                let source = std::fs::read_to_string(root().join(file)).unwrap().replace("//! ", "");
                assert!(source.contains(&block.text), "{place}: this does not stand in {file}");
            }
            _ if block.is_shell() => {
                for typed in all_but(commands(block), &marks.left_out, &place) {
                    if TOOLS
                        .iter()
                        .any(|tool| typed.command.contains(&format!("{tool} ")) && lacks(tool, &place))
                    {
                        return;
                    }
                    enter(&mut shell, &typed, &place);
                }
            }
            ("rust", _) if PAGES_OF_THE_LIBRARY.contains(&&*page.path) => {}
            (_, Some(file)) => {
                let mut later = page.blocks[index + 1..].iter().filter(|block| block.is_shell());
                assert!(later.any(|block| block.text.contains(file)), "{place}: no command uses {file}");
                shell.folder.write(file, &block.text);
            }
            ("xml", None) => assert_is_a_sound_node(&shell.folder, &block.text),
            // A formula.
            ("text", None) if !block.text.starts_with("$ ") => {}
            _ => {
                panic!("{place}: nothing runs this block; name its file, or mark it as CONTRIBUTING.md says")
            }
        }
    }
}

fn all_but(mut commands: Vec<Typed>, left_out: &[&str], place: &str) -> Vec<Typed> {
    for beginning in left_out {
        let count = commands.len();
        commands.retain(|typed| !typed.command.starts_with(beginning));
        assert!(commands.len() < count, "{place}: no command begins with `{beginning}`");
    }
    commands
}

fn enter(shell: &mut Shell, typed: &Typed, place: &str) {
    // The binary is built already.
    let command = typed.command.replace("cargo run -- ", "perdure ");
    assert!(!command.contains("cargo "), "{place}: `{command}` would build; mark it as not run");
    let (status, printed) = shell.run(&command);
    assert_eq!(status, typed.status(), "{place}: the exit status of `{command}`, which printed:\n{printed}");
    if let Some(shown) = &typed.shown {
        assert!(
            fits(shown, &printed),
            "{place}: `{command}` printed:\n{printed}\nbut the page has:\n{shown}"
        );
    }
}

pub fn assert_is_a_sound_node(s: &Sandbox, element: &str) {
    s.write("node.bpmn", chain(&[element]));
    assert_has(&s.ok(&["check", "node.bpmn", "--json"]), r#""warnings":[]"#);
}
