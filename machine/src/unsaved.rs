//! Handlers' reports are kept until they are on disk. A failed commit then costs no result, and no second attempt.

use perdure_graph::index::Place;
use perdure_graph::{Command, Fault, Request, Worker};
use perdure_journal::{Position, Time};

use crate::{Failure, Machine, Reply};

#[derive(Default)]
pub(crate) struct Unsaved {
    /// Each with the position of its last record, in order.
    reports: Vec<(Position, Request)>,
    /// How many of them are in the batch that has been taken.
    taken: usize,
}

impl Unsaved {
    pub fn take_batch(&mut self) {
        self.taken = self.reports.len();
    }

    pub fn committed(&mut self) {
        self.reports.drain(..std::mem::take(&mut self.taken));
    }
}

impl<T> Machine<T> {
    pub(crate) fn report_and_keep(
        &mut self,
        place: Place,
        request: Request,
        time: Time,
    ) -> Result<Reply, Failure> {
        let before = self.tip.position;
        let reply = self.report(place, request.clone(), time);
        match reply {
            Ok(_) if self.tip.position > before => self.unsaved.reports.push((self.tip.position, request)),
            // The file has failed, and so will the commit.
            Err(Failure::Fault(Fault::Io(_))) => self.unsaved.reports.push((Position::MAX, request)),
            _ => {}
        }
        reply
    }

    /// Once the tip has been read anew: repeats those that the failed commit has not put on disk after all.
    pub(crate) fn repeat_unsaved(&mut self, time: Time) {
        let on_disk = self.tip.position;
        for (position, request) in std::mem::take(&mut self.unsaved).reports {
            if let Command::Report { job, worker: Worker::Handler(place), .. } = request.command
                && position > on_disk
            {
                let _ = self.report_and_keep(Place { id: job, ..place }, request, time);
            }
        }
    }
}
