//! The ABI itself: the one place that decides where arguments and results go. Each decision is a [`Rule`], and the
//! [`Abi`] says how it is answered.

use crate::Answer::*;
use crate::shapes::{holds_aligned_vector, homogeneous_parts, lone_float};
use crate::types::round_up;
use crate::{
    Abi, Answer, Convention, Dialect, Extent, Location, Record, RecordKind, Return, Rule, RuleSet, Scalar, Signature,
    Slot, Type,
};

/// Where everything goes in one call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    /// One location for each of [`Signature::arguments`].
    pub arguments: Vec<Location>,
    /// How the result comes back.
    pub result: Return,
    /// The bytes of stack that the arguments take, a hidden pointer included.
    pub stack_bytes: u32,
    /// The alignment that the callee may assume of those bytes.
    pub stack_align: u32,
    /// The bytes that the callee removes from the stack.
    pub popped: u32,
    /// Whether EAX comes back with an HRESULT, as it does in safecall.
    pub has_hresult: bool,
}

impl Signature {
    /// Places the result, then the arguments.
    pub fn place(&self, dialect: Dialect) -> Placement {
        self.place_under(dialect.abi()).0
    }

    /// The placement under any answers, and the rules that decided it.
    pub fn place_under(&self, abi: Abi) -> (Placement, RuleSet) {
        let mut placer = Placer::new(self, abi);
        let row = placer.convention.row();
        let has_hresult = row.has_hresult && !placer.asks(SafecallLikeStdcall);
        let mut result = match &self.result {
            None => Some(Return::Void),
            Some(_) if has_hresult => None,
            Some(ty) => placer.result_in_registers(ty),
        };

        // Microsoft puts `this` ahead of the hidden pointer; to GCC that pointer is simply the first argument, and to
        // Borland the last.
        let mut arguments = Vec::with_capacity(self.arguments.len());
        let is_complex = || self.result.as_ref().and_then(Type::as_record).is_some_and(Record::is_complex);
        let this_is_first =
            self.method && abi.follows(MethodPointerAfterThis) && !self.arguments.is_empty() && !is_complex();
        if this_is_first {
            arguments.push(Location::Value(placer.word()));
        }
        if result.is_none() && (!row.is_borlands || placer.asks(HiddenPointerFirst)) {
            result = Some(Return::Memory(placer.hidden_pointer(this_is_first)));
        }
        for index in arguments.len()..self.arguments.len() {
            arguments.push(placer.argument(index));
        }
        let result = result.unwrap_or_else(|| Return::Memory(placer.hidden_pointer(false)));
        let popped = placer.popped(result);
        let Placer { stack_bytes, stack_align, used, .. } = placer;
        let mut placement = Placement { arguments, result, stack_bytes, stack_align, popped, has_hresult };
        if row.order_rule == Rule::BorlandOrder && !abi.follows(BorlandRightToLeft) {
            placement.reverse_the_stack(self, abi.dialect);
        }
        (placement, used)
    }

    /// Every rule that a call with this signature depends on, but those for its name.
    pub fn rules(&self, dialect: Dialect) -> RuleSet {
        let always = Rule::StackAlignment | Rule::SavedRegisters | Rule::X87Stack | Rule::ControlState;
        self.types().fold(always | self.place_under(dialect.abi()).1, |rules, ty| rules | ty.layout_rules(dialect))
    }
}

impl Placement {
    /// Turns a stack that was pushed from right to left into one that was pushed from left to right.
    fn reverse_the_stack(&mut self, signature: &Signature, dialect: Dialect) {
        let whole = self.stack_bytes;
        for (index, location) in self.arguments.iter_mut().enumerate() {
            match location {
                Location::Value(Slot::Stack(offset)) => {
                    *offset = whole - *offset - round_up(signature.passed_type(index).size(dialect), 4);
                }
                Location::Pointer(Slot::Stack(offset)) => *offset = whole - *offset - 4,
                _ => {}
            }
        }
        if let Return::Memory(Slot::Stack(offset)) = &mut self.result {
            *offset = whole - *offset - 4;
        }
    }
}

