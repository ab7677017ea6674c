//! The public enums that have a name for each variant. They are apart from the stored ones, which are frozen.

use std::fmt;
use std::str::FromStr;

use crate::{Error, ErrorKind, Result};

macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($(#[$variant_doc:meta])* $variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $type {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// As the manual and the command line spell it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                match text {
                    $($name => Ok(Self::$variant),)*
                    _ => {
                        let names = [$($name),*].join(", ");
                        Err(Error::new(ErrorKind::Invalid, format_args!("expected one of {names}, found `{text}`")))
                    }
                }
            }
        }
    };
    ($(#[$doc:meta])* $type:ident from $stored:ty { $($(#[$variant_doc:meta])* $variant:ident $name:literal,)* }) => {
        named!($(#[$doc])* $type { $($(#[$variant_doc])* $variant $name,)* });

        impl $type {
            pub(crate) fn of(stored: $stored) -> Self {
                match stored { $(<$stored>::$variant => Self::$variant,)* }
            }
        }
    };
}

named! {
    /// What a definition is written as.
    DefinitionKind {
        /// BPMN 2.0.
        Process "process",
        /// Steps in YAML or JSON. Its instances are called runs.
        Pipeline "pipeline",
        /// An approval flow in JSON.
        Approval "approval",
    }
}

named! {
    /// What a [`Starter`](crate::Starter) waits for.
    StarterKind {
        /// A message.
        Message "message",
        /// A signal, as a pipeline's `event` trigger does.
        Signal "signal",
        /// A date, a duration or a cycle, as a pipeline's schedule does.
        Timer "timer",
        /// A condition.
        Condition "condition",
    }
}

named! {
    /// What sets a [`Trigger`](crate::Trigger) off.
    TriggerKind {
        /// An explicit [start](crate::Engine::start).
        Manual "manual",
        /// A [signal](crate::Engine::signal).
        Event "event",
        /// Its `schedule` or `every`.
        Schedule "schedule",
        /// A [delivery](crate::Engine::deliver).
        Webhook "webhook",
    }
}

named! {
    /// Where an instance is in its life.
    InstanceState from perdure_journal::InstanceState {
        /// It waits for something outside the engine, or has an incident.
        Active "active",
        /// It does nothing until it is resumed.
        Suspended "suspended",
        /// It ran to its end.
        Completed "completed",
        /// It ended in failure.
        Failed "failed",
        /// An operator or its caller ended it.
        Cancelled "cancelled",
        /// An approver refused it.
        Rejected "rejected",
        /// Its initiator took it back.
        Withdrawn "withdrawn",
    }
}

named! {
    /// What an actor can do with a task.
    TaskAction from perdure_journal::TaskAction {
        /// Completes it, for all its actors.
        Approve "approve",
        /// Ends its instance as rejected. At a pipeline's gate, it only gives that decision.
        Reject "reject",
        /// Opens the previous human task of this path again, for whoever did it.
        Return "return",
        /// Cancels all that is open, and opens the first human task for the initiator.
        ReturnToInitiator "return-to-initiator",
        /// Cancels all that is open, and enters the top-level node `to`. It needs open routing.
        Jump "jump",
        /// Completes a countersigner's task, and sets `countersignDisagreeFlag` to 1.
        Disagree "disagree",
        /// Hands the actor's place to the user `to`.
        Transfer "transfer",
        /// Adds the user `to`. At a countersign they get a task of their own.
        AddActor "add-actor",
        /// Removes the user `to`, unless they are the last.
        RemoveActor "remove-actor",
        /// Makes the actor the only one.
        Claim "claim",
        /// Undoes a claim.
        Release "release",
    }
}

impl TaskAction {
    pub(crate) fn stored(self) -> perdure_journal::TaskAction {
        let mut all = perdure_journal::TaskAction::ALL.into_iter();
        all.find(|stored| Self::of(*stored) == self).expect("each is made from a stored one")
    }
}

impl InstanceState {
    /// Whether it is neither active nor suspended.
    pub fn has_ended(self) -> bool {
        self.stored().has_ended()
    }

    pub(crate) fn stored(self) -> perdure_journal::InstanceState {
        use perdure_journal::InstanceState as Stored;
        match self {
            Self::Active => Stored::Active,
            Self::Suspended => Stored::Suspended,
            Self::Completed => Stored::Completed,
            Self::Failed => Stored::Failed,
            Self::Cancelled => Stored::Cancelled,
            Self::Rejected => Stored::Rejected,
            Self::Withdrawn => Stored::Withdrawn,
        }
    }
}

named! {
    /// What became of a message. Where definitions differ, it is the first of these.
    Outcome from perdure_journal::Outcome {
        /// An instance was born of it.
        Started "started",
        /// An instance was waiting for it.
        Delivered "delivered",
        /// It is kept for the unfinished instance that has its key.
        Joined "joined",
        /// It is kept until something takes it or its time runs out.
        Held "held",
        /// Nothing took it, and it had no time to live.
        Dropped "dropped",
        /// Its id has been seen before.
        Duplicate "duplicate",
    }
}

named! {
    /// Why a held message has not been taken.
    HoldCause {
        /// No deployed definition names it, and nothing waits for it.
        NoCatcher "no-catcher",
        /// Nothing waits for it with its key.
        NoWaiter "no-waiter",
        /// It has no key, and nothing waits for one without.
        NoKey "no-key",
        /// The instance that waits for it is suspended or halted.
        Halted "halted",
        /// It is kept for the unfinished instance that has its key.
        Joined "joined",
        /// It would start an instance, and a guard allows none now.
        NoRoom "no-room",
    }
}

named! {
    /// Why a token has stopped.
    IncidentKind from perdure_journal::IncidentKind {
        /// A job has used up its attempts.
        Job "job",
        /// Nobody knows whether a non-idempotent job took effect.
        Interrupted "interrupted",
        /// An expression has no value, or one of the wrong type.
        Expression "expression",
        /// No outgoing flow can be taken.
        NoRoute "no-route",
        /// Nothing catches a BPMN error.
        UncaughtError "uncaught-error",
        /// Nobody can be found for a human task.
        NoActor "no-actor",
        /// There is nothing to call.
        Call "call",
        /// An [`Interceptor`](crate::Interceptor) has refused the node.
        Blocked "blocked",
        /// The token can never move.
        Stuck "stuck",
        /// It is past one of the [`Limits`](crate::Limits).
        Limit "limit",
        /// A fault in Perdure itself.
        Internal "internal",
    }
}

named! {
    /// Where an open job is, as far as the store knows.
    JobStatus {
        /// On offer. An idempotent job stays so while a handler has it, since that is not recorded.
        Ready "ready",
        /// An attempt failed, and the next is not yet due.
        BackingOff "backing-off",
        /// Non-idempotent, and with a handler.
        Running "running",
        /// With an outside worker.
        Leased "leased",
        /// Nobody knows whether it took effect. Retry its instance, or complete it by hand.
        Interrupted "interrupted",
        /// It was running in an engine that is gone, or it is non-idempotent and the store is a backup. The next to
        /// open the store will find it interrupted.
        Abandoned "abandoned",
        /// Stopped by an incident.
        Incident "incident",
        /// Its instance is suspended.
        Suspended "suspended",
    }
}

named! {
    /// What a [`Step`](crate::Step) of a pipeline does.
    StepKind {
        /// Starts runs.
        Trigger "trigger",
        /// Runs its body once all its edges are taken.
        Listen "listen",
        /// Chooses a route.
        Router "router",
        /// Runs its body for each item of a list.
        ForEach "forEach",
        /// Brings branches together.
        Join "join",
        /// Ends the run.
        Terminal "terminal",
    }
}

named! {
    /// How far a run has come with a step.
    StepStatus from perdure_journal::StepStatus {
        /// Its edges are not settled yet.
        Pending "pending",
        /// It has begun: it is at work, on offer, suspended, or between two attempts.
        Running "running",
        /// It has done its work.
        Completed "completed",
        /// Its last attempt failed.
        Failed "failed",
        /// The run has gone another way.
        Skipped "skipped",
        /// The run ended while it was open.
        Cancelled "cancelled",
    }
}

named! {
    /// What became of a delivery to a webhook.
    DeliveryOutcome from perdure_journal::DeliveryOutcome {
        /// It started a run.
        Accepted "accepted",
        /// An accepted one has had its id.
        Duplicate "duplicate",
        /// Its signature is missing or wrong.
        BadSignature "bad-signature",
        /// The pipeline or its trigger is switched off.
        Disabled "disabled",
        /// Its body is no JSON, or does not fit the pipeline's inputs.
        Invalid "invalid",
        /// Its payload is past the [limit](crate::Limits) on size or nesting.
        TooLarge "too-large",
        /// A guard, or the store's size, allows no run now.
        NoRoom "no-room",
    }
}
