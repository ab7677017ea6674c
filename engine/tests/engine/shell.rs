use std::fs::File;
use std::io::Read;

use perdure::{Engine, InstanceState, Limits};
use serde_json::{Value, json};

use crate::{ORDER, Site, assert_failed, awkward_values, run, step};

async fn with_step(site: &Site, settings: &str) -> Engine {
    let mut limits = Limits::default();
    limits.variables_bytes = 100_000;
    let engine = site.open(Engine::builder().allow_shell(true).limits(limits)).await;
    let source = format!("pipeline: p\nsteps:\n  - {{id: sh, bodyKey: shell, outputKey: out, {settings}}}");
    engine.deploy(source).await.unwrap();
    engine
}

#[tokio::test]
async fn a_script_has_its_environment_and_folder_and_no_input() {
    let site = Site::new();
    let with =
        r#"with: {run: 'read -r l; echo; echo "$l$PATH" *.db', env: {PATH: '{{ n }}'}, cwd: '{{ dir }}'}"#;
    let engine = with_step(&site, with).await;
    let done = run(&engine, &json!({"n": 7, "dir": site.path.parent()})).await;
    assert_eq!(done.variables.to::<Value>().unwrap()["out"], "7 perdure.db");
    let nowhere = site.path.with_extension("missing");
    assert_failed(&run(&engine, &json!({"n": 7, "dir": nowhere})).await, "sh", "there is no folder");
}

#[tokio::test]
async fn a_script_has_the_same_idempotency_key_at_each_attempt() {
    let site = Site::new();
    let settings = "with: {run: 'cat key && echo $PERDURE_IDEMPOTENCY_KEY || ! echo $PERDURE_IDEMPOTENCY_KEY >key', \
                    cwd: '{{ dir }}'}, retry: {maxAttempts: 2, initialDelay: 0s}";
    let done = run(&with_step(&site, settings).await, &json!({"dir": site.path.parent()})).await;
    let variables = done.variables.to::<Value>().unwrap();
    let (first, second) = variables["out"].as_str().unwrap().split_once('\n').unwrap();
    assert_eq!((first.len(), first), (36, second));
}

#[tokio::test]
async fn a_failure_has_the_end_of_standard_error_and_endless_output_is_cut_off() {
    for (script, words) in [
        ("seq 100000 >&2; echo the end >&2; exit 3", "100000\nthe end"),
        ("exit 3", "exit status: 3"),
        ("yes", "100000 bytes (variables_bytes)"),
    ] {
        let site = Site::new();
        let failed = run(&with_step(&site, &format!("with: {{run: '{script}'}}")).await, &()).await;
        assert_failed(&failed, "sh", words);
        assert!(step(&failed, "sh").error.as_ref().unwrap().len() <= 2000);
    }
}

#[tokio::test]
async fn a_script_that_is_not_idempotent_is_tried_again_only_after_a_non_zero_exit() {
    for (script, words, is_reported) in [
        ("exit 1", "exit status: 1", true),
        ("echo half way >&2; kill -9 $$", "half way\nthe command was killed by signal: 9", false),
        ("yes", "larger than the limit", false),
        // Within the limit as it is printed, but not as JSON.
        ("head -c 50000 /dev/zero", "cannot be recorded", false),
    ] {
        for idempotent in [true, false] {
            let site = Site::new();
            let settings = format!(
                "with: {{run: '{script}'}}, idempotent: {idempotent}, retry: {{maxAttempts: 2, initialDelay: 0s}}, \
                 continueOnFail: true"
            );
            let ended = run(&with_step(&site, &settings).await, &()).await;
            assert_failed(&ended, "sh", words);
            let expected = if idempotent || is_reported {
                (InstanceState::Completed, 2)
            } else {
                (InstanceState::Failed, 1)
            };
            assert_eq!((ended.state, step(&ended, "sh").attempts), expected, "{settings}");
        }
    }
}

