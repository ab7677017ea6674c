//! The manual's `cargo` commands would build the project, so only what they name is checked.

use std::process::Command;

use serde_json::Value;

use super::page::{Page, root};
use super::transcript::commands;
use crate::sandbox::parse;

/// A package's name, and as in `--example shop` each of its targets.
fn names(package: &Value) -> Vec<String> {
    let word = |text: &Value| text.as_str().unwrap().to_owned();
    let targets = package["targets"].as_array().unwrap().iter();
    let targets = targets.map(|target| format!("--{} {}", word(&target["kind"][0]), word(&target["name"])));
    targets.chain([format!("-p {}", word(&package["name"]))]).collect()
}

#[test]
fn cargo_is_given_packages_and_targets_that_exist() {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root()).output().unwrap();
    let metadata = parse(&String::from_utf8(output.stdout).unwrap());
    let real: Vec<_> = metadata["packages"].as_array().unwrap().iter().flat_map(names).collect();

    let mut named = Vec::new();
    for page in Page::all() {
        let typed = page.blocks.iter().filter(|block| block.is_shell()).flat_map(commands);
        for command in typed.map(|typed| typed.command).chain(page.spans.clone()) {
            let words = command.split_whitespace().skip_while(|word| *word != "cargo");
            let words: Vec<_> = words.take_while(|word| !["--", "#"].contains(word)).collect();
            for pair in words.windows(2) {
                let name = match *pair {
                    ["-p" | "--bin" | "--example" | "--test" | "--bench", _] => pair.join(" "),
                    // After `install --git`.
                    ["URL", package] => format!("-p {package}"),
                    _ => continue,
                };
                assert!(real.contains(&name), "{}: there is no `{name}`, as in `{command}`", page.path);
                named.push(name);
            }
        }
    }
    assert!(named.contains(&format!("-p {}", env!("CARGO_PKG_NAME"))), "no page says what to install");
}
