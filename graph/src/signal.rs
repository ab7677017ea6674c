//! Signals: each reaches every waiter and starter of its name, and is never held.

use perdure_journal::{DefinitionId, InstanceId, Variables};

use crate::index::{prefix, query};
use crate::{Fault, Turn};

impl Turn<'_> {
    /// Gives the instances that it reached or started.
    pub(crate) fn signal(&mut self, name: &str, variables: &Variables) -> Result<Vec<InstanceId>, Fault> {
        let rows = query::all(self.index(), &prefix::signal_waiters(name))?;
        let waiters: Vec<[u64; 2]> = rows.iter().map(|row| row.tail()).collect();
        let mut reached = Vec::new();
        for of_one in waiters.chunk_by(|[one, _], [other, _]| one == other) {
            let [instance, _] = of_one[0];
            self.run(instance)?.fire_all(
                of_one.iter().map(|[_, waiter]| *waiter).collect(),
                variables,
                None,
            )?;
            reached.push(instance);
        }
        for row in query::all(self.index(), &prefix::signal_starters(name))? {
            let [definition, starter] = row.tail();
            reached.extend(self.start_unless_full(
                definition as DefinitionId,
                starter,
                variables.clone(),
                false,
            )?);
        }
        Ok(reached)
    }
}
