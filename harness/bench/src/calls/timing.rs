//! Times loops against each other on a machine that may be busy.

use std::time::Instant;

/// Short enough that many runs fit between two interruptions, and hundreds of times the clock's 100 ns tick.
const RUN_SECONDS: f64 = 100e-6;
const ROUNDS: usize = 40;
/// Fewer loops get more rounds, so that a passing disturbance cannot cover them all.
const LEAST_RUNS: usize = 8_000;

/// Does something a given number of times, and sums a number from each.
pub struct Loop<'a> {
    each: u32,
    set_up: &'a dyn Fn(),
    run: Box<dyn Fn(u32) -> u32 + 'a>,
}

impl<'a> Loop<'a> {
    /// `each` is what every repetition must add to the sum.
    pub fn new(each: u8, run: impl Fn(u32) -> u32 + 'a) -> Self {
        Self { each: each.into(), set_up: &|| (), run: Box::new(run) }
    }

    /// Has `set_up` run before each run, off the clock.
    pub fn after(self, set_up: &'a dyn Fn()) -> Self {
        Self { set_up, ..self }
    }

    /// Whether one repetition gives the right sum.
    pub fn works(&self) -> bool {
        (self.set_up)();
        (self.run)(1) == self.each
    }

    fn seconds_each(&self, count: u32) -> f64 {
        (self.set_up)();
        let start = Instant::now();
        let sum = (self.run)(count);
        let elapsed = start.elapsed();
        assert_eq!(sum, self.each.wrapping_mul(count), "a timed loop gave wrong results");
        elapsed.as_secs_f64() / f64::from(count)
    }

    fn count_for_a_run(&self) -> u32 {
        let estimate = (0..5).map(|_| self.seconds_each(1000)).fold(f64::INFINITY, f64::min);
        (RUN_SECONDS / estimate).ceil() as u32
    }
}

/// The nanoseconds that one repetition of each loop takes at best. The loops take turns, so they share any load.
pub fn race<const N: usize>(rows: &[[Loop<'_>; N]]) -> Vec<[f64; N]> {
    let loops = rows.as_flattened();
    let counts: Vec<u32> = loops.iter().map(Loop::count_for_a_run).collect();
    let mut best = vec![[f64::INFINITY; N]; rows.len()];
    for _ in 0..ROUNDS.max(LEAST_RUNS / loops.len()) {
        for ((timed, count), best) in loops.iter().zip(&counts).zip(best.as_flattened_mut()) {
            *best = best.min(1e9 * timed.seconds_each(*count));
        }
    }
    best
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}