/// What is left to hand out, and the rules that have been used.
struct Placer<'a> {
    signature: &'a Signature,
    convention: Convention,
    abi: Abi,
    registers: &'static [Slot],
    registers_taken: u32,
    next_mmx: u32,
    next_xmm: u32,
    /// In vectorcall, plain floating-point arguments get their registers before any aggregate does.
    next_xmm_for_aggregate: u32,
    stack_bytes: u32,
    stack_align: u32,
    used: RuleSet,
}

impl<'a> Placer<'a> {
    fn new(signature: &'a Signature, abi: Abi) -> Self {
        let convention = signature.effective_convention();
        let row = convention.row();
        let registers: &[Slot] = match row.register_rule {
            Some(Rule::FastcallRegisters) if abi.follows(FastcallRegistersUnused) => &[],
            Some(Rule::FastcallRegisters) if abi.follows(FastcallEdxBeforeEcx) => &[Slot::Edx, Slot::Ecx],
            Some(Rule::ThiscallThis) if abi.follows(ThisOnStack) => &[],
            Some(Rule::RegparmRegisters) if abi.follows(RegparmRegistersUnused) => &[],
            Some(Rule::RegisterRegisters) if abi.follows(RegisterEcxBeforeEdx) => &[Slot::Eax, Slot::Ecx, Slot::Edx],
            _ => row.registers,
        };
        let floating = signature.arguments.iter().filter_map(Type::as_scalar).filter(|scalar| !scalar.is_integer());
        let next_xmm_for_aggregate = if row.floats_in_xmm { (floating.count() as u32).min(row.xmm_count) } else { 0 };
        Self {
            signature,
            convention,
            abi,
            registers,
            registers_taken: 0,
            next_mmx: 0,
            next_xmm: 0,
            next_xmm_for_aggregate,
            stack_bytes: 0,
            stack_align: abi.dialect.platform().stack_alignment(),
            used: RuleSet::empty(),
        }
    }

    /// Whether the answer is followed. Asking makes its rule one that the signature depends on.
    #[inline(always)]
    fn asks(&mut self, answer: Answer) -> bool {
        self.used |= answer.rule();
        self.abi.follows(answer)
    }

    /// How the result comes back, unless that is through memory.
    fn result_in_registers(&mut self, ty: &Type) -> Option<Return> {
        let (dialect, is_method) = (self.abi.dialect, self.signature.method);
        let (size, vector_parts) = (ty.size(dialect), self.vector_parts(ty));
        let is_struct = ty.as_record().is_some_and(|record| !record.is_complex());
        if is_struct && self.is_kept_out_of_registers(ty) {
            return self.through_memory(ty);
        }
        if is_method && is_struct {
            let stays_in_xmm = vector_parts.is_some() && self.asks(VectorcallMethodResultInXmm);
            if self.asks(MethodPointerAfterThis) && !stays_in_xmm {
                return self.through_memory(ty);
            }
        }
        let is_free_thiscall = self.convention == Convention::Thiscall && !is_method;
        if is_free_thiscall && is_struct && self.asks(ThiscallAlwaysThroughMemory) {
            return self.through_memory(ty);
        }
        if let Some(count) = vector_parts
            && !self.asks(VectorcallResultLikeFastcall)
        {
            return Some(Return::Xmm(count));
        }
        let integer_registers = Some(if size > 4 { Return::EdxEax } else { Return::Eax });
        let floating =
            lone_float(ty, dialect).filter(|_| ty.as_scalar().is_some() || self.asks(FloatStructLikeItsValue));
        let is_in_memory = match (floating, ty) {
            (Some(Scalar::M64), _) if !self.asks(M64InIntegerRegisters) => return Some(Return::Mm0),
            (Some(Scalar::M64), _) => false,
            (Some(vector), _) if vector.is_m128() => {
                if !(self.asks(M128ThroughMemory) | (is_method && self.asks(MethodM128ThroughMemory))) {
                    return Some(Return::Xmm(1));
                }
                true
            }
            (Some(_), Type::Scalar(_)) if self.asks(FloatInIntegerRegisters) && size <= 8 => false,
            (Some(scalar), _) => return Some(Return::St0(scalar)),
            (None, Type::Scalar(_)) => {
                self.used |= if size == 8 { Rule::ResultInt64 } else { Rule::ResultInteger };
                self.used.extend((size < 4).then_some(Rule::ResultNarrow));
                false
            }
            _ if !is_struct => self.asks(ComplexThroughMemory) || size > 8,
            _ if size > 8 => {
                self.used |= Rule::ResultLargeStruct;
                true
            }
            _ if !size.is_power_of_two() => !self.asks(OddSizeInRegisters),
            _ if ty.has_odd_member(dialect) => !self.asks(OddMemberInRegisters),
            _ => self.asks(SmallStructThroughMemory),
        };
        if is_in_memory { self.through_memory(ty) } else { integer_registers }
    }

