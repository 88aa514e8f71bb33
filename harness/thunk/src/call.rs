//! The ordinary call.

use std::arch::asm;
use std::arch::x86::__m128;
use std::fmt;
use std::mem::offset_of;

use callconv_abi::Return;

use crate::frame::{Frame, load_mmx_arguments, load_vector_arguments, save_mmx_result, transfer_st0};
use crate::plan::{Route, USUAL_FRAME, cold_path, gather};
use crate::stack::commit_stack;
use crate::{Address, Plan};

/// The pointer by which `value` is handed to [`Plan::call`].
#[inline]
pub fn argument<T>(value: &T) -> *const u8 {
    std::ptr::from_ref(value).cast()
}

/// A call that left the stack as it should.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Returned {
    /// `GetLastError()`, or on Linux `errno`, as the callee left it.
    pub last_error: u32,
    /// For safecall, the HRESULT. If it is negative the callee has failed, and may have stored no result.
    pub hresult: Option<i32>,
}

/// The callee popped the wrong number of bytes. ESP has been put right, and the result is stored.
/// `Signature::diagnose_pop` says what the callee may really be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WrongPop {
    /// What the signature says.
    pub expected: u32,
    /// What the callee did.
    pub popped: i32,
}

impl fmt::Display for WrongPop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the callee must pop {} bytes, but it popped {}", self.expected, self.popped)
    }
}

impl std::error::Error for WrongPop {}

// The parts of `Plan::enter` that only some plans need.
/// The arguments are words in order, so they are pushed as they come.
const WORDS: u8 = 1;
/// The result is on the x87 stack.
const ST0: u8 = 2;
/// XMM registers may be in use, and the frame may have any size and alignment.
const UNUSUAL: u8 = 4;
/// MMX registers are in use too.
const MMX: u8 = 8;

const _: () = assert!((Frame::STACK + 12).is_multiple_of(16), "`Plan::enter` aligns the stack below a frame");

