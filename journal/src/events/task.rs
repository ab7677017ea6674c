//! What people do with human tasks.

use serde::{Deserialize, Serialize};

use crate::{NodeIx, Text};

/// The human tasks that a token has come through, oldest first, each with those to whom it would go back.
pub type Trail = Vec<(NodeIx, Vec<Text>)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskAction {
    Approve,
    Reject,
    Return,
    ReturnToInitiator,
    Jump,
    Disagree,
    Transfer,
    AddActor,
    RemoveActor,
    Claim,
    Release,
}

impl TaskAction {
    pub const ALL: [Self; 11] = [
        Self::Approve,
        Self::Reject,
        Self::Return,
        Self::ReturnToInitiator,
        Self::Jump,
        Self::Disagree,
        Self::Transfer,
        Self::AddActor,
        Self::RemoveActor,
        Self::Claim,
        Self::Release,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::Reject => "reject",
            Self::Return => "return",
            Self::ReturnToInitiator => "return-to-initiator",
            Self::Jump => "jump",
            Self::Disagree => "disagree",
            Self::Transfer => "transfer",
            Self::AddActor => "add-actor",
            Self::RemoveActor => "remove-actor",
            Self::Claim => "claim",
            Self::Release => "release",
        }
    }

    /// Whether the task is done after it. The others only change who has it.
    pub fn ends_task(self) -> bool {
        !matches!(self, Self::Transfer | Self::AddActor | Self::RemoveActor | Self::Claim | Self::Release)
    }
}
