//! Placeholders in scripts, run by real shells. In the cases, `@` is the placeholder and `p` prints its arguments.

use std::process::Command;

use perdure_expr::{Object, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::rendered;

fn with(script: &str, value: &str) -> Result<Value, String> {
    let run = Value::from(format!("p() {{ printf '<%s>' \"$@\"; }}\n{}", script.replace('@', "{{ v }}")));
    rendered(
        "shell",
        &format!("{{run: {}}}", run.to_json()),
        &Object::from([("v".into(), value.into())]).into(),
    )
}

#[test]
fn a_value_arrives_whole_wherever_it_stands() {
    let cases = [
        ("p @ a@b", "<@><a@b>"),
        (r#"p '@' "@" 'a "@' "it's @" \'@"#, r#"<@><@><a "@><it's @><'@>"#),
        (r#"p "\$@" "a\@" \\@ a#@"#, r"<$@><a\@><\@><a#@>"),
        (r#"p "$(p @ '@' "@") @""#, "<<@><@><@> @>"),
        (r#"p "`p @ '@' "@"` @""#, "<<@><@><@> @>"),
        (r#"p "$( (case a in a) p @;; esac); p @)" @"#, "<<@><@>><@>"),
        ("# it's {{ missing }}\np @ # \"@\np @", "<@><@>"),
        ("cat <<E; p @\n'@ \"@ $(p @)\nE\np @", "'@ \"@ <@>\n<@><@>"),
        ("cat <<-'E'\n\tit's\n\tE\np @", "it's\n<@>"),
        ("x=@; p \"${x}\" $((1 << 2)) ${y:-'}'} @", "<@><4><}><@>"),
        ("sh -c 'printf %s \"$1\"' sh @", "@"),
        ("for x in @; do p \"$x\"; done", "<@>"),
    ];
    for (script, expected) in cases {
        for value in ["", "a  b *", "'\"\\ $(echo no) `echo no` $HOME;\nE\n#é"] {
            let with = with(script, value).unwrap();
            let with = with.as_object().unwrap();
            let args = with["args"]
                .as_object()
                .unwrap()
                .iter()
                .map(|(name, text)| (&**name, text.as_text().unwrap()));
            for shell in ["sh", "bash"] {
                let output = Command::new(shell)
                    .args(["-c", with["run"].as_text().unwrap()])
                    .envs(args.clone())
                    .output();
                assert_eq!(
                    String::from_utf8_lossy(&output.unwrap().stdout),
                    expected.replace('@', value),
                    "{shell}: {script}"
                );
            }
        }
    }
}

#[test]
fn a_place_that_would_evaluate_a_value_is_refused() {
    for (script, words) in [
        ("p $((@ + 1))", "arithmetic"),
        ("p \"$(( (1) + $(p @) ))\"", "arithmetic"),
        ("((@))", "arithmetic"),
        ("p $[@]", "arithmetic"),
        ("a[@]=1", "arithmetic"),
        ("let x=@", "arithmetic"),
        ("if [[ a && @ -gt 1 ]]; then :; fi", "arithmetic"),
        ("p ${x:@}", "`${…}`"),
        ("eval \"p @\"", "as code"),
        ("trap 'p @' EXIT", "as code"),
        ("env /bin/sh -ec 'p @'", "as code"),
        ("sh <<E\np @\nE", "as code"),
        ("cat <<'E'\n@\nE", "quoted here-document"),
        ("cat <<@\n@", "delimiter"),
        ("p $@", "follows a `$`"),
        ("p \\@", "backslash"),
        ("p $'@'", "`$'…'`"),
        ("p `p \\`p @\\``", "backticks"),
        (&format!("{}@", "$(".repeat(10_000)), "too deeply"),
    ] {
        let error = with(script, "1").unwrap_err();
        assert!(error.starts_with("refused") && error.contains(words), "{script:.80}: {error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..Default::default() })]

    #[test]
    fn any_script_is_scanned_to_its_end(script in r#"([@$(){}\[\]`'"\\#<\n =;Eé-]|<<E|\]=|case |eval ){0,16}"#) {
        prop_assert!(!with(&script, "1").is_err_and(|error| error.contains("too deeply")));
    }
}
