//! The one error type.

use std::fmt;
use std::path::Path;

use perdure_graph::{Fault, Refusal};
use perdure_journal::RefusalKind;
use perdure_machine::Failure;

/// What a fallible call returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Unless its kind is [`ErrorKind::OutcomeUnknown`], the call changed nothing.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    errors: Vec<Finding>,
    warnings: Vec<Finding>,
}

/// What a program can tell errors apart by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no such definition, instance, job, task or node.
    NotFound,
    /// The input makes no sense, whatever the state. Or JSON does not fit the type that it is read as.
    Invalid,
    /// The state does not allow it: a key is in use, say, or the instance has ended.
    Conflict,
    /// The actor may not do it, or the store must not be changed without its hooks.
    Forbidden,
    /// What it brings is past one of the [`Limits`](crate::Limits), and will be however often it is sent.
    Limit,
    /// A definition's guard, the store's size or the limit on held messages leaves no room. A later try may succeed.
    NoRoom,
    /// The lease has run out, or the job has gone to another.
    StaleLease,
    /// A file cannot be deployed. [`Error::errors`] has all that is wrong with it.
    Definition,
    /// An expression does not parse, or has no value.
    Expression,
    /// There is no file, and none was to be made.
    StoreMissing,
    /// The file is something else.
    NotAStore,
    /// A newer release wrote the file.
    NewerFormat,
    /// Another engine has the file open to write.
    Locked,
    /// The engine was opened only to read.
    ReadOnly,
    /// The file does not hold what was written to it.
    Damaged,
    /// The operating system refused something.
    Io,
    /// A commit failed, and may be on disk or not. It is safe to repeat a request that had a request id.
    OutcomeUnknown,
    /// The engine has been shut down.
    Closed,
    /// A fault in Perdure itself.
    Internal,
}

/// An error or a warning about a definition's file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Counted from 1.
    pub line: u32,
    /// The id of the element that it concerns.
    pub node: Option<String>,
    /// What is wrong.
    pub message: String,
    /// The source line, cut to a readable length.
    pub excerpt: Option<String>,
}

impl Finding {
    pub(crate) fn all(findings: Vec<perdure_model::Finding>) -> Vec<Self> {
        let own =
            |perdure_model::Finding { line, node, message, excerpt }| Self { line, node, message, excerpt };
        findings.into_iter().map(own).collect()
    }
}

impl Error {
    /// Which sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// All that is wrong with a refused file, in line order.
    pub fn errors(&self) -> &[Finding] {
        &self.errors
    }

    /// The warnings about a refused file, in line order.
    pub fn warnings(&self) -> &[Finding] {
        &self.warnings
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), errors: Vec::new(), warnings: Vec::new() }
    }

    pub(crate) fn at(path: &Path, kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self::new(kind, format_args!("{}: {message}", path.display()))
    }

    pub(crate) fn closed(path: &Path) -> Self {
        Self::at(path, ErrorKind::Closed, "the engine has been shut down")
    }

    pub(crate) fn outcome_unknown(path: &Path, cause: impl fmt::Display) -> Self {
        let advice = "look before you repeat the request, or repeat it with the same request id";
        Self::at(path, ErrorKind::OutcomeUnknown, format_args!("outcome unknown: {cause}; {advice}"))
    }

    pub(crate) fn definition(file_name: Option<&str>, errors: Vec<Finding>, warnings: Vec<Finding>) -> Self {
        let lines = errors.iter().map(|Finding { line, node, message, .. }| {
            let place = file_name.map_or_else(|| format!("line {line}"), |file| format!("{file}:{line}"));
            match node {
                Some(node) => format!("{place}: {node}: {message}"),
                None => format!("{place}: {message}"),
            }
        });
        Self { kind: ErrorKind::Definition, message: lines.collect::<Vec<_>>().join("\n"), errors, warnings }
    }

    pub(crate) fn refused(refusal: Refusal) -> Self {
        let kind = match refusal.kind {
            RefusalKind::NotFound => ErrorKind::NotFound,
            RefusalKind::Invalid => ErrorKind::Invalid,
            RefusalKind::Conflict => ErrorKind::Conflict,
            RefusalKind::Forbidden => ErrorKind::Forbidden,
            RefusalKind::Limit => ErrorKind::Limit,
            RefusalKind::NoRoom => ErrorKind::NoRoom,
            RefusalKind::StaleLease => ErrorKind::StaleLease,
        };
        Self::new(kind, refusal.message)
    }

    pub(crate) fn failure(path: &Path, failure: Failure) -> Self {
        match failure {
            Failure::Refused(refusal) => Self::refused(refusal),
            Failure::Fault(fault) => Self::fault(path, fault),
            Failure::Internal(cause) => Self::new(ErrorKind::Internal, cause),
        }
    }

    pub(crate) fn fault(path: &Path, fault: Fault) -> Self {
        let kind = match fault {
            Fault::Damaged(_) => ErrorKind::Damaged,
            Fault::Io(_) => ErrorKind::Io,
        };
        Self::at(path, kind, fault)
    }

    pub(crate) fn store(path: &Path, error: perdure_store::Error) -> Self {
        use perdure_store::Error as Store;
        let kind = match error {
            Store::Missing => ErrorKind::StoreMissing,
            Store::Foreign(_) => ErrorKind::NotAStore,
            Store::Newer(_) => ErrorKind::NewerFormat,
            Store::Busy | Store::BeingRead => ErrorKind::Locked,
            Store::ReadOnly => ErrorKind::ReadOnly,
            Store::Damaged(_) => ErrorKind::Damaged,
            Store::Io(_) => ErrorKind::Io,
        };
        Self::at(path, kind, error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// What a panic said.
pub(crate) fn panic_text(panic: &(dyn std::any::Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("it gave no message")
}
