//! Counts distinct signatures in bounded memory.

use std::collections::HashSet;

use fnv::FnvBuildHasher;

const MOST_KEPT: usize = 1_000_000;

/// Keeps every hash until there are a million. From then on it keeps one in 2, 4, 8 and so on, and scales up.
#[derive(Debug, Default)]
pub(crate) struct Distinct {
    kept: HashSet<u64, FnvBuildHasher>,
    /// A hash is kept if it starts with this many zero bits.
    level: u32,
}

impl Distinct {
    pub(crate) fn insert(&mut self, hash: u64) {
        if hash.leading_zeros() >= self.level && self.kept.insert(hash) && self.kept.len() > MOST_KEPT {
            self.level += 1;
            // Moved out and back, since the gaps that removal leaves would make the table grow.
            let survivors: Vec<u64> = self.kept.drain().filter(|hash| hash.leading_zeros() >= self.level).collect();
            self.kept.extend(survivors);
        }
    }

    pub(crate) fn count(&self) -> u64 {
        (self.kept.len() as u64) << self.level
    }

    pub(crate) fn is_estimate(&self) -> bool {
        self.level > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_is_exact_up_to_a_million_and_close_in_flat_memory_after() {
        let hash = |number: u64| number.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mut distinct = Distinct::default();
        (0..2_000_000).for_each(|number| distinct.insert(hash(number / 2)));
        assert_eq!((distinct.count(), distinct.is_estimate()), (1_000_000, false));
        let capacity = distinct.kept.capacity();
        (0..10_000_000).for_each(|number| distinct.insert(hash(number)));
        assert!(distinct.is_estimate() && distinct.count().abs_diff(10_000_000) < 100_000);
        assert_eq!(distinct.kept.capacity(), capacity);
    }
}
