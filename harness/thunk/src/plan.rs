//! A signature's placement, in the form that calls and callbacks read fastest.

use std::mem::offset_of;
use std::{fmt, ptr};

use callconv_abi::{Abi, Dialect, Location, Placement, Return, Scalar, Signature, Slot};

use crate::fill::Filler;
use crate::frame::{Exit, Frame, XMM_FOR_MM0};
use crate::system::LastError;

/// Left unused above the arguments, so that a callee that expects more of them harms nothing.
pub(crate) const GAP: u32 = 256;

/// The stack that most ordinary calls take. Being a constant, it spares each store to the frame the wait for a load.
pub(crate) const USUAL_FRAME: u32 = 512 + GAP;

/// A prepared signature. Make it once; calls through it allocate nothing, from any thread.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Plan {
    /// First, so that the assembly can pass the plan's address as the filler's.
    pub(crate) filler: Filler,
    pub(crate) placement: Placement,
    /// Where each argument is in a frame. It is empty if any goes by pointer.
    pub(crate) offsets: Vec<u32>,
    /// The size of each argument. It is empty unless the plan uses XMM registers.
    pub(crate) sizes: Vec<u32>,
    /// Where in an [`Exit`] the result is, unless it goes through memory.
    pub(crate) result_offset: u32,
    pub(crate) result_size: u32,
    /// How many bytes of the result come back in EAX and then EDX, if that is 1, 2, 4 or 8.
    pub(crate) eax_size: u32,
    /// Whether the result is an integer that is extended with its sign.
    pub(crate) result_signed: bool,
    /// See [`Exit::st0_size`].
    pub(crate) st0_size: u32,
    /// The stack that a call takes: arguments, the gap, and the copies that go by pointer.
    pub(crate) frame_bytes: u32,
    pub(crate) align_mask: u32,
    pub(crate) uses_xmm: bool,
    /// Whether an `__m64` is anywhere in the signature. Compiled code may then use MMX registers, and leave them so.
    pub(crate) uses_mmx: bool,
    pub(crate) last_error: LastError,
    /// The number of arguments, at the index of the plan's [`Route`]; the others are `usize::MAX`. So one comparison
    /// checks both the route and the length of an argument list.
    arity_by_route: [usize; 4],
}

/// The ways in which an ordinary call is made, fastest first.
#[derive(Clone, Copy)]
pub(crate) enum Route {
    /// Like the next, but the arguments [`are_words_in_order`].
    Words,
    /// There is no result, or it comes back in EAX, in EDX:EAX or through memory.
    Integer,
    /// The result is on the x87 stack.
    X87,
    /// It uses XMM registers, or a frame that is larger or more aligned than the usual one.
    Unusual,
}

/// Why a signature cannot be prepared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlanError {
    /// The arguments take more than [`Plan::MAX_ARGUMENT_BYTES`].
    TooLarge(u64),
}

impl fmt::Display for PlanError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::TooLarge(bytes) = self;
        let limit = Plan::MAX_ARGUMENT_BYTES;
        write!(f, "the arguments take {bytes} bytes, and the limit is {limit}: pass large structs by pointer")
    }
}

impl std::error::Error for PlanError {}

impl Plan {
    /// The most that a `ret` instruction can pop.
    pub const MAX_ARGUMENT_BYTES: u32 = 65_532;

    /// Prepares calls and callbacks with this signature.
    pub fn new(signature: &Signature, dialect: Dialect) -> Result<Self, PlanError> {
        Self::under(signature, dialect.abi())
    }

