//! The commands of a block, and whether one has printed what the block shows.

use super::page::Block;

pub struct Typed {
    pub command: String,
    /// What it prints, if the page shows that.
    pub shown: Option<String>,
}

impl Typed {
    /// 0, unless its comment says `# exits N`.
    pub fn status(&self) -> i32 {
        self.command.split_once("# exits ").map_or(0, |(_, comment)| {
            comment.split(|letter: char| !letter.is_ascii_digit()).next().unwrap().parse().unwrap()
        })
    }

    fn is_unfinished(&self) -> bool {
        self.command.ends_with('\\') || self.command.contains("<<'END'") && !self.command.ends_with("\nEND")
    }
}

/// In `sh`, each line is a command. In `console`, one follows `$ `, and the other lines are its output.
pub fn commands(block: &Block) -> Vec<Typed> {
    let mut commands = Vec::<Typed>::new();
    for line in block.text.lines() {
        match commands.last_mut() {
            Some(last) if last.is_unfinished() => last.command += &format!("\n{line}"),
            Some(Typed { shown: Some(shown), .. }) if !line.starts_with("$ ") => {
                *shown += &format!("{line}\n")
            }
            _ if line.is_empty() || line.starts_with('#') => {}
            _ => commands.push(Typed {
                command: line.strip_prefix("$ ").unwrap_or(line).into(),
                shown: (block.language == "console").then(String::new),
            }),
        }
    }
    commands
}

/// `…` stands for anything, and the hints may be left out.
pub fn fits(shown: &str, printed: &str) -> bool {
    const HINT: &str = "Next: ";
    let printed = printed.lines().filter(|line| !line.starts_with(HINT) || shown.contains(HINT));
    let (shown, printed) = (steady(shown.lines()), steady(printed));
    let Some((first, pieces)) = shown.split_once('…') else { return shown == printed };
    let (pieces, last) = pieces.rsplit_once('…').unwrap_or(("", pieces));
    let middle = printed.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.is_some_and(|middle| {
        pieces.split('…').try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    })
}

/// With all times alike, and no space at the ends of lines.
fn steady<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    const TIME: &[u8] = b"0000-00-00T00:00:00.000Z";
    let mut bytes = lines.map(str::trim_end).collect::<Vec<_>>().join("\n").trim_end().as_bytes().to_vec();
    for start in 0..bytes.len() {
        let shape = bytes[start..].iter().map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte });
        if shape.take(TIME.len()).eq(TIME.iter().copied()) {
            bytes[start..][..TIME.len()].copy_from_slice(TIME);
        }
    }
    String::from_utf8(bytes).unwrap()
}

#[test]
fn output_that_differs_from_the_page_does_not_fit() {
    let printed = "at 2031-02-03T04:05:06.789Z  \ntotal 120\ndone\nNext: rest\n";
    for shown in ["at 2026-12-25T21:36:57.333Z\ntotal 120\ndone", "…\ntotal 120\n…", "at …total…done"]
    {
        assert!(fits(shown, printed), "{shown}");
    }
    for shown in ["", "total 120\n…", "…\ntotal 121\n…", "…total 120", "…done…total…", "…\nNext: work"]
    {
        assert!(!fits(shown, printed), "{shown}");
    }
}
