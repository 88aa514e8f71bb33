//! The ABI itself: the one place that decides where arguments and results go.

use crate::layout::round_up;
use crate::{Convention, Dialect, Extent, Location, RecordKind, Return, Scalar, Signature, Slot, Type};

/// Where everything goes in one call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    /// One location for each of [`Signature::arguments`].
    pub arguments: Vec<Location>,
    /// How the result comes back.
    pub result: Return,
    /// The bytes of stack that the arguments take, a hidden pointer included.
    pub stack_bytes: u32,
    /// The alignment that the callee may assume of those bytes. It is above 4 only for gnu's `__m128`.
    pub stack_align: u32,
    /// The bytes that the callee removes from the stack.
    pub popped: u32,
}

impl Signature {
    /// Places the result, then the arguments.
    pub fn place(&self, dialect: Dialect) -> Placement {
        let convention = self.effective_convention();
        let vectorcall = convention == Convention::Vectorcall;
        let mut free = Free::at_start(convention);
        let in_registers = self.result_in_registers(dialect);

        // Microsoft puts `this` ahead of the hidden pointer; to GCC that pointer is simply the first argument.
        let mut arguments = Vec::with_capacity(self.arguments.len());
        if dialect == Dialect::Msvc && self.method && !self.arguments.is_empty() {
            arguments.push(Location::Value(free.word()));
        }
        let result = in_registers.unwrap_or_else(|| {
            // Microsoft spends no register on the hidden pointer of a free function.
            Return::Memory(if dialect == Dialect::Msvc && !self.method { free.stack(4, 4) } else { free.word() })
        });

        // In vectorcall, plain floating-point arguments get their registers before any aggregate does.
        let mut next_for_aggregate = if vectorcall { self.count_floating_scalars().min(free.xmm_limit) } else { 0 };
        for (index, ty) in self.arguments.iter().enumerate().skip(arguments.len()) {
            let layout = ty.layout(dialect);
            let size = self.promotion(index).map_or(layout.size, |promoted| promoted.size(dialect));
            let vector_parts = if vectorcall { homogeneous_parts(ty, dialect) } else { None };
            arguments.push(match (ty, vector_parts) {
                (Type::Scalar(scalar), _) if scalar.is_integer() && size <= 4 => Location::Value(free.word()),
                (Type::Scalar(Scalar::M128), _) | (Type::Scalar(_), Some(_)) if free.xmm < free.xmm_limit => {
                    free.xmm += 1;
                    Location::Xmm { first: free.xmm - 1, count: 1 }
                }
                (Type::Record(_), Some(count)) if next_for_aggregate + count <= free.xmm_limit => {
                    next_for_aggregate += count;
                    Location::Xmm { first: next_for_aggregate - count, count }
                }
                (Type::Record(_), Some(_)) => Location::Pointer(free.word()),
                // Microsoft's stack is only 4-aligned, so what asks for more goes by pointer.
                _ if dialect == Dialect::Msvc && layout.required_align > 4 && !self.is_variadic_argument(index) => {
                    Location::Pointer(free.word())
                }
                _ if dialect == Dialect::Msvc => Location::Value(free.stack(size, 4)),
                _ => {
                    // GCC charges registers for whatever it classes as an integer, though it passes it on the stack.
                    if lone_float(ty, dialect).is_none() {
                        free.registers = free.registers.get(size.div_ceil(4) as usize..).unwrap_or_default();
                    }
                    Location::Value(free.stack(size, if holds_aligned_vector(ty) { layout.align } else { 4 }))
                }
            });
        }

        let popped = if convention == Convention::Cdecl { 0 } else { free.stack_bytes };
        Placement { arguments, result, stack_bytes: free.stack_bytes, stack_align: free.stack_align, popped }
    }

    /// How the result comes back, unless that is through memory.
    fn result_in_registers(&self, dialect: Dialect) -> Option<Return> {
        let Some(ty) = &self.result else { return Some(Return::Void) };
        if dialect == Dialect::Msvc && self.method && ty.as_record().is_some() {
            return None;
        }
        if self.effective_convention() == Convention::Vectorcall
            && let Some(count) = homogeneous_parts(ty, dialect)
        {
            return Some(Return::Xmm(count));
        }
        let floating = lone_float(ty, dialect).filter(|_| dialect == Dialect::Gnu || ty.as_scalar().is_some());
        match floating {
            Some(Scalar::M128) => Some(Return::Xmm(1)),
            Some(scalar) => Some(Return::St0(scalar)),
            None if !is_register_sized(ty, dialect) => None,
            None => Some(if ty.size(dialect) == 8 { Return::EdxEax } else { Return::Eax }),
        }
    }

