//! Randomness as an argument: one seed gives every salt, lease and id.

pub struct Random {
    stream: blake3::OutputReader,
    buffer: [u8; 1024],
    used: usize,
}

impl Random {
    pub fn new(seed: [u8; 32]) -> Self {
        Self { stream: blake3::Hasher::new_keyed(&seed).finalize_xof(), buffer: [0; 1024], used: 1024 }
    }

    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        if self.used + N > self.buffer.len() {
            self.stream.fill(&mut self.buffer);
            self.used = 0;
        }
        self.used += N;
        std::array::from_fn(|at| self.buffer[self.used - N + at])
    }
}
