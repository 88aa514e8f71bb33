//! The source of chance.

/// The generator's source of chance. It rolls the same on every host.
#[derive(Debug)]
pub struct Dice(fastrand::Rng);

impl Dice {
    /// The dice for item number `index` of the run with this seed.
    pub fn new(seed: u64, index: u64) -> Self {
        let mixed = fastrand::Rng::with_seed(seed).u64(..) ^ index;
        Self(fastrand::Rng::with_seed(fastrand::Rng::with_seed(mixed).u64(..)))
    }

    pub(crate) fn bits(&mut self) -> u64 {
        self.0.u64(..)
    }

    pub(crate) fn below(&mut self, bound: u32) -> u32 {
        self.0.u32(..bound)
    }

    pub(crate) fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == 0
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }
}
