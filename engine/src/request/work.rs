//! Requests of outside workers.

use std::fmt;
use std::time::Duration;

use perdure_graph::{Command, JobResult, Refusal, Worker};
use perdure_journal::Text;
use serde::Serialize;

use super::{Given, Request, done, text, worked};
use crate::job_error::shortened;
use crate::step::Spending;
use crate::{BoxFuture, Engine, Json, Lease, Result, input, time};

/// # Reporting on jobs, as an outside worker or an operator
impl Engine {
    /// Lets a job's lease last this long from now.
    pub fn extend_lease(&self, job: u64, lease: Duration) -> Request<ExtendLease> {
        self.request("extend", ExtendLease { job, worker: Worker::Anyone, lease })
    }

    /// Completes a job, and gives its instance.
    pub fn complete(&self, job: u64) -> Request<Complete> {
        let (variables, spending) = (Ok(Vec::new()), Spending::default());
        self.request(
            "complete",
            Complete { job, worker: Worker::Anyone, variables, output: None, route: None, spending },
        )
    }

    /// Reports a failed attempt at a job, and gives its instance.
    pub fn fail(&self, job: u64, message: impl AsRef<str>) -> Request<Fail> {
        let (message, spending) = (shortened(message.as_ref()), Spending::default());
        self.request(
            "fail",
            Fail {
                job,
                worker: Worker::Anyone,
                message,
                backoff: None,
                left: None,
                variables: Ok(Vec::new()),
                spending,
            },
        )
    }

    /// Sets how many attempts a job has left, with the one under way, and gives its instance. An incident stays until
    /// it is [resolved](Self::resolve_incident).
    pub fn set_attempts(&self, job: u64, left: u32) -> Request<SetAttempts> {
        self.request("set-attempts", SetAttempts { job, worker: Worker::Anyone, left })
    }

    /// Answers a job with a BPMN error, and gives its instance.
    pub fn throw(&self, job: u64, code: impl AsRef<str>) -> Request<Throw> {
        let throw =
            Throw { job, worker: Worker::Anyone, code: text(code), message: None, variables: Ok(Vec::new()) };
        self.request("throw", throw)
    }
}

macro_rules! under_lease {
    ($($kind:ident),*) => {$(
        impl Request<$kind> {
            /// Acts as the holder of this lease, and is refused if the job has gone to another since.
            /// Without it, the request is an operator's.
            pub fn lease(mut self, lease: Lease) -> Self {
                self.kind.worker = Worker::Leaseholder(lease.0);
                self
            }

            /// In place of a lease, acts as whoever had the job at this [hand-out](crate::Job::hand_out). A non-idempotent
            /// job refuses it while another has the job, and takes a failure only of that very attempt. An idempotent
            /// one hears it as it does an operator.
            pub fn hand_out(mut self, number: u32) -> Self {
                self.kind.worker = Worker::OfHandOut(number);
                self
            }
        }
    )*};
}
under_lease!(SetAttempts, ExtendLease, Complete, Fail, Throw);

macro_rules! with_spending {
    ($($kind:ident),*) => {$(
        impl Request<$kind> {
            /// What this attempt at a pipeline's step has cost, as a decimal number.
            pub fn cost(mut self, cost: impl fmt::Display) -> Self {
                self.kind.spending.cost = Some(cost.to_string());
                self
            }

            /// How many tokens this attempt at a pipeline's step has used.
            pub fn tokens(mut self, tokens: u64) -> Self {
                self.kind.spending.tokens = tokens;
                self
            }
        }
    )*};
}
with_spending!(Complete, Fail);

/// See [`Engine::set_attempts`].
pub struct SetAttempts {
    job: u64,
    worker: Worker,
    left: u32,
}

impl IntoFuture for Request<SetAttempts> {
    type Output = Result<u64>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let SetAttempts { job, worker, left } = self.kind;
        self.envelope.send(Ok(Command::SetAttempts { job, worker, left }), worked)
    }
}

/// See [`Engine::extend_lease`].
pub struct ExtendLease {
    job: u64,
    worker: Worker,
    lease: Duration,
}

