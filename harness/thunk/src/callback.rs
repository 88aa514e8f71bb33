//! Functions that C can call.

use std::io;

use callconv_abi::{Location, Return};

use crate::frame::{Exit, Frame};
use crate::plan::{cold_path, gather};
use crate::probe::{Probe, entry};
use crate::{Address, Plan};

/// A closure with the address of a C function. It may be entered again while it runs, from any thread.
/// A panic in it aborts the process.
///
/// ```
/// use callconv_thunk::abi::{Convention, Dialect, Scalar::I32, Signature};
/// use callconv_thunk::{Callback, Plan};
///
/// let plan = Plan::new(&Signature::new(Convention::Fastcall, I32, [I32, I32]), Dialect::Msvc)?;
/// // SAFETY: the types are the signature's.
/// let subtract = Callback::new(plan, |call| unsafe { call.set_result(call.get::<i32>(0) - call.get::<i32>(1)) })?;
/// // SAFETY: so is this one.
/// let function: extern "fastcall" fn(i32, i32) -> i32 = unsafe { std::mem::transmute(subtract.address()) };
/// assert_eq!(function(50, 8), 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Callback<'a>(Probe<'a>);

impl<'a> Callback<'a> {
    /// Fails only if the system gives no executable memory.
    pub fn new(plan: Plan, handler: impl Fn(&Invocation<'_>) + Send + Sync + 'a) -> io::Result<Self> {
        match (plan.uses_xmm || plan.placement.has_hresult, plan.uses_mmx) {
            (false, _) => Self::serving::<false>(entry::<false, false, false>, plan, handler),
            (true, false) => Self::serving::<true>(entry::<true, false, false>, plan, handler),
            (true, true) => Self::serving::<true>(entry::<true, false, true>, plan, handler),
        }
    }

    fn serving<const UNUSUAL: bool>(
        entry: unsafe extern "C" fn(),
        plan: Plan,
        handler: impl Fn(&Invocation<'_>) + Send + Sync + 'a,
    ) -> io::Result<Self> {
        // SAFETY: whoever calls the address vouches that it is called with the plan's signature.
        let probe = Probe::with_entry(entry, move |activation| unsafe {
            let (frame, exit) = (&raw mut (*activation.as_ptr()).frame, &raw mut (*activation.as_ptr()).exit);
            plan.serve_into::<UNUSUAL>(frame, exit, &handler);
            plan.extend_result(&raw mut (*exit).eax);
        });
        probe.map(Self)
    }

    /// The address to call, until this is dropped.
    pub fn address(&self) -> Address {
        self.0.address()
    }
}

/// The arguments of one call of a [`Callback`], and the room for its result.
pub struct Invocation<'a> {
    plan: &'a Plan,
    frame: *mut Frame,
    result: *mut u8,
    eax: *mut u32,
}

impl Invocation<'_> {
    /// Where argument `index` is. It may be unaligned. An argument that came through `...` has been promoted.
    #[inline]
    pub fn argument(&self, index: usize) -> *const u8 {
        match self.plan.offsets.get(index) {
            Some(offset) => self.frame.wrapping_byte_add(*offset as usize).cast(),
            // SAFETY: `serve` was given a frame that holds every location of the plan.
            None => unsafe { locate(self.plan, self.frame, index) },
        }
    }

    /// Where to write the result. It may be unaligned.
    #[inline]
    pub fn result(&self) -> *mut u8 {
        self.result
    }

    /// Makes a safecall callback return this HRESULT in place of 0. In any other convention it does nothing.
    pub fn set_hresult(&self, hresult: i32) {
        if self.plan.placement.has_hresult {
            // SAFETY: the word is that of this call's own exit.
            unsafe { self.eax.write(hresult as u32) };
        }
    }

    /// Reads argument `index`.
    ///
    /// # Safety
    /// `T` is laid out like that argument.
    #[inline]
    pub unsafe fn get<T: Copy>(&self, index: usize) -> T {
        // SAFETY: the caller vouches for the type.
        unsafe { self.argument(index).cast::<T>().read_unaligned() }
    }

