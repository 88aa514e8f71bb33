//! Several callbacks alive at once. Whenever one has been made or freed, the others must still be their own.

use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};

use callconv_cases::{Case, Direction, Feature};
use callconv_thunk::Address;

use super::callbacks::{enter_once, with_callback};
use super::scenarios::{keep_refusal, simplest};
use super::trial::Trial;
use super::{Judge, Observer, Partner};
use crate::ffi::Refusal;
use crate::fiber::Fiber;
use crate::threads::Running;

/// Up to this many are freed in any order. Each takes a thread or a fiber.
const MOST_IN_ANY_ORDER: usize = 6;

type Live<'a> = (&'a Trial<'a>, Address);

pub(super) fn run(
    judge: &Judge<'_>,
    case: &Case,
    partner: Partner<'_>,
    observer: &Observer<'_>,
) -> Result<(), Refusal> {
    let mut random = fastrand::Rng::with_seed(case.noise.into());
    let wanted = if case.noise.is_multiple_of(16) { usize::MAX } else { random.usize(3..=MOST_IN_ANY_ORDER) };
    let count = wanted.min(judge.abilities.callback_limit());
    // Every other one has another signature, in case it is the signature that is shared.
    let other = simplest(judge, case, Direction::Callback);
    let make = |number: usize| match number {
        0 => (case.clone(), partner),
        _ if number % 2 == 1 => (other.redrawn(number as u64), Partner::probe(partner.answers)),
        _ => (case.redrawn(number as u64), partner),
    };
    let cases: Vec<_> = (0..=count).map(make).collect();
    let trials = cases.iter().map(|(case, partner)| Trial::new(case, *partner, observer));
    let trials = trials.collect::<Result<Vec<_>, _>>()?;
    let takes_turns = judge.ffi.is_a_program() || judge.abilities.callbacks.contains(Feature::Threads);
    // Threads are costly, so only some cases have them.
    if count <= MOST_IN_ANY_ORDER && takes_turns && case.noise % 4 == 1 {
        free_in_any_order(judge, &trials, &mut random)
    } else {
        free_the_newest_first(judge, &trials[..count], &mut Vec::new())
    }
}

fn enter_each(judge: &Judge<'_>, live: &[Live<'_>]) {
    judge.ffi.on_callback_thread(&mut || live.iter().for_each(|(trial, callback)| enter_once(trial, *callback)));
}

/// A job makes a callback, hands it over and frees it. So on one thread, each is made inside the job before.
fn free_the_newest_first<'a>(
    judge: &Judge<'_>,
    trials: &'a [Trial<'a>],
    live: &mut Vec<Live<'a>>,
) -> Result<(), Refusal> {
    let Some((trial, later)) = trials.split_first() else {
        enter_each(judge, live);
        return Ok(());
    };
    let refused = OnceLock::new();
    with_callback(judge, &|| trial, &|| {}, &mut |callback| {
        live.push((trial, callback));
        keep_refusal(&refused, free_the_newest_first(judge, later, live));
        live.pop();
        enter_each(judge, &[(trial, callback)]);
    })?;
    refused.into_inner().map_or(Ok(()), Err)
}

/// What waits inside the job that made a callback, until it is dropped. The holders take strict turns.
enum Holder<'a> {
    /// The channel is first, since closing it is what ends the thread's work.
    Thread {
        _release: Sender<()>,
        _running: Running<'a>,
    },
    Fiber(Fiber<'a>),
}

impl<'a> Holder<'a> {
    /// Comes back once `job` has handed over a callback, or has ended without one.
    fn start(on_a_fiber: bool, job: impl FnOnce(&mut dyn FnMut(Address)) + Send + 'a) -> (Self, Option<Address>) {
        let (hand_over, handed) = channel();
        if on_a_fiber {
            let fiber = Fiber::new(move |pause| job(&mut |callback| _ = hand_over.send(callback).map(|()| pause())));
            fiber.resume();
            return (Self::Fiber(fiber), handed.try_recv().ok());
        }
        let (release, released) = channel();
        let work = move || job(&mut |callback| _ = hand_over.send(callback).map(|()| released.recv()));
        // SAFETY: every holder is dropped by the function that started it.
        let running = unsafe { Running::start(work) };
        (Self::Thread { _release: release, _running: running }, handed.recv().ok())
    }
}

impl Drop for Holder<'_> {
    fn drop(&mut self) {
        if let Self::Fiber(fiber) = self {
            fiber.resume();
        }
    }
}

/// The last trial's callback is made after the first has been freed, and may take its place.
fn free_in_any_order<'a>(
    judge: &Judge<'_>,
    trials: &'a [Trial<'a>],
    random: &mut fastrand::Rng,
) -> Result<(), Refusal> {
    let refused = &OnceLock::new();
    let (mut holders, mut live): (Vec<Holder<'_>>, Vec<Live<'_>>) = (Vec::new(), Vec::new());
    let mut unmade = trials.iter();
    let mut to_make = trials.len() - 1;
    while to_make > 0 || !live.is_empty() {
        for trial in unmade.by_ref().take(to_make) {
            let job = move |with: &mut dyn FnMut(Address)| {
                keep_refusal(refused, with_callback(judge, &|| trial, &|| {}, with))
            };
            if let (holder, Some(callback)) = Holder::start(judge.ffi.is_a_program(), job) {
                holders.push(holder);
                live.push((trial, callback));
            }
        }
        enter_each(judge, &live);
        if !live.is_empty() {
            let position = random.usize(..live.len());
            live.remove(position);
            holders.remove(position);
        }
        to_make = unmade.len();
    }
    refused.get().cloned().map_or(Ok(()), Err)
}
