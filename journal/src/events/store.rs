//! What happens to the store as a whole.

events! {
    StoreEvent {
        /// The wall clock was set back so far that schedules go on from its new time.
        500 ClockCorrected { from_wall_ms: i64 },
    }
}