    /// The same, where some rules may be answered in another way than the dialect's.
    pub fn under(signature: &Signature, abi: Abi) -> Result<Self, PlanError> {
        let dialect = abi.dialect;
        let sizes = signature.arguments.iter().map(|ty| ty.size(dialect));
        let fits =
            |bytes| if bytes > Self::MAX_ARGUMENT_BYTES.into() { Err(PlanError::TooLarge(bytes)) } else { Ok(()) };
        // First so that the placement cannot overflow, and then with its hidden pointer, promotions and padding.
        fits(sizes.clone().map(|size| u64::from(size).next_multiple_of(4)).sum())?;
        let (placement, _) = signature.place_under(abi);
        fits(placement.stack_bytes.into())?;
        let result = signature.result.as_ref();
        let result_size = result.map_or(0, |ty| ty.size(dialect));
        let mut frame_bytes = placement.stack_bytes + GAP;
        let filler = Filler::new(signature, dialect, &placement, &mut frame_bytes);
        let align = placement.stack_align.max(16);
        let st0_size = match placement.result {
            Return::St0(scalar) => scalar.size(dialect).min(10),
            _ => 0,
        };
        let uses_mmx = signature.types().any(|ty| ty.is_unusual() && ty.holds(Scalar::M64));
        let uses_xmm = uses_mmx
            || matches!(placement.result, Return::Xmm(_))
            || placement.arguments.iter().any(|location| matches!(location, Location::Xmm { .. }));
        let in_eax = matches!(placement.result, Return::Eax | Return::EdxEax);
        let has_odd_result = in_eax && !result_size.is_power_of_two();
        let route = match st0_size {
            _ if uses_xmm || has_odd_result || frame_bytes > USUAL_FRAME || align > 16 => Route::Unusual,
            0 if are_words_in_order(signature, dialect, &placement) => Route::Words,
            0 => Route::Integer,
            _ => Route::X87,
        };
        let mut arity_by_route = [usize::MAX; 4];
        arity_by_route[route as usize] = signature.arguments.len();
        let any_pointer = placement.arguments.iter().any(|location| matches!(location, Location::Pointer(_)));
        let offsets = placement.arguments.iter().map(|location| Frame::offset_of(*location) as u32);
        Ok(Self {
            offsets: if any_pointer { Vec::new() } else { offsets.collect() },
            sizes: if uses_xmm { sizes.collect() } else { Vec::new() },
            result_offset: match placement.result {
                Return::St0(_) => offset_of!(Exit, st0),
                Return::Xmm(_) => offset_of!(Exit, xmm),
                Return::Mm0 => offset_of!(Exit, xmm) + 16 * XMM_FOR_MM0,
                // EDX follows it.
                _ => offset_of!(Exit, eax),
            } as u32,
            filler,
            result_size,
            eax_size: if in_eax && !has_odd_result { result_size } else { 0 },
            result_signed: result.and_then(|ty| ty.as_scalar()).is_some_and(Scalar::is_signed),
            st0_size,
            frame_bytes,
            align_mask: !(align - 1),
            uses_xmm,
            uses_mmx,
            last_error: LastError::locate(),
            arity_by_route,
            placement,
        })
    }

    /// Where everything goes.
    #[inline]
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// The format of the result on the x87 stack as its size, 4, 8 or 10; or 0 if it does not come back there.
    #[inline]
    pub fn st0_size(&self) -> u32 {
        self.st0_size
    }

    /// Whether its calls use the MMX registers.
    #[inline]
    pub fn uses_mmx(&self) -> bool {
        self.uses_mmx
    }

    /// Whether this is the plan's route, and these are as many arguments as it has.
    #[inline]
    pub(crate) fn takes(&self, route: Route, arguments: &[*const u8]) -> bool {
        arguments.len() == self.arity_by_route[route as usize]
    }

    #[inline]
    #[track_caller]
    pub(crate) fn check_arity(&self, arguments: &[*const u8]) {
        assert!(arguments.len() == self.placement.arguments.len(), "the number of arguments is not the signature's");
    }

