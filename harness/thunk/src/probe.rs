//! One callee that can act as any function: it shows a closure the machine at entry and returns as it is told.

use std::arch::naked_asm;
use std::io;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::Address;
use crate::frame::{Exit, Frame, XMM_FOR_MM0, save_mmx_result, transfer_st0};
use crate::system::PLATFORM;
use crate::trampoline::{Handler, Trampoline};

#[repr(C)]
pub(crate) struct Activation {
    pub(crate) exit: Exit,
    pub(crate) frame: Frame,
}

/// One call of a probe, in progress. Unless told otherwise it pops nothing and leaves the x87 stack alone.
pub struct Entry<'a> {
    activation: NonNull<Activation>,
    pub(crate) uses_mmx: bool,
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

/// The offsets in a trampoline's [`Handler`] of what follows the address of [`entry`].
const RUN: usize = 4;
const CLOSURE: usize = 8;

type Run = unsafe extern "fastcall" fn(*const (), NonNull<Activation>);

fn handler(entry: unsafe extern "C" fn(), run: Run, closure: *const ()) -> Handler {
    [entry as Address, run as Address, closure as Address]
}

extern "fastcall" fn complain(_: *const (), _: NonNull<Activation>) {
    eprintln!("callconv-thunk: a callback was called after it was dropped");
    std::process::abort()
}

/// A function address that runs a closure. The closure may be entered again while it runs, from any thread.
/// A panic in it aborts the process, since C frames cannot be unwound.
pub struct Probe<'a> {
    // Dropped first, so that it never points to a freed closure.
    trampoline: Trampoline,
    _closure: Arc<dyn Send + Sync + 'a>,
}