    /// Sets the result.
    ///
    /// # Safety
    /// `T` is laid out like the result.
    #[inline]
    pub unsafe fn set_result<T: Copy>(&self, value: T) {
        // SAFETY: the caller vouches for the type.
        unsafe { self.result.cast::<T>().write_unaligned(value) }
    }
}

/// Where an argument is, for a plan that passes some by pointer.
#[cold]
unsafe fn locate(plan: &Plan, frame: *mut Frame, index: usize) -> *const u8 {
    let location = plan.placement.arguments[index];
    // SAFETY: the caller gives a frame of this plan.
    unsafe {
        let place = frame.byte_add(Frame::offset_of(location));
        if matches!(location, Location::Pointer(_)) { place.cast::<*const u8>().read() } else { place.cast() }
    }
}

impl Plan {
    /// Plays the callee: shows `handler` the arguments in `frame`, and puts its result and the pop in `exit`.
    /// Bits of `exit` that the result does not fill stay as they are. The XMM registers in `frame` are used up.
    ///
    /// # Safety
    /// `frame` is followed by this signature's stack arguments.
    #[inline(always)]
    pub unsafe fn serve(&self, frame: *mut Frame, exit: &mut Exit, handler: impl FnOnce(&Invocation<'_>)) {
        // SAFETY: the caller vouches for the frame.
        unsafe { self.serve_into::<true>(frame, exit, handler) }
    }

    /// Like [`Self::serve`], but without `UNUSUAL` the plan must have no XMM register and no HRESULT, and
    /// `exit` may be uninitialised.
    #[inline(always)]
    unsafe fn serve_into<const UNUSUAL: bool>(
        &self,
        frame: *mut Frame,
        exit: *mut Exit,
        handler: impl FnOnce(&Invocation<'_>),
    ) {
        let placement = self.placement();
        // SAFETY: the caller vouches for the frame, and `exit` is only written.
        unsafe {
            ((*exit).popped, (*exit).st0_size) = (placement.popped as i32, self.st0_size);
            let mut result = exit.cast::<u8>().add(self.result_offset as usize);
            if let Return::Memory(_) = placement.result {
                cold_path();
                result = self.hidden_pointer(frame);
                (*exit).eax = result as u32;
            }
            if UNUSUAL && self.uses_xmm {
                self.join_vector_arguments(frame);
            }
            if UNUSUAL && placement.has_hresult {
                (*exit).eax = 0;
            }
            handler(&Invocation { plan: self, frame, result, eax: &raw mut (*exit).eax });
            if UNUSUAL && let Return::Xmm(count) = placement.result {
                spread((*exit).xmm.as_flattened_mut(), self.result_size as usize, count as usize);
            }
        }
    }

    /// Extends a narrow result to the whole of `eax`.
    ///
    /// # Safety
    /// The word can be written, and starts with the result.
    #[inline(always)]
    pub unsafe fn extend_result(&self, eax: *mut u32) {
        if self.eax_size & 3 != 0 {
            cold_path();
            // SAFETY: the caller's word starts with the result.
            unsafe {
                *eax = match (self.eax_size, self.result_signed) {
                    (1, true) => *eax.cast::<i8>() as u32,
                    (1, false) => (*eax.cast::<u8>()).into(),
                    (_, true) => *eax.cast::<i16>() as u32,
                    (_, false) => (*eax.cast::<u16>()).into(),
                };
            }
        }
    }

    /// Makes each aggregate that came in several registers contiguous, in the space of those registers.
    #[inline(never)]
    unsafe fn join_vector_arguments(&self, frame: *mut Frame) {
        for (index, location) in self.placement().arguments.iter().enumerate() {
            if let Location::Xmm { count, .. } = *location {
                // SAFETY: the registers are in the frame, and the value is no larger than they are.
                unsafe {
                    let registers = frame.byte_add(Frame::offset_of(*location)).cast::<u8>();
                    gather(registers, registers, self.sizes[index] as usize, count as usize);
                }
            }
        }
    }
}

/// Moves the parts of a contiguous value apart, one to a register.
#[inline(never)]
fn spread(registers: &mut [u8], size: usize, count: usize) {
    let part = size / count;
    (1..count).rev().for_each(|index| registers.copy_within(part * index..part * (index + 1), 16 * index));
}
