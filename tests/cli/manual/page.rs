//! A page of the manual, taken apart.

use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[derive(Default)]
pub struct Page {
    /// From the repository's root.
    pub path: String,
    pub headings: Vec<String>,
    pub links: Vec<String>,
    /// The code in its sentences and tables.
    pub spans: Vec<String>,
    pub blocks: Vec<Block>,
    pub rows: Vec<Row>,
}

pub struct Block {
    pub line: usize,
    pub language: String,
    /// The word after the language.
    pub file: Option<String>,
    /// Those since the block before, which a reader does not see.
    pub comments: Vec<String>,
    pub text: String,
}

impl Block {
    pub fn is_shell(&self) -> bool {
        matches!(&*self.language, "sh" | "console")
    }
}

/// Of a table's body.
pub struct Row {
    /// The title of the table's first column.
    pub table: String,
    pub section: String,
    pub cells: Vec<Cell>,
}

#[derive(Default)]
pub struct Cell {
    pub text: String,
    pub spans: Vec<String>,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let docs = std::fs::read_dir(root().join("docs")).unwrap();
        let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
        let others = ["README.md", "CONTRIBUTING.md", "fuzz/README.md"].map(String::from);
        docs.chain(others).filter(|path| path.ends_with(".md")).map(|path| Self::read(&path)).collect()
    }

    pub fn read(path: &str) -> Self {
        let source = std::fs::read_to_string(root().join(path)).unwrap();
        let mut page = Self { path: path.into(), ..Self::default() };
        let (mut inner, mut cells, mut table) = (Cell::default(), Vec::new(), String::new());
        let mut comments = Vec::new();
        for (event, range) in Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Text(text) => inner.text += &text,
                Event::Html(html) => {
                    comments.push(html.trim().trim_start_matches("<!-- ").trim_end_matches(" -->").into());
                }
                Event::Code(code) => {
                    inner.text += &code;
                    inner.spans.push(code.to_string());
                    page.spans.push(code.to_string());
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Start(Tag::Heading { .. } | Tag::TableCell) => inner = Cell::default(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let info = if let CodeBlockKind::Fenced(info) = &kind { info } else { "" };
                    let mut words = info.split([' ', ',']).map(String::from);
                    let (language, file) = (words.next().unwrap(), words.next());
                    let line = source[..range.start].matches('\n').count() + 1;
                    let comments = std::mem::take(&mut comments);
                    page.blocks.push(Block { line, language, file, comments, text: String::new() });
                    inner = Cell::default();
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.last_mut().unwrap().text = inner.text.clone(),
                Event::End(TagEnd::Heading(_)) => page.headings.push(inner.text.clone()),
                Event::End(TagEnd::TableCell) => cells.push(std::mem::take(&mut inner)),
                Event::End(TagEnd::TableHead) => table = std::mem::take(&mut cells).remove(0).text,
                Event::End(TagEnd::TableRow) => {
                    let section = page.headings.last().cloned().unwrap_or_default();
                    page.rows.push(Row { table: table.clone(), section, cells: std::mem::take(&mut cells) });
                }
                _ => {}
            }
        }
        page
    }

    /// The rows of all the tables whose first column has this title.
    #[track_caller]
    pub fn table(&self, title: &str) -> Vec<&Row> {
        let rows: Vec<_> = self.rows.iter().filter(|row| row.table == title).collect();
        assert!(!rows.is_empty(), "{} has no table of `{title}`", self.path);
        rows
    }
}
