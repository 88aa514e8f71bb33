//! The guarded call: it trusts nothing that the callee could have touched.

mod assembly;
mod state;

use std::mem::MaybeUninit;

use assembly::{enter, land};
pub(crate) use state::{Filling, Mmx, Shape};
use state::{SENTINELS, State};

use crate::damage::{Damage, Guarded};
use crate::frame::{Exit, Frame};
use crate::plan::{GAP, cold_path};
use crate::stack::commit_stack;
use crate::system::{Crash, LastError, Link};
use crate::{Address, Plan};

/// Calls `target` with the frame that `filling` writes, and lets `take` read the registers that came back.
///
/// # Safety
/// `filling` stays within `shape`, and calling `target` does nothing unsound that the guard does not repair.
#[inline(always)]
pub(crate) unsafe fn guarded(
    target: Address,
    shape: Shape,
    filling: Filling,
    last_error: LastError,
    take: impl FnOnce(&Exit),
) -> Result<Guarded, Crash> {
    commit_stack(shape.frame_bytes, shape.align_mask);
    let link = Link::new(target, land as *const () as Address);
    let mut state = State { link, shape, filling, seen: MaybeUninit::uninit() };
    let address = &raw mut state;
    // SAFETY: with these two set here, the assembly has written all of `seen` by the time that it returns.
    let (handler_chain, seen) = unsafe {
        let exit = &raw mut (*(*address).seen.as_mut_ptr()).exit;
        ((*exit).st0, (*exit).st0_size) = ([0; 16], 0);
        (Link::around(&raw mut (*address).link, || enter(address))?, state.seen.assume_init_ref())
    };
    let last_error = last_error.read();
    take(&seen.exit);
    let saved_before = [SENTINELS[0], SENTINELS[1], address as u32, SENTINELS[2]];
    let changed = |index: usize| saved_before[index] ^ seen.saved_after[index];
    let mut registers = 0;
    if changed(0) | changed(1) | changed(2) | changed(3) != 0 {
        cold_path();
        registers = (0..4).map(|index| u8::from(changed(index) != 0) << index).sum();
    }
    let damage = Damage {
        registers,
        direction_flag: seen.string_step < 0,
        handler_chain,
        control_word: [seen.control_word_before, seen.control_word_after],
        mxcsr: seen.mxcsr,
        canaries: !(u64::from(seen.canaries[0]) | u64::from(seen.canaries[1]) << 32),
    };
    Ok(Guarded { popped: seen.exit.popped, eax: seen.exit.eax, x87_depth: seen.x87_depth, last_error, damage })
}

impl Shape {
    /// The stack for `stack_bytes` of ready-made arguments.
    pub(crate) fn of_bytes(stack_bytes: u32, misalignment: u32) -> Self {
        Self {
            stack_bytes,
            frame_bytes: stack_bytes + GAP,
            align_mask: !63,
            misalignment,
            st0_size: 0,
            wipes_frame: 1,
            mmx: Mmx::Unused,
        }
    }
}

impl Plan {
    /// Like [`Self::call`], but it also checks and restores everything that a callee must keep, and turns a crash
    /// into an error. The callee's own exception handlers run first. [`Guarded::faults`] gives the verdict.
    ///
    /// # Safety
    /// As for [`Self::call`]. A callee that crashed may have left its own data broken or a lock held.
    ///
    /// # Panics
    /// If the number of arguments is not the signature's. On Linux, if the thread can get no executable memory.
    #[inline]
    pub unsafe fn call_guarded(
        &self,
        target: Address,
        arguments: &[*const u8],
        result: *mut u8,
    ) -> Result<Guarded, Crash> {
        let shape = Shape {
            stack_bytes: self.placement().stack_bytes,
            frame_bytes: self.frame_bytes,
            align_mask: self.align_mask,
            misalignment: 0,
            st0_size: self.st0_size,
            wipes_frame: 0,
            mmx: match (self.uses_mmx, self.st0_size) {
                (false, _) => Mmx::Unused,
                (true, 0) => Mmx::BothWays,
                (true, _) => Mmx::ForArguments,
            },
        };
        self.check_arity(arguments);
        let arguments = [&raw const self.filler as usize, arguments.as_ptr() as usize, result as usize];
        let filling = Filling { fill: self.filler.fill as Address, arguments };
        // SAFETY: the shape is this plan's own, and the caller vouches for the rest.
        unsafe { guarded(target, shape, filling, self.last_error, |exit| self.read_result(exit, result)) }
    }
}

/// Calls a function whose arguments are these words on the stack, under the guard, and gives its EAX.
///
/// # Safety
/// As for [`Plan::call_guarded`].
pub unsafe fn call_words<const N: usize>(target: Address, words: [usize; N]) -> Result<(u32, Guarded), Crash> {
    let filling = Filling::with_bytes(words.as_ptr().cast(), 4 * N, Frame::STACK);
    // SAFETY: the shape has room for the words, and the caller vouches for the target.
    let guarded = unsafe { guarded(target, Shape::of_bytes(4 * N as u32, 0), filling, LastError::locate(), |_| {}) };
    guarded.map(|guarded| (guarded.eax, guarded))
}

/// Runs `work` under the guard. A panic in it aborts.
///
/// # Safety
/// After a crash the frames of `work` are abandoned without being dropped; nothing may depend on their drops.
pub unsafe fn guard_closure<R, F: FnOnce() -> R>(work: F) -> Result<(R, Guarded), Crash> {
    extern "C" fn run<R, F: FnOnce() -> R>((work, outcome): &mut (Option<F>, Option<R>)) {
        *outcome = work.take().map(|work| work());
    }
    let mut job = (Some(work), None);
    // SAFETY: `run` takes that one pointer.
    let (_, guarded) = unsafe { call_words(run::<R, F> as *const () as Address, [&raw mut job as usize]) }?;
    Ok((job.1.expect("the closure has run"), guarded))
}
