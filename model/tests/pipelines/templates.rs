//! Placeholders in any `with`, and in that of `http`.

use crate::{json, rendered};

const STATE: &str = r#"{"n": 3, "none": null, "a": {"b": [1, "x"]}, "odd": "a/b?c=\"&#% é", "inner": "{{ n }}",
    "base": "http://h:1/v1", "host": "h:80", "dot": ".", "line": "a\nb", "nul": "\u0000"}"#;

#[test]
fn values_arrive_as_data() {
    let url = |path: &str| format!("\"{}\"", path.replace('@', "a%2Fb%3Fc%3D%22%26%23%25%20%C3%A9"));
    for (body, with, key, expected) in [
        ("x", "{v: ['{{n}}', '{{ a.b }}', '{{ a.b.1 }}', '{{ none }}']}", "v", r#"[3, [1, "x"], "x", null]"#),
        ("x", "{v: '={{ n }} {{ a }} {{ inner }}'}", "v", r#""=3 {\"b\":[1,\"x\"]} {{ n }}""#),
        ("x", r#"{v: "{{.Id}} {{ '{{' }} n }} {{{ n }}}"}"#, "v", r#""{{.Id}} {{ n }} {3}""#),
        ("shell", "{run: x, env: {A: 1.10, B: '{{ n }}'}}", "env", r#"{"A": "1.10", "B": "3"}"#),
        ("shell", "{run: 'x {{ a.b }} {{ a.b }}'}", "args", r#"{"PERDURE_ARG_1": "[1,\"x\"]"}"#),
        ("http", "{url: '{{ base }}/{{ odd }}?q={{ odd }}#{{ dot }}'}", "url", &url("http://h:1/v1/@?q=@#.")),
        ("http", "{url: '{{ base }}{{ odd }}'}", "url", &url("http://h:1/v1@")),
        ("http", "{url: 'https://{{ host }}/a{{ dot }}'}", "url", &url("https://h:80/a.")),
        ("http", "{url: '{{ base }}'}", "method", r#""GET""#),
        ("http", "{url: '{{ base }}', body: x}", "method", r#""POST""#),
        ("http", "{url: '{{ base }}', method: put}", "method", r#""PUT""#),
        ("http", "{url: '{{ base }}', headers: {N: '{{ n }}'}}", "headers", r#"{"N": "3"}"#),
        ("http", "{url: '{{ base }}', body: {n: '{{ n }}'}}", "body", r#"{"n": 3}"#),
        ("http", "{url: '{{ base }}', body: '[{{ n }}] done'}", "body", r#""[3] done""#),
        (
            "http",
            "{url: '{{ base }}', headers: {Content-Type: application/x-www-form-urlencoded}, body: 'q={{ odd }}'}",
            "body",
            &url("q=@"),
        ),
    ] {
        assert_eq!(
            rendered(body, with, &json(STATE)).unwrap().as_object().unwrap()[key],
            json(expected),
            "{with}"
        );
    }
}

#[test]
fn what_cannot_be_carried_fails() {
    for (body, with, words) in [
        ("x", "{v: 'Hi {{ who }}'}", "no `who`"),
        ("x", "{v: '{{ a.c }}'}", "`a` is an object, with no `c`"),
        ("x", "{v: '{{ n | upper }}'}", "refused: `v`: `{{ n | upper }}` is no placeholder"),
        ("x", "{'{{ n }}': 1}", "a key cannot"),
        ("x", &format!("{{v: '{}'}}", "{{ a }}".repeat(1000)), "limit of 10000 bytes"),
        ("x", &format!("{{v: [{}]}}", "'{{ a }}',".repeat(1000)), "limit of 10000 bytes"),
        ("shell", "{run: 'echo {{ nul }}'}", "NUL"),
        ("http", "{url: 'h/x'}", "`https://`"),
        ("http", "{url: 'http://{{ odd }}/'}", "only a host"),
        ("http", "{url: 'http://h/{{ dot }}'}", "another path"),
        ("http", "{url: 'http://h/{{ dot }}{{ dot }}/x'}", "another path"),
        ("http", "{url: 'http://h', headers: {A: '{{ line }}'}}", "newline"),
        ("http", "{url: 'http://h', method: '{{ odd }}'}", "one word"),
        ("http", r#"{url: 'http://h', body: '{"a": "{{ odd }}"}'}"#, "as a structure"),
        ("http", "{url: 'http://h', body: '[{{ n }}]'}", "as a structure"),
    ] {
        let error = rendered(body, with, &json(STATE)).unwrap_err();
        assert!(error.contains(words), "{with:.80}: {error}");
    }
}
