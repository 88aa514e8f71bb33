//! The records of `callconv.h`, and signatures in that form. The header documents each field.
#![allow(missing_docs)]

use std::ffi::c_char;
use std::{ptr, slice};

use callconv_abi::{Convention, Dialect, Extent, Member, Record, RecordKind, Scalar, Signature, Type};
use callconv_thunk::Address;
use smallvec::SmallVec;

use super::UNDECLARABLE;

pub const DONE: u32 = 0;
pub const DECLINED: u32 = 1;
pub const ERROR: u32 = 2;

const STRUCT: u32 = 15;
const UNION: u32 = 16;

/// Its value in `enum callconv_kind`. Built adapters hold these, so none ever changes.
fn kind_of(scalar: Scalar) -> Option<u32> {
    Some(match scalar {
        Scalar::I32 => 0,
        Scalar::U32 => 1,
        Scalar::Pointer => 2,
        Scalar::Enum => 3,
        Scalar::I16 => 4,
        Scalar::U16 => 5,
        Scalar::I8 => 6,
        Scalar::U8 => 7,
        Scalar::Bool => 8,
        Scalar::Float => 9,
        Scalar::Double => 10,
        Scalar::I64 => 11,
        Scalar::U64 => 12,
        Scalar::LongDouble => 13,
        Scalar::M128 => 14,
        Scalar::M128i | Scalar::M128d | Scalar::M64 => return None,
    })
}

#[repr(C)]
#[derive(Debug)]
struct CMember {
    ty: *const CType,
    count: u32,
    bits: u32,
    offset: u32,
}

