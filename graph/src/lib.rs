//! The per-instance node graph, correlation, and the index rows that follow from them: commands in, events and
//! effects out.
//!
//! **Decide, then apply.** [`Turn`] decides one command. It changes state only by emitting an event, which is applied
//! by the very code that replay uses. Applying sees no clock, evaluator or source text.

mod command;
mod definition;
mod effect;
mod erase;
mod error;
mod fork;
mod hooks;
pub mod index;
mod instance;
mod limits;
mod message;
mod nodes;
mod pipeline;
mod random;
mod receipt;
mod restore;
mod run;
mod signal;
mod small;
mod state;
mod store;
mod template;
mod timers;
mod turn;
mod variables;
mod view;

pub use command::{Act, Command, File, JobResult, Origin, Publish, ReasonFor, Request, Usage, Worker};
pub use definition::Definition;
pub use effect::{Effect, Tally};
pub use error::{Error, Fault, Refusal};
pub use hooks::{Hooks, Visit};
pub use instance::{Incident, Instance, Phase, ROOT_TOKEN, Role, Token, Waiter, prefetch};
pub use limits::Limits;
pub use message::{Claim, Message};
pub use nodes::NodeState;
pub use nodes::human::assign::DIRECTORY_JOBS;
pub use nodes::human::copies::CopyOf;
pub use nodes::human::{DoneTask, Task};
pub use nodes::job::{Job, JobStatus, Offer};
pub use perdure_journal::{Starter, Version};
pub use pipeline::body::WITH;
pub use pipeline::{Progress, StepProgress, webhook};
pub use random::Random;
pub use small::{SmallMap, SmallSet};
pub use state::{Stamp, State};
pub use store::{Horizon, Store};
pub use template::Template;
pub use turn::{Change, Decided, Setup, Turn, Workbench};
pub use variables::Locals;
pub use view::{Index, Past, View};