    /// Whether a struct result goes through memory for something else than its size or the types of its members.
    fn is_kept_out_of_registers(&mut self, ty: &Type) -> bool {
        let (dialect, size) = (self.abi.dialect, ty.size(self.abi.dialect));
        let parts = ty.as_record().and_then(Record::class_parts).unwrap_or_default();
        // Where every struct goes through memory, these make no difference.
        let is_special = ty.is_unusual() && dialect.has(Rule::ResultClass);
        if is_special && ty.is_non_trivial() {
            !self.asks(NonTrivialLikeStruct)
        } else if is_special && (parts.constructor || parts.base) {
            self.asks(ClassThroughMemory)
        } else if is_special && ty.holds_extent(|extent| extent == Extent::Flexible) {
            !self.asks(FlexibleArrayIgnored)
        } else if self.convention != Convention::Cdecl && dialect.has(Rule::BorlandRecordResult) && size <= 8 {
            let fits = matches!(size, 1 | 2 | 4) && self.convention != Convention::Pascal;
            let is_like_cdecl = self.asks(RecordResultLikeCdecl) && size.is_power_of_two();
            !fits && !is_like_cdecl
        } else {
            false
        }
    }

    fn through_memory(&mut self, ty: &Type) -> Option<Return> {
        self.used.extend(Some(Rule::ResultPointerInEax).filter(|rule| self.abi.dialect.has(*rule)));
        self.used.extend((ty.layout(self.abi.dialect).required_align > 4).then_some(Rule::ResultAlignedRoom));
        None
    }

    fn hidden_pointer(&mut self, follows_this: bool) -> Slot {
        let takes_register = match self.convention.row().register_rule {
            _ if follows_this => true,
            Some(Rule::ThiscallThis) => self.abi.follows(ThiscallPointerInEcx),
            Some(Rule::RegparmRegisters) => !self.asks(RegparmPointerOnStack),
            Some(Rule::RegisterRegisters) => true,
            Some(_) => self.asks(FastcallPointerInEcx),
            None => false,
        };
        if takes_register { self.word() } else { self.stack(4, 4) }
    }

    fn argument(&mut self, index: usize) -> Location {
        let (ty, dialect) = (&self.signature.arguments[index], self.abi.dialect);
        let mut size = ty.size(dialect);
        if let Some(promoted) = self.signature.promotion(index) {
            self.used |= Rule::VariadicPromotion;
            size = promoted.size(dialect);
        }
        if ty.as_scalar().is_some_and(Scalar::is_integer) && size <= 4 {
            let slot = self.word();
            if size < 4 {
                self.used |= Rule::ArgumentNarrow;
                self.used.extend(matches!(slot, Slot::Stack(_)).then_some(Rule::StackNarrow));
            }
            return Location::Value(slot);
        }
        if let Some(location) = self.in_mmx(ty).or_else(|| self.in_xmm(ty)) {
            return location;
        }
        if ty.is_empty_class() && !ty.is_non_trivial() && self.asks(EmptyClassTakesNothing) {
            return Location::Value(self.stack(0, 4));
        }
        if self.goes_by_pointer(ty, self.signature.is_variadic_argument(index)) {
            let is_over_aligned = ty.as_record().is_some() && ty.layout(dialect).required_align > 4;
            let spares_register = is_over_aligned && !self.registers.is_empty() && self.asks(OverAlignedPointerOnStack);
            return Location::Pointer(if spares_register { self.stack(4, 4) } else { self.word() });
        }
        let in_registers = match self.convention.row().register_rule {
            _ if self.registers.is_empty() => None,
            Some(Rule::RegparmRegisters) => self.word_by_word(ty, size),
            Some(Rule::RegisterRegisters) => {
                self.takes_borlands_register(ty, size).then(|| Location::Value(self.word()))
            }
            _ => self.takes_or_uses_up_registers(ty, size).then(|| Location::Value(self.word())),
        };
        if let Some(location) = in_registers {
            return location;
        }
        let align = match ty {
            _ if self.abi.follows(VectorAlignedOnStack) && holds_aligned_vector(ty, dialect) => {
                ty.layout(dialect).align
            }
            Type::Scalar(_) if size == 8 && self.asks(WideValueAlignedTo8) => 8,
            _ => 4,
        };
        Location::Value(self.stack(size, align))
    }