#[tokio::test]
async fn a_body_passes_over_the_jobs_of_a_process_and_leaves_them_to_workers() {
    let own = |_| async { Ok(perdure::StepOutput::new(&1)) };
    for body in ["shell", "own"] {
        let site = Site::new();
        let engine = site.open(Engine::builder().concurrency(1).allow_shell(true).body("own", own)).await;
        engine.deploy(ORDER.replace(r#""charge""#, &format!(r#""{body}""#))).await.unwrap();
        engine
            .deploy(format!("pipeline: p\nsteps: [{{id: a, bodyKey: {body}, with: {{run: 'true'}}}}]"))
            .await
            .unwrap();
        for _ in 0..3 {
            engine.start("order").variables(&json!({"with": {"run": "true"}})).await.unwrap();
        }
        let run = engine.start("p").await.unwrap();
        engine.idle().await.unwrap();
        assert_eq!(engine.instance(run).await.unwrap().state, InstanceState::Completed);
        let job = engine.take(body).await.unwrap().remove(0);
        assert_eq!((job.instance(), job.attempt()), (1, 1));
        assert_eq!(engine.jobs().await.unwrap().len(), 3);
    }
}

/// It and its child ignore polite signals, and hold a named pipe open, whose end therefore shows that both are gone.
const STUBBORN: &str = r#"with: {run: 'trap "" TERM HUP; exec >{{ pipe }}; sleep 600 & printf up; wait'}"#;

/// The variables for [`STUBBORN`], the pipe's reading end, and a writing end that keeps it from ending too soon.
fn named_pipe(site: &Site, name: &str) -> (Value, File, File) {
    let path = site.path.with_file_name(name);
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let writer = File::options().read(true).write(true).open(&path).unwrap();
    (json!({"pipe": path}), File::open(&path).unwrap(), writer)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_time_limit_kills_the_whole_group() {
    let site = Site::new();
    let engine = with_step(&site, &format!("timeout: PT0.3S, {STUBBORN}")).await;
    // On a busy machine the time may be up before the script has a child.
    let had_child = async |round: u32| {
        let (variables, reader, writer) = named_pipe(&site, &round.to_string());
        assert_failed(&run(&engine, &variables).await, "sh", "time limit");
        drop(writer);
        std::io::read_to_string(reader).unwrap() == "up"
    };
    for round in 0..100 {
        if had_child(round).await {
            return;
        }
    }
    panic!("the script never began");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancellation_and_the_engines_end_kill_the_whole_group() {
    for cancels in [true, false] {
        let site = Site::new();
        let engine = with_step(&site, STUBBORN).await;
        let (variables, mut reader, writer) = named_pipe(&site, "pipe");
        let id = engine.start("p").variables(&variables).await.unwrap();
        reader.read_exact(&mut [0; 2]).unwrap();
        drop(writer);
        if cancels {
            engine.cancel(id).await.unwrap()
        } else {
            drop(engine)
        }
        assert_eq!(reader.read(&mut [0]).unwrap(), 0);
    }
}

#[tokio::test]
async fn any_value_reaches_a_script_unchanged_bare_and_in_either_quotes() {
    let site = Site::new();
    let engine = site.open(Engine::builder().allow_shell(true)).await;
    let source = r#"
pipeline: p
steps:
  - id: sh
    bodyKey: shell
    outputKey: out
    with:
      env: {V: "{{ v }}"}
      run: printf '<%s>' {{ v }} '{{ v }}' "{{ v }}" a{{ v }}b 'a"{{ v }}"b' "a'{{ v }}'b" "$V"
"#;
    engine.deploy(source).await.unwrap();
    for v in awkward_values(4, 120) {
        let done = run(&engine, &json!({"v": v})).await;
        assert_eq!(done.state, InstanceState::Completed, "{v:?}: {:?}", step(&done, "sh"));
        let expected = format!(r#"<{v}><{v}><{v}><a{v}b><a"{v}"b><a'{v}'b><{v}>"#);
        assert_eq!(done.variables.to::<Value>().unwrap()["out"], expected);
    }
    assert_failed(&run(&engine, &json!({"v": "a\0b"})).await, "sh", "NUL");
}
