//! How far long work has come.

/// How far some work has come. The function that is given to a `progress` method is told this, and should return quickly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// It never falls. Its unit is the work's own.
    pub done: u64,
    /// At most so much is to do.
    pub total: u64,
}

#[derive(Default)]
pub(crate) struct Watcher(Option<Box<dyn FnMut(Progress) + Send>>);

impl Watcher {
    pub fn new(watch: impl FnMut(Progress) + Send + 'static) -> Self {
        Self(Some(Box::new(watch)))
    }

    pub fn tell(&mut self, done: u64, total: u64) {
        if let Some(watch) = &mut self.0 {
            watch(Progress { done: done.min(total), total });
        }
    }

    /// For work that tells how much more it has done.
    pub fn counting(mut self, total: u64) -> impl FnMut(u64) {
        let mut done = 0;
        move |more| {
            done += more;
            self.tell(done, total);
        }
    }
}
