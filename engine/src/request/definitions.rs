//! Requests about definitions.

use std::sync::Arc;
use std::time::Duration;

use perdure_graph::{Command, File};
use perdure_journal::{Answer, DeployOptions, Rate, Text};

use super::{Plain, Request, text};
use crate::{BoxFuture, Deployed, Deployment, Engine, Finding, Result, input, runtime, time};

/// # Deploying
impl Engine {
    /// Deploys all the definitions in a file, or none. The same bytes with the same options change nothing.
    ///
    /// ```
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let folder = tempfile::tempdir()?;
    /// # let engine = perdure::Engine::builder().open(folder.path().join("perdure.db")).await?;
    /// # let source = include_str!("../../tests/engine/order.bpmn");
    /// let deployment = engine.deploy(source).max_active(100).non_idempotent("charge").await?;
    /// assert_eq!(deployment.definitions[0].version, 1);
    ///
    /// let refusal = engine.deploy("<definitions>").file_name("cut.bpmn").await.unwrap_err();
    /// assert!(refusal.to_string().starts_with("cut.bpmn:1: "));
    /// # Ok(())
    /// # }
    /// ```
    pub fn deploy(&self, source: impl AsRef<[u8]>) -> Request<Deploy> {
        self.request(
            "deploy",
            Deploy { source: source.as_ref().into(), file_name: None, options: Default::default() },
        )
    }

    /// Deploys several files, each given by its name and its bytes: all of them, or none. Each definition keeps the
    /// options that its latest version has.
    pub fn deploy_together(
        &self,
        files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
    ) -> Request<DeployTogether> {
        let files = files.into_iter().map(|(name, source)| (text(name), source.as_ref().into()));
        self.request("deploy", DeployTogether(files.collect()))
    }

    /// Removes a definition's starters and refuses new starts, until it is deployed again. Instances go on.
    pub fn undeploy(&self, definition: impl AsRef<str>) -> Request<Plain> {
        self.plain("undeploy", Command::Undeploy(text(definition)))
    }

    /// As [`undeploy`](Self::undeploy), but until [`enable`](Self::enable), whatever is deployed meanwhile.
    pub fn disable(&self, definition: impl AsRef<str>) -> Request<Plain> {
        self.plain("disable", Command::Disable(text(definition)))
    }

    /// Lets a disabled definition start instances again.
    pub fn enable(&self, definition: impl AsRef<str>) -> Request<Plain> {
        self.plain("enable", Command::Enable(text(definition)))
    }

    /// Stops one of a pipeline's triggers from starting runs, in later versions too unless it is `alwaysEnabled`.
    pub fn disable_trigger(&self, definition: impl AsRef<str>, trigger: impl AsRef<str>) -> Request<Plain> {
        let (definition, trigger) = (text(definition), text(trigger));
        self.plain("disable", Command::SwitchTrigger { definition, trigger, enabled: false })
    }

    /// Lets one of a pipeline's triggers start runs, in later versions too.
    pub fn enable_trigger(&self, definition: impl AsRef<str>, trigger: impl AsRef<str>) -> Request<Plain> {
        let (definition, trigger) = (text(definition), text(trigger));
        self.plain("enable", Command::SwitchTrigger { definition, trigger, enabled: true })
    }
}

/// See [`Engine::deploy`].
pub struct Deploy {
    source: Arc<[u8]>,
    file_name: Option<Text>,
    options: DeployOptions,
}

impl Request<Deploy> {
    /// What errors and history call the file.
    pub fn file_name(mut self, name: impl AsRef<str>) -> Self {
        self.kind.file_name = Some(text(name));
        self
    }

    /// With this, no message, signal or timer starts an instance: only [`Engine::start`] does.
    pub fn manual_start(mut self, manual: bool) -> Self {
        self.kind.options.manual_start = manual;
        self
    }

    /// The most unfinished instances that each definition may have.
    pub fn max_active(mut self, instances: u64) -> Self {
        self.kind.options.max_active = Some(instances);
        self
    }

    /// The most starts that each definition may have in any period of this length.
    pub fn max_rate(mut self, starts: u64, per: Duration) -> Self {
        self.kind.options.max_rate = Some(Rate { starts, period_ms: time::span_ms(per) });
        self
    }

    /// Lets whoever acts on a task steer the flow past its later approvers: by the action `jump`, by the variable
    /// `tf_nextNodeOperator`, and by setting a variable that an approval flow names as an assignee.
    pub fn open_routing(mut self, open: bool) -> Self {
        self.kind.options.open_routing = open;
        self
    }

    /// Adds a type whose jobs must never run twice unasked, whatever the model says.
    pub fn non_idempotent(mut self, job_type: impl AsRef<str>) -> Self {
        self.kind.options.non_idempotent.push(text(job_type));
        self
    }
}

impl IntoFuture for Request<Deploy> {
    type Output = Result<Deployment>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Deploy { source, file_name, options } = self.kind;
        let engine = self.envelope.engine.clone();
        Box::pin(async move {
            let reading = runtime::unblocked(move || {
                let (command, warnings) =
                    input::deployment(source, file_name, options, engine.inner_limits())?;
                let warnings = engine.host().admit(&command, warnings)?;
                Ok((command, warnings))
            });
            let (command, warnings) = reading.await?;
            self.envelope.send(Ok(command), |reply| deployment(reply.answer, warnings)).await
        })
    }
}

/// See [`Engine::deploy_together`].
pub struct DeployTogether(Vec<(Text, Arc<[u8]>)>);

impl IntoFuture for Request<DeployTogether> {
    type Output = Result<Deployment>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let engine = self.envelope.engine.clone();
        Box::pin(async move {
            let reading = runtime::unblocked(move || {
                let (mut files, mut all_warnings) = (Vec::new(), Vec::new());
                for (name, source) in self.kind.0 {
                    let (command, warnings) = input::deployment(
                        source,
                        Some(name),
                        DeployOptions::default(),
                        engine.inner_limits(),
                    )?;
                    all_warnings.extend(engine.host().admit(&command, warnings)?);
                    if let Command::Deploy { source, file_name, definitions, .. } = command {
                        files.push(File { source, name: file_name, definitions });
                    }
                }
                Ok((Command::DeployTogether(files), all_warnings))
            });
            let (command, warnings) = reading.await?;
            self.envelope.send(Ok(command), |reply| deployment(reply.answer, warnings)).await
        })
    }
}

fn deployment(answer: Answer, warnings: Vec<Finding>) -> Option<Deployment> {
    let Answer::Deployed(all) = answer else { return None };
    let all =
        all.iter().map(|one| Deployed { id: one.id.to_string(), version: one.version, changed: one.changed });
    Some(Deployment { definitions: all.collect(), warnings })
}