impl IntoFuture for Request<ExtendLease> {
    type Output = Result<()>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let ExtendLease { job, worker, lease } = self.kind;
        self.envelope.send(Ok(Command::ExtendLease { job, worker, lease_ms: time::span_ms(lease) }), done)
    }
}

/// See [`Engine::complete`].
pub struct Complete {
    job: u64,
    worker: Worker,
    variables: Given,
    output: Option<Result<Text, Refusal>>,
    route: Option<Text>,
    spending: Spending,
}

impl Request<Complete> {
    /// In place of variables: a step's output, which is any JSON; a task's actors; or the id of a gateway's flow.
    pub fn output(mut self, output: &(impl Serialize + ?Sized)) -> Self {
        let limits = self.envelope.engine.inner_limits();
        self.kind.output = Some(input::to_json(output).and_then(|json| input::output(&json, limits)));
        self
    }

    /// The route that a pipeline's router takes.
    pub fn route(mut self, route: impl AsRef<str>) -> Self {
        self.kind.route = Some(text(route));
        self
    }

    /// The job's result: an object, whose fields become variables.
    pub fn variables(mut self, variables: &(impl Serialize + ?Sized)) -> Self {
        self.kind.variables = self.given(variables);
        self
    }
}

impl IntoFuture for Request<Complete> {
    type Output = Result<u64>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Complete { job, worker, variables, output, route, spending } = self.kind;
        let result = variables.and_then(|variables| {
            spending.on(match (output.transpose()?, route) {
                (None, None) => JobResult::Completed(variables),
                (output, route) if variables.is_empty() => JobResult::Output { output, route },
                (None, route) => {
                    JobResult::Output { output: Some(Json::object(&variables).as_str().into()), route }
                }
                (Some(_), _) => {
                    return Err(Refusal::invalid("give the job an output or variables, not both".into()));
                }
            })
        });
        self.envelope.send(result.map(|result| Command::Report { job, worker, result }), worked)
    }
}

/// See [`Engine::fail`].
pub struct Fail {
    job: u64,
    worker: Worker,
    message: Text,
    backoff: Option<Duration>,
    left: Option<u32>,
    variables: Given,
    spending: Spending,
}

impl Request<Fail> {
    /// How many attempts are to follow, in place of those that the job has left. With none, it gets its incident.
    /// A non-idempotent job gets no more than it has.
    pub fn attempts_left(mut self, left: u32) -> Self {
        self.kind.left = Some(left);
        self
    }

    /// An object, whose fields become locals of the job's node, for later attempts to see.
    pub fn variables(mut self, variables: &(impl Serialize + ?Sized)) -> Self {
        self.kind.variables = self.given(variables);
        self
    }

    /// How long to wait before the next attempt, in place of the model's backoff.
    pub fn backoff(mut self, backoff: Duration) -> Self {
        self.kind.backoff = Some(backoff);
        self
    }
}

impl IntoFuture for Request<Fail> {
    type Output = Result<u64>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Fail { job, worker, message, backoff, left, variables, spending } = self.kind;
        let backoff_ms = backoff.map(time::span_ms);
        let result = variables.and_then(|variables| {
            spending.on(match left.is_none() && variables.is_empty() {
                true => JobResult::Failed { message, backoff_ms },
                false => JobResult::FailedLeaving { left, message, backoff_ms, variables },
            })
        });
        self.envelope.send(result.map(|result| Command::Report { job, worker, result }), worked)
    }
}

/// See [`Engine::throw`].
pub struct Throw {
    job: u64,
    worker: Worker,
    code: Text,
    message: Option<Text>,
    variables: Given,
}

impl Request<Throw> {
    /// What went wrong, for people.
    pub fn message(mut self, message: impl AsRef<str>) -> Self {
        self.kind.message = Some(shortened(message.as_ref()));
        self
    }

    /// An object, whose fields the error brings to its catcher.
    pub fn variables(mut self, variables: &(impl Serialize + ?Sized)) -> Self {
        self.kind.variables = self.given(variables);
        self
    }
}

impl IntoFuture for Request<Throw> {
    type Output = Result<u64>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Throw { job, worker, code, message, variables } = self.kind;
        let result = variables.map(|variables| JobResult::Threw { code, message, variables });
        self.envelope.send(result.map(|result| Command::Report { job, worker, result }), worked)
    }
}
