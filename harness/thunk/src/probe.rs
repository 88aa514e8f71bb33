//! One callee that can act as any function: it shows a closure the machine at entry and returns as it is told.

use std::arch::naked_asm;
use std::io;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::ptr::NonNull;

use crate::Address;
use crate::frame::{Exit, Frame, transfer_st0};
use crate::trampoline::Trampoline;

#[repr(C)]
struct Activation {
    exit: Exit,
    frame: Frame,
}

/// One call of a probe, in progress. Unless told otherwise it pops nothing and leaves the x87 stack alone.
pub struct Entry<'a> {
    activation: NonNull<Activation>,
    lifetime: PhantomData<&'a mut Activation>,
}

impl Entry<'_> {
    /// The registers at entry, which the caller's stack arguments follow in memory.
    #[inline]
    pub fn frame(&self) -> *mut Frame {
        // SAFETY: the activation lives on the stack for as long as this entry.
        unsafe { &raw mut (*self.activation.as_ptr()).frame }
    }

    /// ESP at entry.
    pub fn esp(&self) -> usize {
        self.frame() as usize + offset_of!(Frame, return_address)
    }

    /// How the probe will return.
    #[inline]
    pub fn exit(&mut self) -> &mut Exit {
        // SAFETY: the activation is this entry's alone, and the assembly initialised it.
        unsafe { &mut (*self.activation.as_ptr()).exit }
    }
}

/// What a trampoline runs.
#[repr(C)]
pub(crate) struct Handler {
    run: unsafe extern "fastcall" fn(*const (), NonNull<Activation>),
    closure: *const (),
}

impl Handler {
    pub(crate) const DROPPED: Self = {
        extern "fastcall" fn complain(_: *const (), _: NonNull<Activation>) {
            eprintln!("callconv-thunk: a callback was called after it was dropped");
            std::process::abort()
        }
        Self { run: complain, closure: std::ptr::null() }
    };
}

/// A function address that runs a closure. The closure may be entered again while it runs, from any thread.
/// A panic in it aborts the process, since C frames cannot be unwound.
pub struct Probe<'a> {
    // Dropped first, so that it never points to a freed closure.
    trampoline: Trampoline,
    _closure: std::sync::Arc<dyn Send + Sync + 'a>,
}

impl<'a> Probe<'a> {
    /// Fails only if the system gives no executable memory.
    pub fn new<F: Fn(Entry<'_>) + Send + Sync + 'a>(closure: F) -> io::Result<Self> {
        unsafe extern "fastcall" fn run<F: Fn(Entry<'_>)>(closure: *const (), activation: NonNull<Activation>) {
            // SAFETY: the pointer was made from this very type, and the probe keeps it alive.
            unsafe { (*closure.cast::<F>())(Entry { activation, lifetime: PhantomData }) }
        }
        let closure = std::sync::Arc::new(closure);
        let trampoline = Trampoline::new(Handler { run: run::<F>, closure: std::sync::Arc::as_ptr(&closure).cast() })?;
        Ok(Self { trampoline, _closure: closure })
    }

    /// The address to call, until this is dropped.
    pub fn address(&self) -> Address {
        self.trampoline.address()
    }
}

/// ```text
///          stack arguments
///          return address        \
///          handler                |  pushed by the trampoline
///          EBP, EDI, ESI, EBX     |  Frame
///          EDX, ECX, EAX          |
///          XMM5 to XMM0          /
/// ESP ->   Exit
/// ```
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn probe_entry() {
    naked_asm!(
        "push ebp", "push edi", "push esi", "push ebx",
        "push edx", "push ecx", "push eax",
        "sub esp, {frame} + 16 * 6",
        ".irp n, 0, 1, 2, 3, 4, 5",
        "movups [esp + {frame} + 16 * \\n], xmm\\n",
        ".endr",
        "xorps xmm0, xmm0",
        ".irp n, 0, 1, 2, 3, 4, 5",
        "movups [esp + 16 * \\n], xmm0",
        ".endr",
        "mov eax, [esp + {handler}]",
        "mov ecx, [eax + {closure}]",
        "mov edx, esp",
        "call [eax + {run}]",
        "mov ecx, [esp + {st0_size}]",
        "test ecx, ecx",
        "jnz 3f",
        "2:",
        ".irp n, 0, 1, 2, 3",
        "movups xmm\\n, [esp + {xmm} + 16 * \\n]",
        ".endr",
        "mov ebx, [esp + {saved}]",
        "mov esi, [esp + {saved} + 4]",
        "mov edi, [esp + {saved} + 8]",
        "mov ebp, [esp + {saved} + 12]",
        // Move the return address over the last popped word. A real `ret` keeps the branch predictor in step.
        "mov ecx, [esp + {popped}]",
        "mov eax, [esp + {return_address}]",
        "lea ecx, [esp + {return_address} + ecx]",
        "mov [ecx], eax",
        "mov eax, [esp + {eax}]",
        "mov edx, [esp + {edx}]",
        "mov esp, ecx",
        "ret",
        "3:",
        transfer_st0!("fld", "[esp + {st0}]", "ecx"),
        "jmp 2b",
        frame = const offset_of!(Activation, frame),
        handler = const offset_of!(Activation, frame.handler),
        saved = const offset_of!(Activation, frame.saved),
        return_address = const offset_of!(Activation, frame.return_address),
        eax = const offset_of!(Exit, eax),
        edx = const offset_of!(Exit, edx),
        popped = const offset_of!(Exit, popped),
        st0_size = const offset_of!(Exit, st0_size),
        st0 = const offset_of!(Exit, st0),
        xmm = const offset_of!(Exit, xmm),
        closure = const offset_of!(Handler, closure),
        run = const offset_of!(Handler, run),
    )
}

const _: () = assert!(size_of::<Exit>() == 16 * 6, "`probe_entry` clears an Exit with six stores");