impl<'a> Probe<'a> {
    /// Fails only if the system gives no executable memory.
    pub fn new<F: Fn(Entry<'_>) + Send + Sync + 'a>(closure: F) -> io::Result<Self> {
        Self::with_mmx(false, closure)
    }

    /// The same, for calls that may use the MMX registers.
    pub fn with_mmx<F: Fn(Entry<'_>) + Send + Sync + 'a>(uses_mmx: bool, closure: F) -> io::Result<Self> {
        let entry = if uses_mmx { entry::<true, true, true> } else { entry::<true, true, false> };
        Self::with_entry(entry, move |activation| closure(Entry { activation, uses_mmx, lifetime: PhantomData }))
    }

    /// `closure` is given what `entry` has set up.
    pub(crate) fn with_entry<F>(entry: unsafe extern "C" fn(), closure: F) -> io::Result<Self>
    where
        F: Fn(NonNull<Activation>) + Send + Sync + 'a,
    {
        unsafe extern "fastcall" fn run<F: Fn(NonNull<Activation>)>(
            closure: *const (),
            activation: NonNull<Activation>,
        ) {
            // SAFETY: the pointer was made from this very type, and the probe keeps it alive.
            unsafe { (*closure.cast::<F>())(activation) }
        }
        let closure = Arc::new(closure);
        let dropped = handler(self::entry::<false, false, false>, complain, std::ptr::null());
        let trampoline = Trampoline::new(handler(entry, run::<F>, Arc::as_ptr(&closure).cast()), dropped)?;
        Ok(Self { trampoline, _closure: closure })
    }

    /// The address to call, until this is dropped.
    pub fn address(&self) -> Address {
        self.trampoline.address()
    }
}

/// With `WHOLE` it saves and loads every register, and clears the [`Exit`]. Without, it saves only EAX, EDX and ECX, and
/// loads only EAX, EDX and ST0; the rest of the [`Activation`] is uninitialised.
///
/// With `WARY` it writes nothing to the stack that it pops, since a faulty caller may have pushed less. With `MMX`,
/// which needs `WHOLE`, it saves and loads the MMX registers too.
///
/// ```text
///          stack arguments
///          return address        \
///          handler                |  pushed by the trampoline
///          EBP, EDI, ESI, EBX     |  Frame
///          ECX, EDX, EAX          |
///          XMM5 to XMM0          /
/// ESP ->   Exit
/// ```
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn entry<const WHOLE: bool, const WARY: bool, const MMX: bool>() {
    naked_asm!(
        ".if {mmx}",
        "movq2dq xmm4, mm1",
        "movq2dq xmm5, mm2",
        save_mmx_result!(),
        ".endif",
        "sub esp, {handler}",
        "mov [esp + {ecx_in}], ecx",
        "mov [esp + {edx_in}], edx",
        "mov [esp + {eax_in}], eax",
        ".if {whole}",
        "mov [esp + {saved}], ebx",
        "mov [esp + {saved} + 4], esi",
        "mov [esp + {saved} + 8], edi",
        "mov [esp + {saved} + 12], ebp",
        ".irp n, 0, 1, 2, 3, 4, 5",
        "movups [esp + {xmm_in} + 16 * \\n], xmm\\n",
        "xorps xmm\\n, xmm\\n",
        "movups [esp + 16 * \\n], xmm\\n",
        ".endr",
        ".endif",
        "mov eax, [esp + {handler}]",
        "mov ecx, [eax + {closure}]",
        "mov edx, esp",
        // Rust relies on the alignment that its system promises, and a caller may have left any.
        ".if {alignment} > 4",
        "and esp, -{alignment}",
        "sub esp, {alignment} - 4",
        "push edx",
        "call [eax + {run}]",
        "pop esp",
        ".else",
        "call [eax + {run}]",
        ".endif",
        "mov ecx, [esp + {st0_size}]",
        "test ecx, ecx",
        "jnz 3f",
        ".if {mmx}",
        "movq mm0, [esp + {xmm} + 16 * {xmm_for_mm0}]",
        ".endif",
        "2:",
        ".if {whole}",
        ".irp n, 0, 1, 2, 3",
        "movups xmm\\n, [esp + {xmm} + 16 * \\n]",
        ".endr",
        "mov ebx, [esp + {saved}]",
        "mov esi, [esp + {saved} + 4]",
        "mov edi, [esp + {saved} + 8]",
        "mov ebp, [esp + {saved} + 12]",
        ".endif",
        ".if {wary}",
        "mov eax, [esp + {popped}]",
        "lea eax, [esp + {return_address} + 4 + eax]",
        "mov [esp + {popped}], eax",
        "mov ecx, [esp + {return_address}]",
        "mov eax, [esp + {eax}]",
        "mov edx, [esp + {edx}]",
        "mov esp, [esp + {popped}]",
        "jmp ecx",
        ".else",
        // Move the return address over the last popped word. A real `ret` keeps the branch predictor in step.
        "mov ecx, [esp + {popped}]",
        "mov eax, [esp + {return_address}]",
        "lea ecx, [esp + {return_address} + ecx]",
        "mov [ecx], eax",
        "mov eax, [esp + {eax}]",
        "mov edx, [esp + {edx}]",
        "mov esp, ecx",
        "ret",
        ".endif",
        "3:",
        transfer_st0!("fld", "[esp + {st0}]", "ecx"),
        "jmp 2b",
        alignment = const PLATFORM.stack_alignment(),
        whole = const WHOLE as u8,
        mmx = const MMX as u8,
        xmm_for_mm0 = const XMM_FOR_MM0,
        wary = const WARY as u8,
        xmm_in = const offset_of!(Activation, frame.xmm),
        eax_in = const offset_of!(Activation, frame.eax),
        ecx_in = const offset_of!(Activation, frame.ecx),
        edx_in = const offset_of!(Activation, frame.edx),
        handler = const offset_of!(Activation, frame.handler),
        saved = const offset_of!(Activation, frame.saved),
        return_address = const offset_of!(Activation, frame.return_address),
        eax = const offset_of!(Exit, eax),
        edx = const offset_of!(Exit, edx),
        popped = const offset_of!(Exit, popped),
        st0_size = const offset_of!(Exit, st0_size),
        st0 = const offset_of!(Exit, st0),
        xmm = const offset_of!(Exit, xmm),
        closure = const CLOSURE,
        run = const RUN,
    )
}

const _: () = assert!(size_of::<Exit>() == 16 * 6, "`entry` clears an Exit with six stores");