    fn count_floating_scalars(&self) -> u32 {
        self.arguments.iter().filter_map(Type::as_scalar).filter(|scalar| !scalar.is_integer()).count() as u32
    }
}

/// What is left to hand out.
struct Free {
    registers: &'static [Slot],
    xmm: u32,
    xmm_limit: u32,
    stack_bytes: u32,
    stack_align: u32,
}

impl Free {
    fn at_start(convention: Convention) -> Self {
        let (registers, xmm_limit): (&[Slot], u32) = match convention {
            Convention::Cdecl | Convention::Stdcall => (&[], 3),
            Convention::Thiscall => (&[Slot::Ecx], 3),
            Convention::Fastcall => (&[Slot::Ecx, Slot::Edx], 3),
            Convention::Vectorcall => (&[Slot::Ecx, Slot::Edx], 6),
        };
        Self { registers, xmm: 0, xmm_limit, stack_bytes: 0, stack_align: 4 }
    }

    fn word(&mut self) -> Slot {
        self.registers.split_off_first().copied().unwrap_or_else(|| self.stack(4, 4))
    }

    fn stack(&mut self, size: u32, align: u32) -> Slot {
        let offset = round_up(self.stack_bytes, align);
        self.stack_bytes = offset + round_up(size, 4);
        self.stack_align = self.stack_align.max(align);
        Slot::Stack(offset)
    }
}

/// The floating-point scalar that `ty` is, or that it wraps with nothing added. GCC treats such a struct as the
/// scalar; it does not do that for a union.
pub(crate) fn lone_float(ty: &Type, dialect: Dialect) -> Option<Scalar> {
    match ty {
        Type::Scalar(scalar) => Some(*scalar).filter(|scalar| !scalar.is_integer()),
        Type::Record(record) => match record.members() {
            [only] if record.kind() == RecordKind::Struct && only.ty.size(dialect) == ty.size(dialect) => {
                lone_float(&only.ty, dialect)
            }
            _ => None,
        },
    }
}

/// Whether `ty` and every member in it have 1, 2, 4 or 8 bytes. So `{char[3]; char}` is not register-sized.
pub(crate) fn is_register_sized(ty: &Type, dialect: Dialect) -> bool {
    let fits = |size: u32| matches!(size, 1 | 2 | 4 | 8);
    fits(ty.size(dialect))
        && ty.as_record().is_none_or(|record| {
            let mut members = record.members().iter();
            members.all(|m| fits(m.ty.size(dialect) * m.extent.count()) && is_register_sized(&m.ty, dialect))
        })
}

/// How many XMM registers vectorcall gives `ty`: it must be one to four floating-point values of one size, unpadded.
pub(crate) fn homogeneous_parts(ty: &Type, dialect: Dialect) -> Option<u32> {
    fn part_size(ty: &Type, dialect: Dialect) -> Option<u32> {
        let Type::Record(record) = ty else {
            return ty.as_scalar().filter(|scalar| !scalar.is_integer()).map(|scalar| scalar.size(dialect));
        };
        let (mut part, mut filled) = (None, 0);
        for member in record.members().iter().filter(|member| member.extent != Extent::Bits(0)) {
            let size = part_size(&member.ty, dialect)?;
            if *part.get_or_insert(size) != size {
                return None;
            }
            let bytes = member.ty.size(dialect) * member.extent.count();
            filled = if record.kind() == RecordKind::Union { bytes.max(filled) } else { filled + bytes };
        }
        part.filter(|_| filled == ty.size(dialect))
    }
    Some(ty.size(dialect) / part_size(ty, dialect)?).filter(|count| *count <= 4)
}

/// Whether GCC aligns `ty` on the stack: it must hold an `__m128` that no packing has put out of alignment.
fn holds_aligned_vector(ty: &Type) -> bool {
    ty.layout(Dialect::Gnu).align >= 16
        && ty.as_record().is_none_or(|record| record.members().iter().any(|member| holds_aligned_vector(&member.ty)))
}
