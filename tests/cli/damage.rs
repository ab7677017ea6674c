//! What `verify` finds in a journal that has been changed, and what stays usable.

use std::path::Path;

use perdure_journal::{Record, Stream};
use perdure_recovery::Reader;
use perdure_store::{Batch, Options, Store};
use serde_json::json;

use crate::sandbox::*;

fn open(path: &Path) -> Store {
    Store::open(path, Options::default()).unwrap()
}

fn records(store: &Store) -> Vec<(u64, Vec<u8>)> {
    store.snapshot().unwrap().records(0, usize::MAX).unwrap()
}

fn rewrite(store: &Store, rewritten: Vec<(u64, Option<Vec<u8>>)>) {
    store.commit(&Batch { rewritten, ..Batch::default() }).unwrap();
}

/// Of the stream's first record, whose position it gives.
fn change_a_byte(s: &Sandbox, stream: Stream) -> u64 {
    let store = open(&s.path("perdure.db"));
    let is_its =
        |(at, bytes): &(u64, Vec<u8>)| Record::read(*at, bytes).is_ok_and(|r| r.header.stream == stream);
    let (position, mut bytes) = records(&store).into_iter().find(is_its).unwrap();
    bytes[20] ^= 1;
    rewrite(&store, vec![(position, Some(bytes))]);
    position
}

/// With every kind of stream, with records that have survived a pruning, and with erased ones.
fn small_store() -> Sandbox {
    let s = Sandbox::deployed(&chain(&[AWAIT_PAID]));
    s.start(&["--key", "old", "--var", "total=1"]);
    s.start(&["--key", "pruned"]);
    s.ok(&["cancel", "2"]);
    s.ok(&["prune", "--older-than", "0s"]);
    s.start(&["--key", "erased", "--actor", "u1", "--reason", "by phone", "--request-id", "r1"]);
    s.ok(&["publish", "paid", "--key", "erased", "--var", "paid=true"]);
    s.ok(&["erase", "3"]);
    s.ok(&["publish", "paid", "--key", "nobody's"]);
    s.ok(&["set", "1", "--var", "total=2"]);
    s
}

#[test]
fn every_changed_byte_dropped_record_and_swap_is_found() {
    // Thousands of commits are quick only in memory.
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let path = folder.path().join("perdure.db");
    std::fs::copy(small_store().path("perdure.db"), &path).unwrap();
    let store = open(&path);
    let all = records(&store);
    let streams = all.iter().map(|(at, bytes)| Record::read(*at, bytes).unwrap().header.stream);
    assert_eq!(
        streams.map(|stream| std::mem::discriminant(&stream)).collect::<std::collections::HashSet<_>>().len(),
        5
    );

    let problems = |changes| {
        rewrite(&store, changes);
        Reader::new(store.snapshot().unwrap()).unwrap().verify(None).unwrap().problems
    };
    let mut random = fastrand::Rng::with_seed(3);
    for (index, (position, bytes)) in all.iter().enumerate() {
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= random.u8(1..);
            let found = problems(vec![(*position, Some(changed))]);
            assert!(
                found.iter().any(|problem| problem.position == Some(*position)),
                "byte {at} of {position}"
            );
        }
        assert_ne!(problems(vec![(*position, None)]), [], "without {position}");
        for (other, its_bytes) in &all[..index] {
            let swapped = vec![(*position, Some(its_bytes.clone())), (*other, Some(bytes.clone()))];
            assert_ne!(problems(swapped), [], "{position} swapped with {other}");
            rewrite(&store, vec![(*other, Some(its_bytes.clone()))]);
        }
        assert_eq!(problems(vec![(*position, Some(bytes.clone()))]), []);
    }
}

#[test]
fn a_head_finds_a_cut_tail_and_is_refused_once_pruned() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let head = || s.json(&["verify"])["head"].as_str().unwrap().to_owned();
    let early = head();
    s.start(&[]);
    let before = s.read("perdure.db");
    s.ok(&["cancel", "1"]);
    let late = head();
    s.ok(&["prune", "--older-than", "0s"]);
    s.ok(&["verify", "--head", &late]);
    s.refused(&["verify", "--head", &early], "has been pruned");

    s.write("perdure.db", before);
    s.ok(&["verify", "--head", &early]);
    s.refused(&["verify", "--head", &late], "cut short");
}

#[test]
fn a_history_says_so_if_damage_hides_what_set_it_off() {
    let call = r#"<callActivity id="call" calledElement="child"/>"#;
    let s = Sandbox::deployed(&chain(&[call]));
    s.write("child.yaml", "pipeline: child\nsteps: [{id: a, bodyKey: any}]");
    s.ok(&["deploy", "child.yaml"]);
    s.start(&[]);
    let history = || s.json(&["history", "2"]).to_string();
    assert!(!history().contains("damage"));
    change_a_byte(&s, Stream::Instance(1));
    assert!(history().contains("what set this off is not known, for damage: record"));
}

