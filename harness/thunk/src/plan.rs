//! A signature's placement, turned into the copies that carry it out.

use std::{fmt, ptr};

use callconv_abi::{Dialect, Location, Placement, Return, Scalar, Signature};

use crate::frame::{Exit, Frame};

/// Left unused above the arguments, so that a callee that expects more of them harms nothing.
pub(crate) const GAP: u32 = 256;

/// Arguments of up to this size are copied word by word.
const SMALL_ARGUMENT: u32 = 64;

/// A prepared signature. Make it once; calls through it allocate nothing, from any thread.
#[derive(Clone, Debug)]
pub struct Plan {
    placement: Placement,
    sizes: Vec<u32>,
    words: Vec<Word>,
    moves: Vec<Move>,
    /// The offset in the frame of the hidden result pointer. Where there is none it is EAX's, which nobody reads.
    hidden_pointer: u32,
    pub(crate) result_size: u32,
    /// Whether the result is an integer that is extended with its sign.
    result_signed: bool,
    /// See [`Exit::st0_size`].
    pub(crate) st0_size: u32,
    /// The stack that a call takes: arguments, the gap, and the copies that go by pointer.
    pub(crate) frame_bytes: u32,
    pub(crate) align_mask: u32,
    pub(crate) uses_xmm: bool,
}

/// Four bytes of an argument, and where they go in the frame.
#[derive(Clone, Copy, Debug)]
struct Word {
    argument: u32,
    from: u32,
    to: u32,
}

/// Any other piece of an argument.
#[derive(Clone, Copy, Debug)]
struct Move {
    at: Word,
    kind: MoveKind,
}

#[derive(Clone, Copy, Debug)]
enum MoveKind {
    I8,
    U8,
    I16,
    U16,
    FloatToDouble,
    Bytes(u32),
    /// Copies the argument to `copy`, rounded up to `align`, and passes the copy's address.
    Indirect {
        copy: u32,
        align: u32,
    },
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
        let bytes: u64 = signature.arguments.iter().map(|ty| u64::from(ty.size(dialect)).next_multiple_of(4)).sum();
        if bytes > u64::from(Self::MAX_ARGUMENT_BYTES) {
            return Err(PlanError::TooLarge(bytes));
        }
        let placement = signature.place(dialect);
        let result = signature.result.as_ref();
        let mut plan = Self {
            sizes: signature.arguments.iter().map(|ty| ty.size(dialect)).collect(),
            words: Vec::with_capacity(bytes.min(256) as usize / 4),
            moves: Vec::new(),
            hidden_pointer: match placement.result {
                Return::Memory(slot) => Frame::offset_of_slot(slot),
                _ => std::mem::offset_of!(Frame, eax),
            } as u32,
            result_size: result.map_or(0, |ty| ty.size(dialect)),
            result_signed: result.and_then(|ty| ty.as_scalar()).is_some_and(Scalar::is_signed),
            st0_size: match placement.result {
                Return::St0(scalar) => scalar.size(dialect).min(10),
                _ => 0,
            },
            frame_bytes: placement.stack_bytes + GAP,
            align_mask: !(placement.stack_align.max(16) - 1),
            uses_xmm: matches!(placement.result, Return::Xmm(_)),
            placement,
        };
        (0..signature.arguments.len()).for_each(|index| plan.add_argument(signature, index, dialect));
        Ok(plan)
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

    fn add_argument(&mut self, signature: &Signature, index: usize, dialect: Dialect) {
        let (ty, location, size) = (&signature.arguments[index], self.placement.arguments[index], self.sizes[index]);
        let start = Frame::offset_of(location) as u32;
        let piece = |from, to| Word { argument: index as u32, from, to: start + to };
        let mut add = |at, kind| self.moves.push(Move { at, kind });
        match location {
            Location::Xmm { count, .. } => {
                self.uses_xmm = true;
                (0..count).for_each(|part| add(piece(part * size / count, 16 * part), MoveKind::Bytes(size / count)));
            }
            Location::Pointer(_) => {
                let align = ty.layout(dialect).align;
                add(piece(0, 0), MoveKind::Indirect { copy: Frame::STACK as u32 + self.frame_bytes, align });
                self.frame_bytes += size + align;
            }
            _ if signature.promotion(index) == Some(Scalar::Double) => add(piece(0, 0), MoveKind::FloatToDouble),
            _ if size > SMALL_ARGUMENT => add(piece(0, 0), MoveKind::Bytes(size)),
            Location::Value(_) => {
                let whole = size & !3;
                self.words.extend((0..whole / 4).map(|word| piece(4 * word, 4 * word)));
                match (size % 4, ty.as_scalar().is_some_and(Scalar::is_signed)) {
                    (0, _) => {}
                    (1, signed) => add(piece(whole, whole), if signed { MoveKind::I8 } else { MoveKind::U8 }),
                    (2, signed) => add(piece(whole, whole), if signed { MoveKind::I16 } else { MoveKind::U16 }),
                    (tail, _) => add(piece(whole, whole), MoveKind::Bytes(tail)),
                }
            }
        }
    }

