//! Closing a database that may be damaged.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use redb::Database;

/// redb commits as it closes, and on a damaged page that can panic, even twice over, which aborts.
pub(crate) struct Open {
    database: Option<Database>,
    commits_on_close: bool,
}

impl Open {
    pub fn new(database: Database, commits_on_close: bool) -> Self {
        Self { database: Some(database), commits_on_close }
    }
}

impl Deref for Open {
    type Target = Database;

    fn deref(&self) -> &Database {
        self.database.as_ref().expect("it is there until it is dropped")
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let _ = catch_unwind(AssertUnwindSafe(|| {
            let _database = self.database.take();
            // Its only way to close with no commit is while a thread unwinds. This calls no panic hook.
            if !self.commits_on_close && cfg!(panic = "unwind") && !std::thread::panicking() {
                resume_unwind(Box::new(()));
            }
        }));
    }
}
