//! Encodings, broken XML and limits.

use perdure_model::{ReadLimits, read};
use proptest::prelude::*;

use crate::{LIMITS, document};

#[track_caller]
fn assert_refused(source: impl AsRef<[u8]>, line: u32, words: &str) {
    let errors = read(source.as_ref(), LIMITS).errors;
    assert!(
        matches!(&errors[..], [only] if only.line == line && only.message.contains(words)),
        "{errors:#?}"
    );
}

#[test]
fn every_encoding_gives_the_same_text() {
    let declared =
        |label| format!("<?xml version='1.0' encoding='{label}'?>{}", document("<task id='Größe'/>"));
    let wide = |text: String, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let sources: [Vec<u8>; 6] = [
        format!("\u{feff}{}", declared("UTF-8")).into(),
        declared("ISO-8859-1").chars().map(|character| character as u8).collect(),
        declared("UTF-16").into(),
        wide(format!("\u{feff}{}", declared("UTF-16")), u16::to_le_bytes),
        wide(format!("\u{feff}{}", document("<task id='Größe'/>")), u16::to_be_bytes),
        wide(declared("UTF-16"), u16::to_be_bytes),
    ];
    for source in sources {
        let reading = read(&source, LIMITS);
        assert_eq!(reading.errors, []);
        assert_eq!(reading.definitions[0].nodes[1].id, "Größe");
    }
}

#[test]
fn other_content_is_named() {
    assert_refused("", 1, "empty file");
    assert_refused("\n{\"tasks\": []}", 2, "JSON");
    assert_refused("# build\nsteps:\n", 1, "YAML");
    assert_refused(b"\x89PNG", 1, "not UTF-8");
    assert_refused("<html/>", 1, "`html`");
    assert_refused(document("").replace("'true'", "'false'"), 1, "nothing to deploy");
}

#[test]
fn broken_xml_has_a_cause_and_a_line() {
    assert_refused("<a>\n<b></a>", 2, "`</b>`");
    assert_refused("<a>\n<b>", 2, "cut short");
    assert_refused("<a/>\n<b/>", 2, "one root");
    assert_refused("<a/>\nrest", 2, "outside the root");
    assert_refused("<a>\n<x:b/></a>", 2, "not declared");
    assert_refused("<a>\n<b c='1' c='2'/></a>", 2, "duplicate");
    assert_refused("<a>\n<b c='1 < 2'/></a>", 2, "&lt;");
    assert_refused("<a>\n&nbsp;</a>", 2, "nbsp");
    assert_refused(b"<a>\n\xe9</a>", 2, "not UTF-8");
    assert_refused("<?xml version='1.0' encoding='runes'?><a/>", 1, "runes");
}

#[test]
fn a_message_is_one_line_whatever_it_quotes() {
    assert_refused("<a></a\n\u{9b}b>", 1, "`</a  b>`");
}

#[test]
fn entities_expand_within_the_limit() {
    let with =
        |entities: &str| format!("<!DOCTYPE definitions [{entities}]>{}", document("<task id='&e9;'/>"));
    let small = read(with("<!ENTITY e0 'x'><!ENTITY e9 '&e0;&e0;'>").as_bytes(), LIMITS);
    assert_eq!(small.definitions[0].nodes[1].id, "xx");

    let level = |n: u32| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10));
    assert_refused(with(&format!("<!ENTITY e0 ''>{}", (1..10).map(level).collect::<String>())), 2, "limit");
    assert_refused(with("<!ENTITY e9 '&e9;'>"), 2, "XML");
    assert_refused(with("<!ENTITY e9 SYSTEM 'other.xml'>"), 2, "plain text");
}

#[test]
fn limits() {
    assert_refused("<a>".repeat(1_000_000), 1, "nesting");
    assert_refused(vec![b' '; LIMITS.file_bytes + 1], 1, "limit");
    assert_refused(document(&format!("<task id='{}'/>", "x".repeat(1025))), 2, "1024");
}

#[test]
fn findings_are_bounded_and_warnings_hide_no_error() {
    let reading = read(document(&("<odd/>".repeat(12_000) + "<adHocSubProcess id='x'/>")).as_bytes(), LIMITS);
    assert_eq!((reading.errors.len(), reading.warnings.len()), (1, 10_000));
}

#[test]
fn deep_scopes_need_no_stack() {
    let opening: String = (0..20_000).map(|n| format!("<subProcess id='s{n}'>")).collect();
    let source = document(&(opening + &"</subProcess>".repeat(20_000)));
    let reading = read(source.as_bytes(), ReadLimits { nesting: 30_000, ..LIMITS });
    assert_eq!(reading.definitions[0].nodes.len(), 20_001);
}

#[test]
fn an_excerpt_of_a_long_line_shows_the_element() {
    let padding = format!("<!--{}-->", "é".repeat(5000));
    let errors =
        read(document(&format!("{padding}<adHocSubProcess id='x'/>{padding}")).as_bytes(), LIMITS).errors;
    let excerpt = errors[0].excerpt.as_deref().unwrap();
    assert!(excerpt.contains("<adHocSubProcess") && excerpt.len() < 250, "{excerpt}");
}

proptest! {
    #[test]
    fn damage_never_panics(changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4)) {
        let body = "<startEvent id='a'><eventDefinitionRef>hourly</eventDefinitionRef></startEvent>\
                    <receiveTask id='b' name='é&amp;' messageRef='m'/><sequenceFlow sourceRef='a' targetRef='b'/>";
        let mut source = format!("<?xml version='1.0' encoding='UTF-8'?>{}", document(body)).into_bytes();
        for (place, byte) in changes {
            *place.get_mut(&mut source) = byte;
        }
        let reading = read(&source, LIMITS);
        prop_assert_ne!(reading.definitions.is_empty(), reading.errors.is_empty());
    }
}