    /// The number of arguments.
    #[inline]
    pub(crate) fn arity(&self) -> usize {
        self.sizes.len()
    }

    /// The size of an argument, before any promotion.
    #[inline]
    pub(crate) fn argument_size(&self, index: usize) -> usize {
        self.sizes[index] as usize
    }

    /// Puts the arguments and the hidden result pointer in their places.
    ///
    /// # Safety
    /// `frame` has room for a [`Frame`] and `frame_bytes` more; `arguments` has a valid pointer for each argument.
    #[inline(always)]
    pub(crate) unsafe fn fill(&self, frame: *mut u8, arguments: *const *const u8, result: *mut u8) {
        // SAFETY: every offset was derived from the sizes of these arguments and of this frame.
        unsafe {
            let ends =
                |at: &Word| ((*arguments.add(at.argument as usize)).add(at.from as usize), frame.add(at.to as usize));
            frame.add(self.hidden_pointer as usize).cast::<*mut u8>().write(result);
            for word in &self.words {
                let (from, to) = ends(word);
                to.cast::<u32>().write(from.cast::<u32>().read_unaligned());
            }
            for Move { at, kind } in &self.moves {
                let (from, to) = ends(at);
                let extended = match *kind {
                    MoveKind::I8 => i32::from(from.cast::<i8>().read()),
                    MoveKind::U8 => i32::from(from.read()),
                    MoveKind::I16 => i32::from(from.cast::<i16>().read_unaligned()),
                    MoveKind::U16 => i32::from(from.cast::<u16>().read_unaligned()),
                    _ => {
                        self.move_unusual(frame, at.argument, kind, from, to);
                        continue;
                    }
                };
                to.cast::<i32>().write(extended);
            }
        }
    }

    #[inline(never)]
    unsafe fn move_unusual(&self, frame: *mut u8, argument: u32, kind: &MoveKind, from: *const u8, to: *mut u8) {
        // SAFETY: as for `fill`, the only caller.
        unsafe {
            match *kind {
                MoveKind::FloatToDouble => to.cast::<f64>().write_unaligned(from.cast::<f32>().read_unaligned().into()),
                MoveKind::Bytes(count) => ptr::copy_nonoverlapping(from, to, count as usize),
                MoveKind::Indirect { copy, align } => {
                    let copy = frame.add(copy as usize).map_addr(|address| address.next_multiple_of(align as usize));
                    ptr::copy_nonoverlapping(from, copy, self.argument_size(argument as usize));
                    to.cast::<*mut u8>().write(copy);
                }
                _ => unreachable!("`fill` extends narrow integers itself"),
            }
        }
    }

    /// Copies a result that came back in registers to `result`, writing exactly its size.
    ///
    /// # Safety
    /// `result` has room for the result, and the part of `exit` that holds it is initialised.
    #[inline(always)]
    pub unsafe fn read_result(&self, exit: *const Exit, result: *mut u8) {
        let size = self.result_size as usize;
        // SAFETY: the placement says which registers were saved, and no more than `size` bytes are written.
        unsafe {
            let copy = |from: *const u8, size: usize| match size {
                4 => ptr::copy_nonoverlapping(from, result, 4),
                8 => ptr::copy_nonoverlapping(from, result, 8),
                1 => ptr::copy_nonoverlapping(from, result, 1),
                2 => ptr::copy_nonoverlapping(from, result, 2),
                _ => ptr::copy_nonoverlapping(from, result, 10),
            };
            match self.placement.result {
                Return::Eax => copy((&raw const (*exit).eax).cast(), size),
                Return::EdxEax => result.cast::<[u32; 2]>().write_unaligned([(*exit).eax, (*exit).edx]),
                Return::St0(_) => copy((&raw const (*exit).st0).cast(), size),
                Return::Xmm(count) => gather((&raw const (*exit).xmm).cast(), result, size, count as usize),
                Return::Void | Return::Memory(_) => {}
            }
        }
    }

    /// Extends a narrow result in EAX to the whole register.
    #[inline]
    pub(crate) fn extend_result(&self, eax: u32) -> u32 {
        let unused = 32 - 8 * self.result_size;
        if self.result_signed { ((eax << unused) as i32 >> unused) as u32 } else { eax << unused >> unused }
    }

    /// The hidden result pointer in `frame`, or a meaningless value if the signature has none.
    ///
    /// # Safety
    /// `frame` is followed by this signature's stack arguments.
    #[inline]
    pub unsafe fn hidden_pointer(&self, frame: *const Frame) -> *mut u8 {
        // SAFETY: the offset is that of a register in the frame or of a stack argument.
        unsafe { frame.byte_add(self.hidden_pointer as usize).cast::<*mut u8>().read() }
    }
}

/// Joins the low parts of `count` XMM registers into a value of `size` bytes. `value` may be `registers` itself.
#[inline(never)]
pub(crate) unsafe fn gather(registers: *const u8, value: *mut u8, size: usize, count: usize) {
    let part = size / count;
    // SAFETY: the caller gives `count` registers and `size` bytes; going upwards, no part is overwritten unread.
    (0..count).for_each(|index| unsafe { ptr::copy(registers.add(16 * index), value.add(part * index), part) });
}