    /// How many XMM registers the convention gives to a value of this type, if it puts floating point there.
    fn vector_parts(&mut self, ty: &Type) -> Option<u32> {
        let count = self.convention.row().floats_in_xmm.then(|| homogeneous_parts(ty, self.abi.dialect))??;
        let is_union = |ty: &Type| ty.as_record().is_some_and(|record| record.kind() == RecordKind::Union);
        (!(ty.contains(&is_union) && self.asks(UnionIsNoAggregate))).then_some(count)
    }

    fn in_mmx(&mut self, ty: &Type) -> Option<Location> {
        let takes_one = ty.as_scalar() == Some(Scalar::M64) && self.next_mmx < 3 && !self.asks(M64OnStack);
        self.next_mmx += u32::from(takes_one);
        takes_one.then(|| Location::Mmx(self.next_mmx - 1))
    }

    /// The XMM registers of an argument, or the pointer that stands in for them.
    fn in_xmm(&mut self, ty: &Type) -> Option<Location> {
        let (limit, vector_parts) = (self.convention.row().xmm_count, self.vector_parts(ty));
        let has_room = self.next_xmm < limit;
        let takes_one = match (ty, vector_parts) {
            (Type::Record(_), Some(count)) => return self.aggregate_in_xmm(count, limit),
            (Type::Scalar(vector), _) if vector.is_m128() && self.signature.fixed.is_some() => {
                self.asks(VariadicM128InXmm) && has_room
            }
            (Type::Scalar(vector), _) if vector.is_m128() => has_room && !self.asks(M128OnStack),
            (_, Some(_)) if has_room => !self.asks(VectorcallFloatOnStack),
            (_, Some(_)) => return self.asks(SeventhFloatByPointer).then(|| Location::Pointer(self.word())),
            (_, None) => false,
        };
        self.next_xmm += u32::from(takes_one);
        takes_one.then(|| Location::Xmm { first: self.next_xmm - 1, count: 1 })
    }

    fn aggregate_in_xmm(&mut self, count: u32, limit: u32) -> Option<Location> {
        let first = self.next_xmm_for_aggregate;
        if self.asks(AggregateOnStack) {
            None
        } else if first + count <= limit {
            self.next_xmm_for_aggregate += count;
            Some(Location::Xmm { first, count })
        } else {
            (!self.asks(OverflowingAggregateByValue)).then(|| Location::Pointer(self.word()))
        }
    }

    /// Microsoft's stack is only 4-aligned, so there what asks for more goes by pointer.
    fn goes_by_pointer(&mut self, ty: &Type, is_variadic: bool) -> bool {
        let layout = ty.layout(self.abi.dialect);
        if ty.is_non_trivial() {
            self.asks(NonTrivialByPointer)
        } else if self.convention.row().is_borlands && ty.as_record().is_some() && layout.size > 4 {
            !self.asks(LargeRecordByValue)
        } else if layout.required_align <= 4 {
            ty.as_record().is_some() && self.asks(StructByPointer)
        } else if ty.as_scalar().is_some() && self.signature.fixed.is_some() {
            false
        } else if is_variadic {
            self.asks(VariadicOverAlignedByPointer)
        } else if ty.holds_any(Scalar::is_m128) {
            self.asks(VectorByPointer) && !(ty.as_scalar().is_some() && self.abi.follows(M128OnStack))
        } else {
            self.asks(OverAlignedByPointer)
        }
    }

