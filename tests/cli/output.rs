use std::process::Stdio;

use crate::sandbox::*;

#[test]
fn numbers_keep_every_digit_in_and_out() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.write("vars.json", "\u{feff}{\"a\": 9007199254740993, \"b\": 0}\r\n");
    let id = s.start(&["--vars", "@vars.json", "--var", "b=0.1234567890123456789012345", "--var", "c=007"]);
    s.ok(&["work", "--exec", r#"job=read -r all; echo "{\"seen\": $all}""#]);
    let given = r#""a":9007199254740993,"b":0.1234567890123456789012345,"c":"007""#;
    assert_has(&s.ok(&["show", &id, "--json"]), &format!(r#"{{{given},"seen":{{{given}}}}}"#));
    assert_has(&s.ok(&["show", &id]), "9007199254740993");
}

#[test]
fn no_control_character_reaches_a_pipe_or_a_terminal() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let text = "a\u{1b}[2J\r\u{9b}\u{202e}b";
    let id = s.start(&["--key", text, "--var", &format!("{text}={text}"), "--actor", text, "--reason", text]);
    for command in [&["list"][..], &["show", &id], &["history", &id], &["show", &id, "--json"]] {
        let shown = s.ok(command);
        assert!(!shown.contains(['\u{1b}', '\r', '\u{9b}', '\u{202e}']), "{shown:?}");
        let coloured =
            s.command(command).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").output().unwrap().stdout;
        assert!(!String::from_utf8(coloured).unwrap().contains("\u{1b}[2J"));
    }
    assert_eq!(s.show(&id)["key"], text);
}

#[test]
fn columns_line_up_with_wide_characters() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let id = s.start(&["--var", "订单=1", "--var", "abcde=2"]);
    let shown = s.ok(&["show", &id]);
    assert_has(&shown, "  abcde  2\n");
    assert_has(&shown, "  订单   1\n");
}

#[test]
fn a_closed_pipe_ends_quietly_and_the_command_still_takes_effect() {
    let s = Sandbox::new();
    for command in [&["run", ORDER, "--exec", "*=true"][..], &["history", "1"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = s.command(command).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
    assert_eq!(s.show("1")["state"], "completed");
}
