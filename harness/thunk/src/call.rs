//! The ordinary call.

use std::arch::asm;
use std::fmt;
use std::mem::{MaybeUninit, offset_of};

use crate::frame::{Exit, Frame, load_vector_arguments, transfer_st0};
use crate::{Address, Plan, thread};

/// The pointer by which `value` is handed to [`Plan::call`].
#[inline]
pub fn argument<T>(value: &T) -> *const u8 {
    std::ptr::from_ref(value).cast()
}

/// A call that left the stack as it should.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Returned {
    /// `GetLastError()` as the callee left it.
    pub last_error: u32,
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

/// What a call passes.
#[repr(C)]
pub(crate) struct Outgoing<'a> {
    plan: &'a Plan,
    arguments: *const *const u8,
    result: *mut u8,
}

impl<'a> Outgoing<'a> {
    #[inline]
    pub(crate) fn new(plan: &'a Plan, arguments: &[*const u8], result: *mut u8) -> Self {
        assert!(arguments.len() == plan.arity(), "the number of arguments is not the signature's");
        Self { plan, arguments: arguments.as_ptr(), result }
    }

    /// Called by the assembly once it has made room, since Rust cannot size a frame at run time.
    pub(crate) unsafe extern "fastcall" fn fill(&self, frame: *mut u8) {
        // SAFETY: the assembly reserved the plan's frame, and the call's caller vouches for the pointers.
        unsafe { self.plan.fill(frame, self.arguments, self.result) }
    }
}

#[repr(C)]
struct Call<'a> {
    outgoing: Outgoing<'a>,
    target: Address,
    exit: MaybeUninit<Exit>,
}

impl Plan {
    /// Calls `target`, and survives any wrong pop. Narrow integers are extended and the stack is aligned to 16.
    ///
    /// # Safety
    /// `target` is a function that is safe to call with these values. Each of `arguments` points to a value of
    /// its type, and `result` to aligned room for the result, if there is one.
    ///
    /// # Panics
    /// If the number of arguments is not the signature's.
    #[inline]
    pub unsafe fn call(&self, target: Address, arguments: &[*const u8], result: *mut u8) -> Result<Returned, WrongPop> {
        let mut call = Call { outgoing: Outgoing::new(self, arguments, result), target, exit: MaybeUninit::uninit() };
        thread::commit_stack(self.frame_bytes);
        let (eax, edx, popped): (u32, u32, i32);
        // SAFETY: ESP comes back from EBP, whatever the callee pops, and the x87 stack is left empty.
        //
        //     EBP ->  caller's EBP
        //             copies that go by pointer, then the gap
        //     EBX ->  stack arguments             ESP at the call
        //             Frame: register arguments   ESP while it is filled
        unsafe {
            asm!(
                "push ebp",
                "mov ebp, esp",
                "sub esp, [eax + {frame_bytes}]",
                "and esp, [eax + {align_mask}]",
                "mov ebx, esp",
                "sub esp, {header}",
                "mov ecx, edi",
                "mov edx, esp",
                "call {fill}",
                "mov eax, [edi]",
                "mov ecx, [esp + {ecx}]",
                "mov edx, [esp + {edx}]",
                "cmp byte ptr [eax + {uses_xmm}], 0",
                "jne 3f",
                "mov esp, ebx",
                "call [edi + {target}]",
                "2:",
                "neg ebx",
                "add ebx, esp",
                "leave",
                "mov ecx, [edi]",
                "mov ecx, [ecx + {st0_size}]",
                "test ecx, ecx",
                "jz 4f",
                transfer_st0!("fstp", "[edi + {st0}]", "ecx"),
                "jmp 4f",
                "3:",
                load_vector_arguments!(),
                "mov esp, ebx",
                "call [edi + {target}]",
                ".irp n, 0, 1, 2, 3",
                "movups [edi + {xmm} + 16 * \\n], xmm\\n",
                ".endr",
                "jmp 2b",
                "4:",
                frame_bytes = const offset_of!(Plan, frame_bytes),
                align_mask = const offset_of!(Plan, align_mask),
                uses_xmm = const offset_of!(Plan, uses_xmm),
                st0_size = const offset_of!(Plan, st0_size),
                header = const Frame::STACK,
                ecx = const offset_of!(Frame, ecx),
                edx = const offset_of!(Frame, edx),
                target = const offset_of!(Call, target),
                st0 = const offset_of!(Call, exit) + offset_of!(Exit, st0),
                xmm = const offset_of!(Call, exit) + offset_of!(Exit, xmm),
                fill = sym Outgoing::fill,
                in("edi") &raw mut call,
                inout("eax") self => eax,
                out("edx") edx,
                out("ebx") popped,
                clobber_abi("C"),
            );
            let exit = call.exit.as_mut_ptr();
            ((*exit).eax, (*exit).edx) = (eax, edx);
            self.read_result(exit, result);
        }
        let expected = self.placement().popped;
        if popped as u32 == expected {
            Ok(Returned { last_error: thread::last_error() })
        } else {
            Err(WrongPop { expected, popped })
        }
    }
}
