//! The copies that put a call's arguments in their places.
//!
//! A signature is given a function that has code for only the kinds of piece that it needs, and its pieces are sorted
//! by kind. The callee's loads wait until the address of every store is known, so the way to those addresses is kept
//! short: the frame comes in a register, and the pieces lie in the plan itself.

use std::arch::x86::{_mm_loadu_ps, _mm_storeu_ps};
use std::mem::offset_of;
use std::ptr;

use callconv_abi::{Dialect, Location, Placement, Return, Scalar, Signature};

use crate::frame::Frame;

/// Larger arguments are left to `memcpy`.
const SMALL_ARGUMENT: u32 = 256;

/// Any more pieces than this count as [`Rare`].
const MOST_PIECES: usize = 32;

/// Writes to a frame the arguments and the hidden result pointer, which are its last two parameters.
/// The assembly calls it once it has made room, since Rust cannot size a frame at run time.
type Fill = unsafe extern "fastcall" fn(&Filler, *mut u8, *const *const u8, *mut u8);

/// What fills the frames of one signature.
#[derive(Clone, Debug)]
pub(crate) struct Filler {
    pub(crate) fill: Fill,
    /// The part of `fill` that sees to `pieces` and the hidden pointer.
    fill_usual: Fill,
    /// The offset in the frame of the hidden result pointer. Where there is none it is EAX's.
    pub(crate) hidden_pointer: u32,
    /// In the order of their kinds.
    pieces: [Piece; MOST_PIECES],
    piece_count: usize,
    rare: Vec<(Piece, Rare)>,
}

/// Part of an argument, and where it goes in the frame.
#[derive(Clone, Copy, Debug)]
struct Piece {
    kind: Kind,
    /// A narrow piece is extended with its sign, and then only these bits are kept.
    mask: u32,
    /// Each argument takes a word or a register, so the limit on their bytes keeps this in range.
    argument: u16,
    from: u32,
    to: u32,
}

/// How many bytes a piece has. Pieces are as wide as they can be, because a callee's load stalls if it spans two of
/// our stores. Those of under four bytes are extended to four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Sixteen = 1,
    Eight = 2,
    Four = 4,
    Two = 8,
    One = 16,
}

/// The bit, beside those of the kinds, that stands for a hidden result pointer.
const HIDDEN_POINTER: u8 = 32;

/// The bit that stands for pieces that are not at the start of their argument.
const SPLIT: u8 = 64;

/// Added to [`Piece::to`] in the last piece of each kind. The copies are bound by their loads, and this spares each one.
const LAST: u32 = 1;

#[derive(Clone, Copy, Debug)]
enum Rare {
    /// An ordinary piece for which there was no room.
    Surplus,
    ThreeBytes,
    Bytes(u32),
    FloatToDouble,
    /// Copies the argument to `copy`, rounded up to `align`, and passes the copy's address.
    Indirect {
        size: u32,
        copy: u32,
        align: u32,
    },
}

impl Filler {
    /// Copies that go by pointer are put `frame_bytes` above the first stack argument, and add to that number.
    pub(crate) fn new(signature: &Signature, dialect: Dialect, placement: &Placement, frame_bytes: &mut u32) -> Self {
        let hidden_pointer = match placement.result {
            Return::Memory(slot) => Frame::offset_of_slot(slot),
            _ => offset_of!(Frame, eax),
        } as u32;
        let mut filler = Self {
            fill: fill_pieces::<0>,
            fill_usual: fill_pieces::<0>,
            hidden_pointer,
            pieces: [Piece::BLANK; MOST_PIECES],
            piece_count: 0,
            rare: Vec::new(),
        };
        for (index, (ty, location)) in signature.arguments.iter().zip(&placement.arguments).enumerate() {
            let (size, to) = (ty.size(dialect), Frame::offset_of(*location) as u32);
            let start = Piece { argument: index as u16, to, ..Piece::BLANK };
            match *location {
                Location::Value(_) if ty.is_empty_class() => {}
                Location::Xmm { count, .. } => (0..count).for_each(|part| {
                    filler.split(Piece { from: part * size / count, to: to + 16 * part, ..start }, size / count);
                }),
                Location::Pointer(_) => {
                    let (copy, align) = (Frame::STACK as u32 + *frame_bytes, ty.layout(dialect).align);
                    filler.rare.push((start, Rare::Indirect { size, copy, align }));
                    *frame_bytes += size + align;
                }
                _ if signature.promotion(index) == Some(Scalar::Double) => {
                    filler.rare.push((start, Rare::FloatToDouble))
                }
                _ if size > SMALL_ARGUMENT => filler.rare.push((start, Rare::Bytes(size))),
                _ if ty.as_scalar().is_some_and(Scalar::is_signed) => filler.split(start, size),
                _ => filler.split(Piece { mask: (1 << (8 * (size % 4))) - 1, ..start }, size),
            }
        }
        let hidden = if matches!(placement.result, Return::Memory(_)) { HIDDEN_POINTER } else { 0 };
        let pieces = &mut filler.pieces[..filler.piece_count];
        pieces.sort_unstable_by_key(|piece| piece.kind);
        for run in pieces.chunk_by_mut(|a, b| a.kind == b.kind) {
            run[run.len() - 1].to += LAST;
        }
        let bits = |piece: &Piece| piece.kind as u8 | if piece.from == 0 { 0 } else { SPLIT };
        filler.fill_usual = fill_for_kinds(pieces.iter().fold(hidden, |kinds, piece| kinds | bits(piece)));
        filler.fill = if filler.rare.is_empty() { filler.fill_usual } else { Self::fill_with_rare };
        filler
    }