#[repr(C)]
#[derive(Debug)]
struct CType {
    kind: u32,
    size: u32,
    align: u32,
    pack: u32,
    asked_align: u32,
    member_count: u32,
    members: *const CMember,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct CSignature {
    dialect: u32,
    convention: u32,
    is_method: u32,
    fixed_count: i32,
    count: u32,
    arguments: *const *const CType,
    result: *const CType,
}

#[repr(C)]
#[derive(Debug)]
pub struct CRequest {
    pub signature: CSignature,
    pub message: *const c_char,
    pub target: Address,
    pub arguments: *mut *const u8,
    pub result: *mut u8,
    pub last_error: u32,
    pub handle: Option<unsafe extern "C" fn(*mut CRequest, *const *const u8, *mut u8)>,
    pub use_callback: Option<unsafe extern "C" fn(*mut CRequest, Address)>,
    pub library: *const widestring::WideChar,
    pub name: *const c_char,
    pub repeat: u32,
    pub library_path: *const c_char,
}

/// The memory behind a [`CSignature`]. Each list is sized first, so that pointers into it hold.
#[derive(Debug)]
pub(super) struct Storage<'a> {
    /// The records so far. One that is used twice is described once, as it would be declared once.
    records: SmallVec<[(&'a Type, *const CType); 8]>,
    types: Vec<CType>,
    members: Vec<CMember>,
    arguments: Vec<*const CType>,
    dialect: Dialect,
}

impl<'a> Storage<'a> {
    /// A request that holds only the signature, and the memory that must outlive it.
    pub(super) fn request(signature: &'a Signature, dialect: Dialect) -> (CRequest, Self) {
        fn nodes(ty: &Type) -> usize {
            1 + ty.as_record().map_or(0, |record| record.members().iter().map(|member| nodes(&member.ty)).sum())
        }
        let count = signature.types().map(nodes).sum();
        let arguments = Vec::with_capacity(signature.arguments.len());
        let mut storage = Self {
            records: SmallVec::new(),
            types: Vec::with_capacity(count),
            members: Vec::with_capacity(count),
            arguments,
            dialect,
        };
        for ty in &signature.arguments {
            let described = storage.describe(ty);
            storage.arguments.push(described);
        }
        let signature = CSignature {
            dialect: dialect.number(),
            convention: signature.convention.number(),
            is_method: signature.method.into(),
            fixed_count: signature.fixed.map_or(-1, |fixed| fixed as i32),
            count: signature.arguments.len() as u32,
            arguments: storage.arguments.as_ptr(),
            result: signature.result.as_ref().map_or(ptr::null(), |ty| storage.describe(ty)),
        };
        // SAFETY: zero is null or none for every other field.
        (CRequest { signature, ..unsafe { std::mem::zeroed() } }, storage)
    }

    fn describe(&mut self, ty: &'a Type) -> *const CType {
        let mut records = self.records.iter().filter(|_| ty.as_record().is_some());
        if let Some((_, described)) =
            records.find(|(earlier, _)| earlier.size(self.dialect) == ty.size(self.dialect) && *earlier == ty)
        {
            return *described;
        }
        let layout = ty.layout(self.dialect);
        let kind = ty.as_scalar().map_or(Some(STRUCT), kind_of).expect(UNDECLARABLE);
        let mut described = CType {
            kind,
            size: layout.size,
            align: layout.align,
            pack: 0,
            asked_align: 0,
            member_count: 0,
            members: ptr::null(),
        };
        if let Some(record) = ty.as_record() {
            let first = self.members.len();
            self.members.extend(record.members().iter().zip(record.offsets(self.dialect)).map(|(member, offset)| {
                let (count, bits) = match member.extent {
                    Extent::One => (0, 0),
                    Extent::Array(count) => (count, 0),
                    Extent::Bits(bits) => (0, bits),
                    Extent::UnnamedBits(_) | Extent::Flexible => unreachable!("{UNDECLARABLE}"),
                };
                CMember { ty: ptr::null(), count, bits, offset }
            }));
            for (index, member) in record.members().iter().enumerate() {
                self.members[first + index].ty = self.describe(&member.ty);
            }
            described.kind = if record.kind() == RecordKind::Union { UNION } else { STRUCT };
            (described.pack, described.asked_align) = (record.pack().unwrap_or(0), record.align().unwrap_or(0));
            described.member_count = record.members().len() as u32;
            described.members = self.members.as_ptr().wrapping_add(first);
        }
        self.types.push(described);
        let described = self.types.as_ptr().wrapping_add(self.types.len() - 1);
        self.records.extend(ty.as_record().map(|_| (ty, described)));
        described
    }
}

impl CSignature {
    /// Reads it back, for an adapter that is written in Rust.
    ///
    /// # Safety
    /// It came from the suite, and its job has not yet returned.
    pub unsafe fn read(&self) -> (Signature, Dialect) {
        const WRITTEN_BY_THE_SUITE: &str = "the suite writes only the numbers of its tables";
        let convention = Convention::ALL.into_iter().find(|it| it.number() == self.convention);
        // SAFETY: the suite made every pointer and count.
        let signature = unsafe {
            Signature {
                convention: convention.expect(WRITTEN_BY_THE_SUITE),
                result: self.result.as_ref().map(|ty| ty.read()),
                arguments: slice::from_raw_parts(self.arguments, self.count as usize)
                    .iter()
                    .map(|ty| (**ty).read())
                    .collect(),
                fixed: usize::try_from(self.fixed_count).ok(),
                method: self.is_method != 0,
            }
        };
        (signature, Dialect::ALL.into_iter().find(|it| it.number() == self.dialect).expect(WRITTEN_BY_THE_SUITE))
    }
}

impl CType {
    unsafe fn read(&self) -> Type {
        if let Some(scalar) = Scalar::ALL.into_iter().find(|scalar| kind_of(*scalar) == Some(self.kind)) {
            return scalar.into();
        }
        let extent = |member: &CMember| match (member.count, member.bits) {
            (0, 0) => Extent::One,
            (count, 0) => Extent::Array(count),
            (_, bits) => Extent::Bits(bits),
        };
        // SAFETY: as for `CSignature::read`, the only caller.
        let members = unsafe {
            let members = slice::from_raw_parts(self.members, self.member_count as usize);
            members.iter().map(|member| Member { ty: (*member.ty).read(), extent: extent(member) }).collect()
        };
        let kind = if self.kind == UNION { RecordKind::Union } else { RecordKind::Struct };
        let given = |bytes: u32| (bytes != 0).then_some(bytes);
        Record::new(kind, members, given(self.pack), given(self.asked_align)).into()
    }
}