    /// Copies a result that came back in registers to `result`, writing exactly its size.
    ///
    /// # Safety
    /// `result` has room for the result, and the part of `exit` that holds it is initialised.
    #[inline(always)]
    pub unsafe fn read_result(&self, exit: *const Exit, result: *mut u8) {
        // SAFETY: the placement says which registers were saved, and no more than the result's size is written.
        unsafe {
            if self.eax_size != 0 {
                return self.store_integer_result((*exit).eax, (*exit).edx, result);
            }
            cold_path();
            if self.st0_size != 0 {
                let st0 = (&raw const (*exit).st0).cast();
                match self.st0_size {
                    4 => ptr::copy_nonoverlapping(st0, result, 4),
                    8 => ptr::copy_nonoverlapping(st0, result, 8),
                    _ => ptr::copy_nonoverlapping(st0, result, 10),
                }
            } else if let Return::Xmm(count) = self.placement.result {
                gather((&raw const (*exit).xmm).cast(), result, self.result_size as usize, count as usize);
            } else if let Return::Eax | Return::EdxEax | Return::Mm0 = self.placement.result {
                let registers = exit.cast::<u8>().add(self.result_offset as usize);
                ptr::copy_nonoverlapping(registers, result, self.result_size as usize);
            }
        }
    }

    /// Stores as much of EAX and EDX as is the result, which may be nothing.
    #[inline(always)]
    pub(crate) unsafe fn store_integer_result(&self, eax: u32, edx: u32, result: *mut u8) {
        // Tests of single bits, commonest first, since a `match` would become an indirect jump.
        let has = |bit: u32| self.eax_size & bit != 0;
        // SAFETY: the caller gives room for the result.
        unsafe {
            if has(4) {
                result.cast::<u32>().write_unaligned(eax);
                return;
            }
            if self.eax_size == 0 {
                return;
            }
            if has(8) {
                result.cast::<[u32; 2]>().write_unaligned([eax, edx]);
            } else if has(2) {
                result.cast::<u16>().write_unaligned(eax as u16);
            } else {
                result.write(eax as u8);
            }
        }
    }

    /// The hidden result pointer in `frame`, or a meaningless value if the signature has none.
    ///
    /// # Safety
    /// `frame` is followed by this signature's stack arguments.
    #[inline]
    pub unsafe fn hidden_pointer(&self, frame: *const Frame) -> *mut u8 {
        // SAFETY: the offset is that of a register in the frame or of a stack argument.
        unsafe { frame.byte_add(self.filler.hidden_pointer as usize).cast::<*mut u8>().read() }
    }
}

/// Whether there are arguments, each is one word, and they go in order to ECX and EDX, if to any register, and then
/// to the stack, with nothing else passed. Most of the Windows API is like that.
fn are_words_in_order(signature: &Signature, dialect: Dialect, placement: &Placement) -> bool {
    let count = signature.arguments.len();
    let registers = count.saturating_sub(placement.stack_bytes as usize / 4).min(2);
    let slots = [Slot::Ecx, Slot::Edx].into_iter().take(registers).chain((0..).step_by(4).map(Slot::Stack));
    let is_word = |index: usize| signature.arguments[index].size(dialect) == 4 && signature.promotion(index).is_none();
    count > 0
        && !matches!(placement.result, Return::Memory(_))
        && (0..count).all(is_word)
        && placement.arguments.iter().zip(slots).all(|(location, slot)| *location == Location::Value(slot))
}

/// Joins the low parts of `count` XMM registers into a value of `size` bytes. `value` may be `registers` itself.
#[inline(never)]
pub(crate) unsafe fn gather(registers: *const u8, value: *mut u8, size: usize, count: usize) {
    let part = size / count;
    // SAFETY: the caller gives `count` registers and `size` bytes; going upwards, no part is overwritten unread.
    (0..count).for_each(|index| unsafe { ptr::copy(registers.add(16 * index), value.add(part * index), part) });
}

/// Tells the optimiser to lay out the other branch as the straight path.
#[cold]
pub(crate) fn cold_path() {}