impl Plan {
    /// Calls `target`, and survives any wrong pop. Narrow integers are extended and the stack is aligned to 16.
    ///
    /// # Safety
    /// `target` is a function that is safe to call with these values. Each of `arguments` points to a value of
    /// its type, and `result` to aligned room for the result, if there is one.
    ///
    /// # Panics
    /// If the number of arguments is not the signature's.
    #[inline(always)]
    pub unsafe fn call(&self, target: Address, arguments: &[*const u8], result: *mut u8) -> Result<Returned, WrongPop> {
        // SAFETY: the caller vouches for the call, and each route does what its plans need.
        let (popped, eax) = unsafe {
            if self.takes(Route::Words, arguments) {
                self.enter::<WORDS>(target, arguments, result)
            } else if self.takes(Route::Integer, arguments) {
                self.enter::<0>(target, arguments, result)
            } else if self.takes(Route::X87, arguments) {
                self.enter::<ST0>(target, arguments, result)
            } else {
                self.enter_unusual(target, arguments, result)
            }
        };
        let expected = self.placement().popped;
        if popped as u32 == expected {
            Ok(Returned {
                last_error: self.last_error.read(),
                hresult: self.placement.has_hresult.then_some(eax as i32),
            })
        } else {
            cold_path();
            Err(WrongPop { expected, popped })
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn enter_unusual(&self, target: Address, arguments: &[*const u8], result: *mut u8) -> (i32, u32) {
        self.check_arity(arguments);
        commit_stack(self.frame_bytes, self.align_mask);
        // SAFETY: as for `call`; the stack is committed.
        unsafe {
            match (self.st0_size, self.uses_mmx) {
                (0, false) => self.enter::<UNUSUAL>(target, arguments, result),
                (0, true) => self.enter::<{ UNUSUAL | MMX }>(target, arguments, result),
                (_, false) => self.enter::<{ UNUSUAL | ST0 }>(target, arguments, result),
                (_, true) => self.enter::<{ UNUSUAL | ST0 | MMX }>(target, arguments, result),
            }
        }
    }

    /// Makes the call, stores its result, and gives the bytes popped and EAX.
    ///
    /// ```text
    ///         with ST0: `result` and the plan
    /// EDI ->  `target`
    ///         copies that go by pointer, then the gap
    /// EBX ->  stack arguments             ESP at the call
    ///         Frame: register arguments   ESP while it is filled; with WORDS, only those arguments
    /// ```
    #[inline(always)]
    unsafe fn enter<const PARTS: u8>(&self, target: Address, arguments: &[*const u8], result: *mut u8) -> (i32, u32) {
        let (eax, edx, popped): (u32, u32, i32);
        let (xmm0, xmm1, xmm2, xmm3): (__m128, __m128, __m128, __m128);
        // SAFETY: ESP comes back from EDI, whatever the callee pops, and the x87 stack is left empty.
        unsafe {
            asm!(
                ".if {st0}",
                "push eax",
                "push ecx",
                ".endif",
                "push ebx",
                "mov edi, esp",
                ".if {unusual}",
                "mov ebx, esp",
                "sub ebx, [ecx + {frame_bytes}]",
                "and ebx, [ecx + {align_mask}]",
                ".else",
                "lea ebx, [esp - {usual_frame}]",
                "and ebx, -16",
                ".endif",
                ".if {words}",
                "mov esp, ebx",
                "add esp, [ecx + {stack_bytes}]",
                "2:",
                "mov ecx, [edx + 4 * eax - 4]",
                "push dword ptr [ecx]",
                "dec eax",
                "jz 3f",
                "mov ecx, [edx + 4 * eax - 4]",
                "push dword ptr [ecx]",
                "dec eax",
                "jnz 2b",
                "3:",
                // Words for registers have ended up below EBX. If there are none, what is loaded is not looked at.
                "mov ecx, [esp]",
                "mov edx, [esp + 4]",
                ".else",
                // With the two words that are pushed, this aligns the stack for Rust.
                "lea esp, [ebx - {header} - 4]",
                "push eax",
                "push edx",
                "lea edx, [ebx - {header}]",
                "call [ecx + {fill}]",
                ".if {unusual}",
                "add esp, 4",
                load_vector_arguments!(),
                ".endif",
                ".if {mmx}",
                load_mmx_arguments!(),
                ".endif",
                "mov eax, [ebx - {header} + {eax}]",
                "mov ecx, [ebx - {header} + {ecx}]",
                "mov edx, [ebx - {header} + {edx}]",
                ".endif",
                "mov esp, ebx",
                "call [edi]",
                "mov ecx, esp",
                "lea esp, [edi + 4]",
                "sub ecx, ebx",
                ".if {st0}",
                "pop edx",
                "pop eax",
                "mov edx, [edx + {st0_size}]",
                transfer_st0!("fstp", "[eax]", "edx"),
                ".elseif {mmx}",
                save_mmx_result!(),
                ".endif",
                words = const PARTS & WORDS,
                st0 = const PARTS & ST0,
                mmx = const PARTS & MMX,
                unusual = const PARTS & UNUSUAL,
                stack_bytes = const offset_of!(Plan, placement.stack_bytes),
                usual_frame = const USUAL_FRAME,
                frame_bytes = const offset_of!(Plan, frame_bytes),
                align_mask = const offset_of!(Plan, align_mask),
                st0_size = const offset_of!(Plan, st0_size),
                fill = const offset_of!(Plan, filler.fill),
                header = const Frame::STACK,
                eax = const offset_of!(Frame, eax),
                ecx = const offset_of!(Frame, ecx),
                edx = const offset_of!(Frame, edx),
                inout("eax") if PARTS == WORDS { arguments.len() } else { result as usize } => eax,
                inout("ebx") target => _,
                inout("ecx") self => popped,
                inout("edx") arguments.as_ptr() => edx,
                out("edi") _,
                out("xmm0") xmm0,
                out("xmm1") xmm1,
                out("xmm2") xmm2,
                out("xmm3") xmm3,
                clobber_abi("C"),
            );
            match self.placement().result {
                _ if PARTS & ST0 != 0 => {}
                Return::Xmm(count) if PARTS & UNUSUAL != 0 => {
                    let registers = [xmm0, xmm1, xmm2, xmm3];
                    gather(registers.as_ptr().cast(), result, self.result_size as usize, count as usize);
                }
                Return::Mm0 if PARTS & MMX != 0 => result.copy_from_nonoverlapping((&raw const xmm3).cast(), 8),
                Return::Eax | Return::EdxEax if PARTS & UNUSUAL != 0 => {
                    result.copy_from_nonoverlapping([eax, edx].as_ptr().cast(), self.result_size as usize);
                }
                _ => self.store_integer_result(eax, edx, result),
            }
        }
        (popped, eax)
    }
}
