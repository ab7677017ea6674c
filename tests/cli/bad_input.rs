use crate::sandbox::*;

const READS: &[&[&str]] = &[
    &["list"],
    &["show", "1"],
    &["history", "1"],
    &["history", "--definition", "p"],
    &["history", "1", "--as-scenario"],
    &["diff", "1", "1", "2"],
    &["definitions"],
    &["job", "list"],
    &["task", "list"],
    &["verify"],
];

#[track_caller]
fn assert_refused_untouched(s: &Sandbox, cause: &str) {
    let before = s.read("perdure.db");
    for command in
        [&["deploy", ORDER][..], &["run", ORDER], &["start", "p"], &["work"], &["list"], &["verify"]]
    {
        s.refused(command, cause);
        assert!(s.read("perdure.db") == before, "{command:?} changed the file");
    }
}

#[test]
fn broken_xml_creates_no_store_and_changes_none() {
    let s = Sandbox::new();
    s.write("broken.bpmn", chain(&[JOB]).replace("</process>", ""));
    for command in ["check", "deploy", "run"] {
        let (_, complaint) = s.exits(1, &[command, ORDER, "broken.bpmn"]);
        assert_has(&complaint, "broken.bpmn:6:");
        assert_has(&complaint, "XML");
        assert!(!s.path("perdure.db").exists());
    }
    s.ok(&["deploy", ORDER]);
    let before = s.read("perdure.db");
    s.refused(&["deploy", "broken.bpmn"], "XML");
    assert!(s.read("perdure.db") == before);
}

#[test]
fn check_gives_a_line_for_each_file_and_a_place_for_each_error() {
    let s = Sandbox::new();
    s.write("bad.bpmn", model(&format!("{JOB}\n{}", flows(&["job", "nowhere"]))));
    let (report, complaint) = s.exits(1, &["check", "--json", "bad.bpmn", "missing.bpmn", ORDER]);
    let files: Vec<_> = report.lines().map(parse).collect();
    assert_eq!(files.iter().map(|file| file["ok"] == true).collect::<Vec<_>>(), [false, false, true]);
    assert_eq!(files[0]["errors"][0]["line"], 6);
    assert_eq!(files[0]["errors"][0]["node"], "job-nowhere");
    assert_eq!(files[2]["definitions"][0], "order");
    assert_has(&complaint, "bad.bpmn:6: error: job-nowhere: ");
    assert_has(&complaint, "6 | <sequenceFlow");
}

#[test]
fn a_file_that_is_no_store_is_left_as_it_was() {
    let s = Sandbox::new();
    for content in ["a shopping list".into(), "x".repeat(100_000)] {
        s.write("perdure.db", content);
        assert_refused_untouched(&s, "not a Perdure store");
    }
}

#[test]
fn a_newer_format_is_left_as_it_was() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let database = redb::Database::open(s.path("perdure.db")).unwrap();
    let transaction = database.begin_write().unwrap();
    let meta = redb::TableDefinition::<&str, &[u8]>::new("perdure");
    transaction.open_table(meta).unwrap().insert("format", &999u32.to_be_bytes()[..]).unwrap();
    transaction.commit().unwrap();
    drop(database);
    assert_refused_untouched(&s, "format version 999");
}

#[tokio::test]
async fn beside_another_writer_changes_are_refused_and_reads_work() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let writer = perdure::Engine::builder().open(s.path("perdure.db")).await.unwrap();
    assert_eq!(writer.start("p").await.unwrap(), 1);
    writer.idle().await.unwrap();
    let before = s.read("perdure.db");
    s.refused(&["start", "p"], "another process");
    READS.iter().for_each(|read| drop(s.ok(read)));
    assert!(s.read("perdure.db") == before);
    writer.shutdown().await.unwrap();
}

#[test]
fn reads_change_no_byte() {
    let s = Sandbox::deployed(&chain(&[&timer("nap", "PT0.2S")]));
    s.start(&[]);
    let before = s.read("perdure.db");
    READS.iter().for_each(|read| drop(s.ok(read)));
    assert!(s.read("perdure.db") == before);
}

#[test]
fn only_run_and_deploy_create_a_store() {
    let s = Sandbox::new();
    let changes: &[&[&str]] =
        &[&["start", "p"], &["publish", "m"], &["work"], &["retry", "1"], &["enable", "p"]];
    for command in READS.iter().chain(changes) {
        s.refused(command, "there is no store at perdure.db");
    }
    s.misused(&["run", ORDER, "--vars", "[1]"], "JSON object");
    s.refused(&["run", ORDER, "--vars", "@missing.json"], "missing.json");
    s.misused(&["run", ORDER, "--exec", "a=true", "--exec", "a=false"], "twice");
    s.refused(&["run", ORDER, "--var", "a=1e999999"], "exponent");
    s.refused(&["deploy", "missing.bpmn"], "missing.bpmn");
    assert_eq!(std::fs::read_dir(s.path("")).unwrap().count(), 0);
}

#[test]
fn wrong_usage_exits_with_2() {
    let s = Sandbox::new();
    for command in [
        &[][..],
        &["task", "shred", "1"],
        &["show", "one"],
        &["show", "1", "--at", "noon"],
        &["set", "1"],
        &["history"],
        &["start", "p", "--var", "a"],
        &["list", "--state", "asleep"],
        &["publish", "m", "--ttl", "soon"],
        &["verify", "--head", "1:zz"],
        &["start", "p", "--vars", "{bad"],
        &["set", "1", "--token", "2", "--var", "a=1"],
        &["job", "complete", "1", "--cost", "abc"],
        &["job", "take", "job", "--lease", "0s"],
        &["task", "transfer", "1", "--actor", "ann"],
        &["export", "--format", "csv", "--json"],
        &["completions", "cmd"],
    ] {
        s.exits(2, command);
    }
    assert_has(&s.exits(2, &["deplyo"]).1, "'deploy'");
}

#[test]
fn under_json_a_refusal_ends_on_its_code() {
    let s = Sandbox::new();
    let code = |arguments: &[&str]| {
        let (printed, complaint) = s.exits(1, &[arguments, &["--json"]].concat());
        assert_eq!(printed, "");
        parse(complaint.lines().last().unwrap())["code"].clone()
    };
    assert_eq!(code(&["job", "take", "job"]), "no-store");
    s.write("broken.bpmn", "<");
    assert_eq!(code(&["deploy", "broken.bpmn"]), "bad-definition");
    s.ok(&["deploy", ORDER]);
    assert_eq!(code(&["job", "take", "job"]), "no-job");
    assert_eq!(code(&["show", "1"]), "not-found");
    assert_eq!(code(&["eval", "1 +"]), "bad-expression");
    assert_eq!(code(&["deploy", "missing.bpmn"]), "failed");
}
