//! The host's knowledge of its people, and the assignment jobs that it answers.

mod file;

pub use file::FileDirectory;

use crate::{Job, JobError};

/// Who leads whom, and who holds which role. It serves the built-in assignment handlers and candidate groups.
///
/// An unknown user or role has nobody, which is not an error. An error is a failed attempt, and is tried again.
///
/// ```
/// use perdure::{Directory, JobError};
///
/// struct Flat;
///
/// impl Directory for Flat {
///     async fn leaders(&self, _user: &str) -> Result<Vec<String>, JobError> {
///         Ok(vec!["manager".into()])
///     }
///     async fn main_leaders(&self, _user: &str) -> Result<Vec<String>, JobError> {
///         Ok(vec!["owner".into()])
///     }
///     async fn holders(&self, _role: &str) -> Result<Vec<String>, JobError> {
///         Ok(Vec::new())
///     }
/// }
/// let builder = perdure::Engine::builder().directory(Flat);
/// ```
pub trait Directory: Send + Sync + 'static {
    /// The leaders of this user's department.
    fn leaders(&self, user: &str) -> impl Future<Output = Result<Vec<String>, JobError>> + Send;

    /// The supervising leaders of this user's department.
    fn main_leaders(&self, user: &str) -> impl Future<Output = Result<Vec<String>, JobError>> + Send;

    /// The users who hold this role. A candidate group is a role.
    fn holders(&self, role: &str) -> impl Future<Output = Result<Vec<String>, JobError>> + Send;
}

/// The answer to one of the `DIRECTORY_JOBS`.
pub(crate) async fn actors(directory: &impl Directory, job: &Job) -> Result<Vec<String>, JobError> {
    match (job.job_type(), job.last_actor(), job.initiator()) {
        ("assign:deptLeader", Some(user), _) | ("assign:applicantDeptLeader", _, Some(user)) => {
            directory.leaders(user).await
        }
        ("assign:deptMainLeader", Some(user), _) | ("assign:applicantDeptMainLeader", _, Some(user)) => {
            directory.main_leaders(user).await
        }
        ("assign:taskRole", ..) => directory.holders(job.node()).await,
        ("assign:candidateGroups", ..) => {
            let mut members = Vec::new();
            for group in job.listed("groups") {
                members.extend(directory.holders(&group).await?);
            }
            Ok(members)
        }
        // There is nobody whose department could be asked for.
        _ => Ok(Vec::new()),
    }
}
