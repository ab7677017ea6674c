//! An instance's history as a scenario.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use perdure::scenario::Written;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::{Context, Operation};
use crate::Problem;

/// Writes a scenario that repeats an instance's history under `perdure test`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteScenario {
    /// Its id.
    #[serde(skip)]
    pub instance: u64,
}

/// A scenario, and the files that it deploys.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Scenario {
    /// Such as `instance-7.scenario.yaml`.
    pub file_name: String,
    /// The scenario.
    pub text: String,
    /// The instances that it repeats. In the scenario they are numbered from 1, in this order.
    pub instances: Vec<u64>,
    /// The stored definitions.
    pub files: Vec<ScenarioFile>,
}

/// A file that a scenario deploys.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ScenarioFile {
    /// What the scenario calls it.
    pub name: String,
    /// Its bytes.
    pub base64: String,
}

route!(WriteScenario: GET "/instances/{instance}/scenario" (instance: u64) for [Reader]);

impl Operation for WriteScenario {
    type Answer = Scenario;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let written = context.at_length(async move |engine| Ok(engine.as_scenario(self.instance).await?));
        let Written { file_name, text, definitions, instances, .. } = written.await?;
        let file = |(name, bytes): (_, Vec<u8>)| ScenarioFile { name, base64: BASE64_STANDARD.encode(bytes) };
        Ok(Scenario { file_name, text, instances, files: definitions.into_iter().map(file).collect() })
    }
}

/// It refuses a name that would lead out of the folder that it is saved in.
impl TryFrom<Scenario> for Written {
    type Error = Problem;

    fn try_from(Scenario { file_name, text, instances, files }: Scenario) -> Result<Self, Problem> {
        let plain = |name: String| match std::path::Path::new(&name).file_name() {
            Some(last) if *last == *name => Ok(name),
            _ => Err(Problem::invalid(format_args!("expected the plain name of a file, found `{name}`"))),
        };
        let mut written = Self::default();
        (written.file_name, written.text, written.instances) = (plain(file_name)?, text, instances);
        for ScenarioFile { name, base64 } in files {
            written
                .definitions
                .push((plain(name)?, BASE64_STANDARD.decode(base64).map_err(Problem::invalid)?));
        }
        Ok(written)
    }
}

#[test]
fn a_scenario_from_a_server_cannot_write_outside_its_folder() {
    let named = |name: &str| {
        let files = vec![ScenarioFile { name: name.into(), base64: String::new() }];
        Written::try_from(Scenario {
            file_name: "s.yaml".into(),
            text: String::new(),
            instances: Vec::new(),
            files,
        })
    };
    assert!(named("p.bpmn").is_ok());
    assert!(["../p.bpmn", "/p.bpmn", "a/b", "..", ""].into_iter().all(|name| named(name).is_err()));
}
