//! Choosing faults, and counting those that strike.

use perdure_graph::Fault as Failure;
use perdure_machine::Clock;
use perdure_store::simulated::{Call, Fault, Plan};

use crate::run::Run;
use crate::workload::shorthand::{HOUR, MINUTE};

pub(crate) const REACH_OF_MAKING: u32 = 8;

const FAULTS: [Fault; 8] = [
    Fault::PowerLoss,
    Fault::PowerLoss,
    Fault::PowerLoss,
    Fault::Kill,
    Fault::Error,
    Fault::Error,
    Fault::FalseError,
    Fault::Full,
];

impl Run {
    /// Whether to go on with something that ends the process or may do so.
    pub fn is_time_for_trouble(&mut self) -> bool {
        self.random.u8(..self.rarity_of_trouble) == 0
    }

    /// `reach` is about how many commits away it may be.
    pub fn plan_fault(&mut self, reach: u32) {
        if !self.has_faults {
            return;
        }
        let fault = FAULTS[self.random.usize(..FAULTS.len())];
        let (at, calls) = match (fault, self.random.u8(..16)) {
            // Only making a store or a copy takes so long, and comes to any names.
            (_, 12..) if reach >= REACH_OF_MAKING => (Some(Call::Name), 1),
            (_, 0..4) => (Some(Call::Sync), 2),
            (Fault::Full, _) | (_, 4..10) => (Some(Call::Write), 16),
            (_, 10) => (Some(Call::Read), 6),
            (_, 11) => (Some(Call::Lock), 10),

            _ => (None, 40),
        };
        let most = if at == Some(Call::Name) { 3 } else { calls * reach };
        self.disk.plan(Plan { fault, at, after: self.random.u32(..most) });
    }

    /// The disk may still be failing, and may fail anew.
    pub fn prepare_opening(&mut self) {
        self.count_faults();
        if !self.has_faults || self.random.u8(..8) > 0 {
            self.disk.mend();
            self.is_shaken = false;
        }
        if self.random.u8(..3) == 0 {
            let reach = self.random.u32(1..5);
            self.plan_fault(reach);
        }
    }

    pub fn count_faults(&mut self) {
        self.has_lost_sync |= self.disk.take_failed_sync();
        for (fault, call) in self.disk.take_struck() {
            self.note(format_args!("FAULT {fault:?} at {call:?}"));
            self.is_shaken = true;

            self.tally.fault(match fault {
                Fault::PowerLoss => "power_loss",
                Fault::Kill => "kill",
                Fault::Error => "io_error",
                Fault::FalseError => "false_error",
                Fault::Full => "full_disk",
            });
        }
    }

    /// An error must have a fault for its cause, and must not call a sound file damaged.
    pub fn excuse(&mut self, what: &str, failure: Failure) {
        self.count_faults();
        self.note(format_args!("{what} fails: {failure}"));
        assert!(self.is_shaken, "{what} fails on a sound disk: {failure}");
        assert!(matches!(failure, Failure::Io(_)), "{what} fails, and blames the file: {failure}");
    }

    pub fn cut_power(&mut self) {
        self.note(format_args!("FAULT PowerLoss between calls"));
        self.tally.fault("power_loss");
        self.disk.cut_power();
        self.end_process();
    }

    pub fn pass(&mut self, ms: i64) {
        self.true_wall_ms += ms;
        self.clock = Clock { wall_ms: self.clock.wall_ms + ms, monotonic_ms: self.clock.monotonic_ms + ms };
    }

    /// By so much or, at times, to the right time.
    pub fn set_clock(&mut self, ms: i64) {
        let is_mended = self.clock.wall_ms != self.true_wall_ms && self.random.bool();
        self.clock.wall_ms = if is_mended { self.true_wall_ms } else { self.clock.wall_ms + ms };
        if is_mended {
            self.tally.event("clocks_set_right")
        } else {
            self.tally.fault("clock_jump")
        }
        self.note(format_args!("FAULT the wall clock jumps by {ms}, or is mended: {is_mended}"));
    }

    pub fn boot_clock(&mut self) {
        self.true_wall_ms += match self.random.u8(..40) {
            0 => 50 * HOUR,
            1..4 => HOUR,
            _ => self.random.i64(0..MINUTE),
        };
        self.clock = Clock { wall_ms: self.true_wall_ms, monotonic_ms: self.random.i64(0..HOUR) };
        if self.has_faults && self.random.u8(..12) == 0 {
            self.note(format_args!("FAULT it boots in 1970"));
            self.tally.fault("boot_in_1970");
            self.clock.wall_ms = 0;
        }
    }
}