    /// Whether a value that is no small integer takes a free register. If it does not it may still use some up: GCC
    /// charges registers for whatever it classes as an integer, though it passes it on the stack.
    fn takes_or_uses_up_registers(&mut self, ty: &Type, size: u32) -> bool {
        let (words, fits) = (size.div_ceil(4) as usize, size <= 4);
        let used_up = match ty {
            Type::Scalar(scalar) if scalar.is_integer() => words * usize::from(self.asks(Int64UsesUpRegisters)),
            Type::Scalar(_) => return self.asks(FloatTakesRegister) && fits,
            _ if fits && self.convention.row().floats_in_xmm && self.asks(VectorcallStructInRegister) => return true,
            _ if self.asks(StructTakesRegister) => return fits,
            _ if self.abi.follows(StructUsesUpAllRegisters) => self.registers.len(),
            _ if ty.is_lone_float_or_complex(self.abi.dialect) => {
                words * usize::from(self.asks(FloatStructUsesUpRegisters))
            }
            _ => words * usize::from(self.abi.follows(StructUsesUpItsSize)),
        };
        self.registers = self.registers.get(used_up..).unwrap_or_default();
        false
    }

    /// Whether a value that is no small integer takes a free register, in Borland's register convention.
    fn takes_borlands_register(&mut self, ty: &Type, size: u32) -> bool {
        if ty.as_scalar().is_some() && self.asks(RegisterWideUsesUpRegisters) {
            self.registers = &[];
        }
        ty.as_record().is_some() && size <= 4 && self.asks(SmallRecordTakesRegister)
    }

    /// The registers of a value that is no small integer, in regparm. It gets all that it needs, or none.
    fn word_by_word(&mut self, ty: &Type, size: u32) -> Option<Location> {
        let stays_on_the_stack = match ty.is_lone_float_or_complex(self.abi.dialect) {
            true => !self.asks(RegparmFloatTakesRegisters),
            false => self.asks(RegparmWideValueOnStack),
        };
        let count = size.div_ceil(4);
        if stays_on_the_stack {
            return None;
        }
        if count as usize > self.registers.len() {
            if !self.asks(RegparmOverflowLeavesRegisters) {
                self.registers = &[];
            }
            return None;
        }
        let first = self.word();
        (1..count).for_each(|_| _ = self.word());
        Some(if count == 1 { Location::Value(first) } else { Location::Registers { first, count } })
    }

    fn popped(&mut self, result: Return) -> u32 {
        let (all, rule) = (self.stack_bytes, self.convention.row().cleanup_rule);
        // GCC goes by the convention as declared, though a variadic function gets no registers.
        let pops_pointer = matches!(result, Return::Memory(Slot::Stack(_)))
            && self.asks(CdeclPopsHiddenPointer)
            && self.signature.convention.registers().is_empty();
        self.used |= rule;
        let follows = |answer| self.abi.follows(answer);
        match (rule, self.convention) {
            (Rule::CleanupCdecl, _) if follows(CdeclCalleePops) => all,
            (Rule::CleanupCdecl, _) => 4 * u32::from(pops_pointer),
            (Rule::CleanupStdcall, _) if follows(StdcallPopsNothing) => 0,
            (Rule::CleanupStdcall, _) if follows(StdcallPopsPadding) => round_up(all, 16),
            (Rule::CleanupBorland, _) if follows(BorlandPopsNothing) => 0,
            (Rule::CleanupBorland, _) => all,
            (_, Convention::Fastcall) if follows(FastcallPopsNothing) => 0,
            (_, Convention::Thiscall) if follows(ThiscallPopsNothing) => 0,
            _ if follows(RegistersArePopped) => all + 4 * self.registers_taken,
            _ => all,
        }
    }

    /// The next free register, or else a stack slot.
    fn word(&mut self) -> Slot {
        let Some(register) = self.registers.split_off_first() else { return self.stack(4, 4) };
        self.used.extend(self.convention.row().register_rule);
        self.registers_taken += 1;
        *register
    }

    fn stack(&mut self, size: u32, align: u32) -> Slot {
        if self.stack_bytes > 0 {
            self.used |= self.convention.row().order_rule;
        }
        let offset = round_up(self.stack_bytes, align);
        self.stack_bytes = offset + round_up(size, 4);
        self.stack_align = self.stack_align.max(align);
        Slot::Stack(offset)
    }
}