    /// Adds the pieces for the `left` bytes that start where `next` does.
    fn split(&mut self, mut next: Piece, mut left: u32) {
        loop {
            let (kind, size) = match left {
                0 => return,
                1 => (Kind::One, 1),
                2 => (Kind::Two, 2),
                3 => return self.rare.push((next, Rare::ThreeBytes)),
                4..8 => (Kind::Four, 4),
                8..16 => (Kind::Eight, 8),
                16.. => (Kind::Sixteen, 16),
            };
            if self.piece_count < MOST_PIECES {
                self.pieces[self.piece_count] = Piece { kind, ..next };
                self.piece_count += 1;
            } else {
                self.rare.push((Piece { kind, ..next }, Rare::Surplus));
            }
            (next.from, next.to, left) = (next.from + size, next.to + size, left - size);
        }
    }

    unsafe extern "fastcall" fn fill_with_rare(&self, frame: *mut u8, arguments: *const *const u8, result: *mut u8) {
        // SAFETY: the caller vouches for the pointers.
        unsafe { (self.fill_usual)(self, frame, arguments, result) };
        for (piece, rare) in &self.rare {
            // SAFETY: every offset and size was derived from these arguments and this frame.
            unsafe {
                let (from, to) = (piece.source::<SPLIT>(arguments), frame.add(piece.to as usize));
                match *rare {
                    Rare::Surplus => piece.copy(piece.kind, from, to),
                    Rare::ThreeBytes => {
                        to.cast::<u32>().write(u32::from_le_bytes([*from, *from.add(1), *from.add(2), 0]))
                    }
                    Rare::Bytes(size) => ptr::copy_nonoverlapping(from, to, size as usize),
                    Rare::FloatToDouble => to.cast::<f64>().write_unaligned(from.cast::<f32>().read_unaligned().into()),
                    Rare::Indirect { size, copy, align } => {
                        let copy =
                            frame.add(copy as usize).map_addr(|address| address.next_multiple_of(align as usize));
                        ptr::copy_nonoverlapping(from, copy, size as usize);
                        to.cast::<*mut u8>().write(copy);
                    }
                }
            }
        }
    }
}

impl Piece {
    const BLANK: Self = Self { kind: Kind::Four, mask: !0, argument: 0, from: 0, to: 0 };

    #[inline(always)]
    unsafe fn source<const KINDS: u8>(&self, arguments: *const *const u8) -> *const u8 {
        let offset = if KINDS & SPLIT == 0 { 0 } else { self.from as usize };
        // SAFETY: the caller gives the arguments of this piece's signature.
        unsafe { (*arguments.add(self.argument as usize)).add(offset) }
    }

    /// `kind` is the piece's own, given apart so that it can be a constant.
    #[inline(always)]
    unsafe fn copy(&self, kind: Kind, from: *const u8, to: *mut u8) {
        let extend = |value: i32| value as u32 & self.mask;
        // SAFETY: the argument has that many bytes there, and every place in a frame is a whole number of words.
        unsafe {
            match kind {
                // A plain copy would be compiled as two halves.
                Kind::Sixteen => _mm_storeu_ps(to.cast(), _mm_loadu_ps(from.cast())),
                Kind::Eight => ptr::copy_nonoverlapping(from, to, 8),
                Kind::Four => ptr::copy_nonoverlapping(from, to, 4),
                Kind::Two => to.cast::<u32>().write(extend(from.cast::<i16>().read_unaligned().into())),
                Kind::One => to.cast::<u32>().write(extend(from.cast::<i8>().read().into())),
            }
        }
    }
}

/// Copies the pieces of this kind, of which `next` is the first, and gives the piece after them.
#[inline(always)]
unsafe fn copy_run<const KINDS: u8>(
    kind: Kind,
    mut next: *const Piece,
    arguments: *const *const u8,
    frame: *mut u8,
) -> *const Piece {
    let unrolled = if kind == Kind::Four { 4 } else { 2 };
    loop {
        for _ in 0..unrolled {
            // SAFETY: the run has a last piece.
            unsafe {
                let (piece, to) = (&*next, (*next).to);
                let from = piece.source::<KINDS>(arguments);
                next = next.add(1);
                if to & LAST != 0 {
                    piece.copy(kind, from, frame.add(to as usize).sub(LAST as usize));
                    return next;
                }
                piece.copy(kind, from, frame.add(to as usize));
            }
        }
    }
}

/// `KINDS` has the bit of each kind that the filler has.
unsafe extern "fastcall" fn fill_pieces<const KINDS: u8>(
    filler: &Filler,
    frame: *mut u8,
    arguments: *const *const u8,
    result: *mut u8,
) {
    // SAFETY: the runs lie in this order, and the caller vouches for the pointers.
    unsafe {
        if KINDS & HIDDEN_POINTER != 0 {
            frame.add(filler.hidden_pointer as usize).cast::<*mut u8>().write(result);
        }
        let mut next = filler.pieces.as_ptr();
        macro_rules! copy_runs {
            ($($kind:ident)*) => {$(
                if KINDS & Kind::$kind as u8 != 0 {
                    next = copy_run::<KINDS>(Kind::$kind, next, arguments, frame);
                }
            )*};
        }
        copy_runs!(Sixteen Eight Four Two One);
        debug_assert_eq!(next, filler.pieces.as_ptr().add(filler.piece_count));
    }
}

fn fill_for_kinds(kinds: u8) -> Fill {
    macro_rules! table {
        () => { table!(@rows 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) };
        (@rows $($row:literal)*) => { [$(table!($row: 0 1 2 3 4 5 6 7)),*] };
        ($row:literal: $($column:literal)*) => { [$(fill_pieces::<{ 8 * $row + $column }>),*] };
    }
    static FILLS: [[Fill; 8]; 16] = table!();
    FILLS.as_flattened()[usize::from(kinds)]
}
