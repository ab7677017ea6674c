//! The reader of pipelines, through its public API. Most cases are a few steps of one pipeline.

mod accepted;
mod findings;
#[cfg(unix)]
mod shell;
mod templates;

use perdure_expr::Value;
use perdure_model::{Body, Definition, Kind, ReadLimits, Step, pipeline_schema, read};

const LIMITS: ReadLimits = ReadLimits { file_bytes: 16 << 20, nesting: 128, name_bytes: 1024 };

/// One step for each line of `steps`, the first on line 3.
fn file(steps: &str) -> String {
    steps.lines().fold("pipeline: p\nsteps:\n".into(), |file, step| file + "  - {" + step + "}\n")
}

#[track_caller]
fn definition(source: impl AsRef<[u8]>) -> Definition {
    let mut reading = read(source.as_ref(), LIMITS);
    assert_eq!(reading.errors, []);
    reading.definitions.remove(0)
}

fn step(definition: &Definition, place: u32) -> &Step {
    let Kind::Step(step) = &definition.node(place).kind else { panic!("{definition:?}") };
    step
}

fn json(text: &str) -> Value {
    Value::from_json(text, 128).unwrap()
}

/// The `with` of a job over `state`, or the first error of its deployment or its rendering.
fn rendered(body: &str, with: &str, state: &Value) -> Result<Value, String> {
    let reading = read(file(&format!("id: a, bodyKey: {body}, with: {with}")).as_bytes(), LIMITS);
    if let Some(error) = reading.errors.first() {
        return Err(format!("refused: {}", error.message));
    }
    let Some(Body::Job { with: Some(with), .. }) = &step(&reading.definitions[0], 1).body else { panic!() };
    with.render(state.as_object().unwrap(), 10_000)
}

#[test]
fn the_published_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/pipeline.schema.json");
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(path, pipeline_schema()).unwrap();
    }
    let published = std::fs::read_to_string(path).unwrap();
    assert!(
        json(&published) == json(&pipeline_schema()),
        "{path} is stale; run this test with UPDATE_SCHEMA=1"
    );
}
