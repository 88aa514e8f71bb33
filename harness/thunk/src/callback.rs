//! Functions that C can call.

use std::io;

use callconv_abi::{Location, Return};

use crate::frame::{Exit, Frame};
use crate::plan::gather;
use crate::probe::{Entry, Probe};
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
        let probe = Probe::new(move |mut entry: Entry<'_>| {
            // SAFETY: whoever calls the address vouches that it is called with the plan's signature.
            unsafe { plan.serve(entry.frame(), entry.exit(), &handler) };
            if plan.placement().result == Return::Eax {
                entry.exit().eax = plan.extend_result(entry.exit().eax);
            }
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
}

impl Invocation<'_> {
    /// Where argument `index` is. It may be unaligned. An argument that came through `...` has been promoted.
    #[inline]
    pub fn argument(&self, index: usize) -> *const u8 {
        let location = self.plan.placement().arguments[index];
        // SAFETY: `serve` was given a frame that holds every location of the plan.
        unsafe {
            let place = self.frame.byte_add(Frame::offset_of(location));
            if matches!(location, Location::Pointer(_)) { place.cast::<*const u8>().read() } else { place.cast() }
        }
    }

    /// Where to write the result. It may be unaligned.
    #[inline]
    pub fn result(&self) -> *mut u8 {
        self.result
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

impl Plan {
    /// Plays the callee: shows `handler` the arguments in `frame`, and puts its result and the pop in `exit`.
    /// Bits of `exit` that the result does not fill stay as they are. The XMM registers in `frame` are used up.
    ///
    /// # Safety
    /// `frame` is followed by this signature's stack arguments.
    #[inline(always)]
    pub unsafe fn serve(&self, frame: *mut Frame, exit: &mut Exit, handler: impl FnOnce(&Invocation<'_>)) {
        let placement = self.placement();
        (exit.popped, exit.st0_size) = (placement.popped as i32, self.st0_size);
        if self.uses_xmm {
            // SAFETY: the caller vouches for the frame.
            unsafe { self.join_vector_arguments(frame) };
        }
        let result: *mut u8 = match placement.result {
            // EDX follows EAX in the record.
            Return::Void | Return::Eax | Return::EdxEax => std::ptr::from_mut(exit).cast(),
            Return::St0(_) => exit.st0.as_mut_ptr(),
            Return::Xmm(_) => exit.xmm.as_mut_ptr().cast(),
            Return::Memory(_) => {
                // SAFETY: the caller vouches for the frame.
                let hidden = unsafe { self.hidden_pointer(frame) };
                exit.eax = hidden as u32;
                hidden
            }
        };
        handler(&Invocation { plan: self, frame, result });
        if let Return::Xmm(count) = placement.result {
            spread(exit.xmm.as_flattened_mut(), self.result_size as usize, count as usize);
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
                    gather(registers, registers, self.argument_size(index), count as usize);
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