#[test]
fn damage_to_one_instance_is_named_and_the_others_stay_usable() {
    let split = r#"<parallelGateway id="both"/>"#;
    let s = Sandbox::deployed(&model(&format!(
        r#"<startEvent id="start"/>{split}{JOB}<userTask id="review"/>{}{}"#,
        flows(&["start", "both", "job"]),
        flows(&["both", "review"])
    )));
    for _ in 0..3 {
        s.start(&[]);
    }
    s.ok(&["set", "2", "--var", "x=1"]);
    let position = change_a_byte(&s, Stream::Instance(2));

    let problems = &parse(&s.exits(1, &["verify", "--json"]).0)["problems"];
    assert_eq!((&problems[0]["position"], &problems[0]["instances"]), (&json!(position), &json!([2])));
    assert!(
        problems
            .as_array()
            .unwrap()
            .iter()
            .all(|p| p["instances"] == json!([2]) || p["instances"] == json!([]))
    );
    s.refused(&["verify"], &format!("position {position}: instance 2"));
    s.refused(&["show", "2"], "damaged");
    s.refused(&["rebuild"], "nothing has changed");
    s.refused(&["export"], &format!("record {position}"));

    for list in [&["list"][..], &["job", "list"], &["task", "list"]] {
        let instances: Vec<_> = s.lines(list).iter().map(|line| line["instance"].clone()).collect();
        assert_eq!(instances, [1, 3], "{list:?}");
        assert_has(&s.exits(0, list).1, "left out for damage: instance 2");
    }
    let page = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let engine = perdure::Engine::builder().read_only(true).open(s.path("perdure.db")).await.unwrap();
        engine.jobs().limit(2).await.unwrap()
    });
    assert_eq!(page.len(), 2, "a short page would pass for the last");

    s.ok(&["history", "3"]);
    s.ok(&["export", "3"]);
    assert_eq!(s.json(&["work", "--exec", "job=true"])["completed"], 2);
    let task = s.lines(&["task", "list"])[1]["task"].to_string();
    s.ok(&["task", "approve", &task, "--actor", "u1"]);
    assert_eq!(s.show("3")["state"], "completed");
    s.ok(&["erase", "3"]);
    s.ok(&["cancel", "1"]);
    assert_eq!(s.start(&[]), "4");
}

#[test]
fn damage_to_a_definition_touches_its_instances() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.write("q.bpmn", chain(&[JOB]).replace(r#"id="p""#, r#"id="q""#));
    s.ok(&["deploy", "q.bpmn"]);
    for definition in ["p", "q", "p"] {
        s.ok(&["start", definition]);
    }
    change_a_byte(&s, Stream::Definition(1));
    let problem = &parse(&s.exits(1, &["verify", "--json"]).0)["problems"][0];
    assert_eq!(
        [&problem["position"], &problem["definition"], &problem["instances"]],
        [&json!(1), &json!("p"), &json!([1, 3])]
    );
    s.refused(&["verify"], "this touches instances 1, 3");
    assert_eq!(s.lines(&["definitions"]).len(), 1);
    s.ok(&["work", "--exec", "job=true"]);
    assert_eq!(s.show("2")["state"], "completed");
}

#[test]
fn rebuild_mends_an_index_that_has_lost_any_rows() {
    let s = small_store();
    let (verified, listed) = (s.json(&["verify"]), s.lines(&["list"]));
    for kept in [2, usize::MAX] {
        let (store, mut rows) = (open(&s.path("perdure.db")), Vec::new());
        let mut note = |key: &[u8], _: &[u8]| {
            rows.push((key.into(), None));
            std::ops::ControlFlow::Continue(())
        };
        store.snapshot().unwrap().scan(&[], &[], &mut note).unwrap();
        let rows =
            rows.into_iter().enumerate().filter(|(at, _)| at % kept != 0).map(|(_, row)| row).collect();
        store.commit(&Batch { rows, ..Batch::default() }).unwrap();
        drop(store);
        s.exits(1, &["verify"]);
        assert_eq!(s.json(&["rebuild"])["head"], verified["head"]);
        assert_eq!((s.json(&["verify"]), s.lines(&["list"])), (verified.clone(), listed.clone()));
    }
}

#[test]
fn verify_finds_damage_to_pages_that_only_a_writer_reads_and_rebuild_mends_it() {
    let s = small_store();
    let (verified, mut bytes) = (s.json(&["verify"]), s.read("perdure.db"));
    let places: Vec<_> = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(b"allocator_state")).collect();
    places.into_iter().for_each(|at| bytes[at] ^= 1);
    s.write("perdure.db", bytes);
    s.refused(&["verify"], "`rebuild`");
    s.ok(&["rebuild"]);
    assert_eq!(s.json(&["verify"]), verified);
    s.start(&[]);
}
