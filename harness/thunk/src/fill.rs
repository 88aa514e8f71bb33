//! The copies that put a call's arguments in their places.
//!
//! A call's time goes mostly on the branches that it takes. So a signature is given a function that has code for
//! only the kinds of piece that it needs, and the pieces are sorted by kind.

use std::arch::x86::{_mm_loadu_ps, _mm_storeu_ps};
use std::mem::offset_of;
use std::ptr;

use callconv_abi::{Dialect, Location, Placement, Return, Scalar, Signature};

use crate::frame::Frame;

/// Larger arguments are left to `memcpy`.
const SMALL_ARGUMENT: u32 = 256;

/// Writes the arguments and the hidden result pointer, which come second and last, to the frame that comes third.
/// The assembly calls it once it has made room, since Rust cannot size a frame at run time.
type Fill = unsafe extern "fastcall" fn(&Filler, *const *const u8, *mut u8, *mut u8);

/// What fills the frames of one signature.
#[derive(Clone, Debug)]
pub(crate) struct Filler {
    pub(crate) fill: Fill,
    /// The offset in the frame of the hidden result pointer. Where there is none it is EAX's, which nobody reads.
    pub(crate) hidden_pointer: u32,
    /// In the order of their kinds, and then one of [`Kind::End`].
    pieces: Vec<Piece>,
    rare: Vec<(Piece, Rare)>,
}

/// Part of an argument, and where it goes in the frame.
#[derive(Clone, Copy, Debug)]
struct Piece {
    kind: Kind,
    /// The top bit of a narrow signed integer; otherwise 0.
    sign: u16,
    argument: u32,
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
    End = 0x80,
}

/// The bit, beside those of the kinds, that says there are [`Rare`] pieces.
const RARE: u8 = 32;

#[derive(Clone, Copy, Debug)]
enum Rare {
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
        let mut filler = Self { fill: fill_pieces::<0>, hidden_pointer, pieces: Vec::new(), rare: Vec::new() };
        filler.pieces.reserve(2 * signature.arguments.len() + 1);
        for (index, (ty, location)) in signature.arguments.iter().zip(&placement.arguments).enumerate() {
            let (size, to) = (ty.size(dialect), Frame::offset_of(*location) as u32);
            let start = Piece { kind: Kind::End, sign: 0, argument: index as u32, from: 0, to };
            match *location {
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
                Location::Value(_) => {
                    let has_sign = size < 4 && ty.as_scalar().is_some_and(Scalar::is_signed);
                    filler.split(Piece { sign: if has_sign { 1 << (8 * size - 1) } else { 0 }, ..start }, size);
                }
            }
        }
        let rare = if filler.rare.is_empty() { 0 } else { RARE };
        filler.fill = fill_for_kinds(filler.pieces.iter().fold(rare, |kinds, piece| kinds | piece.kind as u8));
        filler.pieces.sort_unstable_by_key(|piece| piece.kind);
        filler.pieces.push(Piece { kind: Kind::End, sign: 0, argument: 0, from: 0, to: 0 });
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
            self.pieces.push(Piece { kind, ..next });
            (next.from, next.to, left) = (next.from + size, next.to + size, left - size);
        }
    }

    #[inline(never)]
    unsafe extern "fastcall" fn fill_rare(&self, arguments: *const *const u8, frame: *mut u8) {
        for (piece, rare) in &self.rare {
            // SAFETY: every offset and size was derived from these arguments and this frame.
            unsafe {
                let (from, to) = piece.ends(arguments, frame);
                match *rare {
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
    #[inline(always)]
    unsafe fn ends(&self, arguments: *const *const u8, frame: *mut u8) -> (*const u8, *mut u8) {
        // SAFETY: the caller gives the arguments and the frame of this piece's signature.
        unsafe { ((*arguments.add(self.argument as usize)).add(self.from as usize), frame.add(self.to as usize)) }
    }

    /// `kind` is the piece's own, given apart so that it can be a constant.
    #[inline(always)]
    unsafe fn copy(&self, kind: Kind, arguments: *const *const u8, frame: *mut u8) {
        let extend = |bits: u32| (bits ^ u32::from(self.sign)).wrapping_sub(self.sign.into());
        // SAFETY: the argument has that many bytes there, and every place in a frame is a whole number of words.
        unsafe {
            let (from, to) = self.ends(arguments, frame);
            match kind {
                // A plain copy would be compiled as two halves.
                Kind::Sixteen => _mm_storeu_ps(to.cast(), _mm_loadu_ps(from.cast())),
                Kind::Eight => ptr::copy_nonoverlapping(from, to, 8),
                Kind::Four => ptr::copy_nonoverlapping(from, to, 4),
                Kind::Two => to.cast::<u32>().write(extend(from.cast::<u16>().read_unaligned().into())),
                Kind::One => to.cast::<u32>().write(extend(from.read().into())),
                Kind::End => {}
            }
        }
    }
}

/// Copies the pieces of this kind, of which `next` is the first, and gives the piece after them.
#[inline(always)]
unsafe fn copy_run(kind: Kind, mut next: *const Piece, arguments: *const *const u8, frame: *mut u8) -> *const Piece {
    let unrolled = if kind == Kind::Four { 4 } else { 2 };
    loop {
        for _ in 0..unrolled {
            // SAFETY: a piece of another kind ends the run.
            unsafe {
                (*next).copy(kind, arguments, frame);
                next = next.add(1);
                if (*next).kind != kind {
                    return next;
                }
            }
        }
    }
}

/// `KINDS` has the bit of each kind that the filler has.
unsafe extern "fastcall" fn fill_pieces<const KINDS: u8>(
    filler: &Filler,
    arguments: *const *const u8,
    frame: *mut u8,
    result: *mut u8,
) {
    // SAFETY: the runs lie in this order, and the caller vouches for the pointers.
    unsafe {
        frame.add(filler.hidden_pointer as usize).cast::<*mut u8>().write(result);
        let mut next = filler.pieces.as_ptr();
        macro_rules! copy_runs {
            ($($kind:ident)*) => {$(
                if KINDS & Kind::$kind as u8 != 0 {
                    next = copy_run(Kind::$kind, next, arguments, frame);
                }
            )*};
        }
        copy_runs!(Sixteen Eight Four Two One);
        debug_assert_eq!((*next).kind, Kind::End);
        if KINDS & RARE != 0 {
            filler.fill_rare(arguments, frame);
        }
    }
}

fn fill_for_kinds(kinds: u8) -> Fill {
    macro_rules! table {
        () => { table!(@rows 0 1 2 3 4 5 6 7) };
        (@rows $($row:literal)*) => { [$(table!($row: 0 1 2 3 4 5 6 7)),*] };
        ($row:literal: $($column:literal)*) => { [$(fill_pieces::<{ 8 * $row + $column }>),*] };
    }
    static FILLS: [[Fill; 8]; 8] = table!();
    FILLS.as_flattened()[usize::from(kinds)]
}
