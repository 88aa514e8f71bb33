//! The ways in which a rule can be answered: each dialect's own, and the mistakes that implementations make.
//!
//! The model can place a signature under any of them. So a guess at what an implementation does is tested by running
//! the failing case again with the other end of the call following that answer.

use enumset::EnumSetType;

use super::Rule;

macro_rules! answers {
    ($($variant:ident: $rule:ident $name:literal $statement:literal;)*) => {
        /// One way of answering a [`Rule`].
        #[derive(EnumSetType, Debug, Hash, PartialOrd, Ord)]
        pub enum Answer {
            $(#[doc = $statement] $variant,)*
        }

        impl Answer {
            /// The rule that it answers.
            pub fn rule(self) -> Rule {
                [$(Rule::$rule),*][self as usize]
            }

            /// Such as `struct-uses-up-all-registers`.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// What happens under it, as a sentence.
            pub fn statement(self) -> &'static str {
                [$($statement),*][self as usize]
            }
        }
    };
}

answers! {
    WideValueAlignedTo8: StackWide "wide-value-aligned-to-8"
        "An 8-byte value is aligned to 8 bytes among the stack arguments.";
    StackAlignedTo16: StackAlignment "stack-aligned-to-16"
        "The stack arguments must start at a multiple of 16, and a callee relies on that.";
    NarrowArgumentExtended: ArgumentNarrow "narrow-argument-extended"
        "A narrow argument is read right only if the caller has extended it to 32 bits; noise above it changes its \
         value.";
    StructByPointer: ArgumentStruct "struct-by-pointer"
        "A struct argument goes by pointer.";
    OverAlignedByValue: ArgumentOverAligned "over-aligned-by-value"
        "An over-aligned struct is copied onto the stack, like any other.";
    OverAlignedByPointer: ArgumentOverAligned "over-aligned-by-pointer"
        "An over-aligned struct goes by a pointer to an aligned copy.";
    M128OnStack: ArgumentM128 "m128-on-stack"
        "An __m128 argument goes on the stack, with no alignment, though an XMM register is free.";
    VectorAlignedOnStack: ArgumentVectorInMemory "vector-aligned-on-stack"
        "An __m128 that gets no register, or a struct that holds one, goes on the stack at a multiple of 16.";
    VectorByPointer: ArgumentVectorInMemory "vector-by-pointer"
        "An __m128 that gets no register, or a struct that holds one, goes by a pointer to an aligned copy.";
    VectorUnalignedOnStack: ArgumentVectorInMemory "vector-unaligned-on-stack"
        "An __m128 that gets no register, or a struct that holds one, goes on the stack with no alignment.";
    VariadicOverAlignedByPointer: VariadicOverAligned "variadic-over-aligned-by-pointer"
        "An over-aligned struct goes through `...` by pointer.";
    FastcallRegistersUnused: FastcallRegisters "fastcall-registers-unused"
        "ECX and EDX are not used, so every argument goes on the stack, as in stdcall.";
    FastcallEdxBeforeEcx: FastcallRegisters "fastcall-edx-before-ecx"
        "The first integer goes in EDX, and the second in ECX.";
    ThisOnStack: ThiscallThis "this-on-stack"
        "`this` goes on the stack, as in stdcall.";
    FloatTakesRegister: FastcallFloat "float-takes-register"
        "A float argument goes in ECX or EDX, as an int would.";
    Int64UsesUpRegisters: FastcallInt64 "int64-uses-up-registers"
        "A 64-bit integer uses up ECX and EDX, so later integers go on the stack too.";
    Int64LeavesRegisters: FastcallInt64 "int64-leaves-registers"
        "A 64-bit integer leaves ECX and EDX to later integers.";
    StructUsesUpItsSize: FastcallStruct "struct-uses-up-its-size"
        "A struct goes on the stack, and uses up one of ECX and EDX for each 4 bytes that it has.";
    StructLeavesRegisters: FastcallStruct "struct-leaves-registers"
        "A struct goes on the stack, and leaves ECX and EDX to later integers.";
    StructUsesUpAllRegisters: FastcallStruct "struct-uses-up-all-registers"
        "Any struct uses up both ECX and EDX, so later integers go on the stack too.";
    StructTakesRegister: FastcallStruct "struct-takes-register"
        "A struct of at most 4 bytes goes in ECX or EDX, as an int would, and a larger one leaves them alone.";
    FloatStructUsesUpRegisters: FastcallFloatStruct "float-struct-uses-up-registers"
        "A struct that only wraps one floating-point value uses up one of ECX and EDX for each 4 bytes that it has.";
    OverAlignedPointerOnStack: FastcallOverAlignedPointer "over-aligned-pointer-on-stack"
        "The pointer to the copy of an over-aligned struct goes on the stack, though ECX or EDX is free.";
    RegparmRegistersUnused: RegparmRegisters "regparm-registers-unused"
        "EAX, EDX and ECX are not used, so every argument goes on the stack, as in cdecl.";
    RegparmWideValueOnStack: RegparmWide "regparm-wide-value-on-stack"
        "A 64-bit integer or a struct goes on the stack, and leaves the registers to later integers.";
    RegparmOverflowLeavesRegisters: RegparmOverflow "regparm-overflow-leaves-registers"
        "A value that does not fit the free registers leaves them to later arguments.";
    RegparmFloatTakesRegisters: RegparmFloat "regparm-float-takes-registers"
        "A floating-point argument takes or uses up integer registers, as a struct of its size would.";
    VectorcallFloatOnStack: VectorcallFloating "vectorcall-float-on-stack"
        "A float or double goes on the stack, as in fastcall.";
    SeventhFloatByPointer: VectorcallSeventh "seventh-float-by-pointer"
        "A seventh float or double goes by pointer.";
    AggregateOnStack: VectorcallAggregate "aggregate-on-stack"
        "A struct of floating-point values goes as any other struct does, and gets no XMM register.";
    OverflowingAggregateByValue: VectorcallOverflow "overflowing-aggregate-by-value"
        "A struct of floating-point values that gets no XMM registers goes by value.";
    VectorcallStructInRegister: VectorcallSmallStruct "vectorcall-struct-in-register"
        "A struct of at most 4 bytes goes in ECX or EDX.";
    UnionIsNoAggregate: VectorcallUnion "union-is-no-aggregate"
        "A union of floating-point values gets no XMM register.";
    NarrowResultExtended: ResultNarrow "narrow-result-extended"
        "A narrow result is read right only if the callee has extended it to 32 bits; noise above it changes its \
         value.";
    FloatInIntegerRegisters: ResultFloating "float-in-integer-registers"
        "A float comes back in EAX, and a double in EDX:EAX.";
    M128ThroughMemory: ResultM128 "m128-through-memory"
        "An __m128 comes back through a hidden pointer.";
    SmallStructInRegisters: ResultSmallStruct "small-struct-in-registers"
        "A struct of 1, 2 or 4 bytes comes back in EAX, and one of 8 bytes in EDX:EAX.";
    SmallStructThroughMemory: ResultSmallStruct "small-struct-through-memory"
        "A struct of 1, 2, 4 or 8 bytes comes back through a hidden pointer.";
    OddSizeInRegisters: ResultOddSize "odd-size-in-registers"
        "A struct of 3, 5, 6 or 7 bytes comes back in EAX or EDX:EAX, with no hidden pointer.";
    OddMemberInRegisters: ResultOddMember "odd-member-in-registers"
        "A struct of 4 or 8 bytes comes back in EAX or EDX:EAX, whatever the sizes of its members.";
    FloatStructLikeItsValue: ResultFloatStruct "float-struct-like-its-value"
        "A struct that only wraps one floating-point value comes back like that value, in ST0 or XMM0.";
    FloatStructLikeOthers: ResultFloatStruct "float-struct-like-others"
        "A struct that only wraps one floating-point value comes back like any struct of its size.";
    FastcallPointerInEcx: FastcallHiddenPointer "fastcall-pointer-in-ecx"
        "The hidden pointer of a fastcall or vectorcall function goes in ECX.";
    FastcallPointerOnStack: FastcallHiddenPointer "fastcall-pointer-on-stack"
        "The hidden pointer of a fastcall or vectorcall function goes on the stack, and leaves ECX and EDX to the \
         arguments.";
    RegparmPointerOnStack: RegparmHiddenPointer "regparm-pointer-on-stack"
        "The hidden pointer of a regparm function goes on the stack, and leaves EAX to the arguments.";
    ThiscallPointerInEcx: ThiscallFreeResult "thiscall-pointer-in-ecx"
        "The hidden pointer of a free thiscall function goes in ECX, and `this` on the stack.";
    ThiscallPointerOnStack: ThiscallFreeResult "thiscall-pointer-on-stack"
        "The hidden pointer of a free thiscall function goes on the stack, and `this` in ECX.";
    ThiscallAlwaysThroughMemory: ThiscallFreeResult "thiscall-always-through-memory"
        "A free thiscall function returns every struct through a hidden pointer on the stack, as Microsoft's methods \
         do.";
    MethodLikeFunction: MethodStructResult "method-like-function"
        "A method returns a struct as a free function does, with any hidden pointer ahead of `this`.";
    MethodPointerAfterThis: MethodStructResult "method-pointer-after-this"
        "A method returns every struct through a hidden pointer, which comes after `this`.";
    MethodM128ThroughMemory: MethodM128Result "method-m128-through-memory"
        "A method returns an __m128 through a hidden pointer, unless it is vectorcall.";
    VectorcallResultLikeFastcall: VectorcallResult "vectorcall-result-like-fastcall"
        "A floating-point value, or a struct of them, comes back as it does in fastcall.";
    VectorcallMethodResultInXmm: VectorcallMethodResult "vectorcall-method-result-in-xmm"
        "A vectorcall method returns a struct of floating-point values in XMM0 to XMM3.";
    CdeclCalleePops: CleanupCdecl "cdecl-callee-pops"
        "A cdecl callee pops its arguments, as in stdcall.";
    StdcallPopsNothing: CleanupStdcall "stdcall-pops-nothing"
        "A stdcall callee pops nothing, as in cdecl.";
    StdcallPopsPadding: CleanupStdcall "stdcall-pops-padding"
        "A stdcall callee pops the bytes of its arguments rounded up to 16.";
    FastcallPopsNothing: CleanupRegisterConventions "fastcall-pops-nothing"
        "A fastcall callee pops nothing, as in cdecl.";
    ThiscallPopsNothing: CleanupRegisterConventions "thiscall-pops-nothing"
        "A thiscall callee pops nothing, as in cdecl.";
    RegistersArePopped: CleanupRegisterConventions "registers-are-popped"
        "The callee pops 4 bytes for each argument in ECX or EDX too.";
    CdeclLeavesHiddenPointer: CleanupHiddenPointer "cdecl-leaves-hidden-pointer"
        "A cdecl callee leaves the hidden pointer on the stack, as on Windows.";
    CdeclPopsHiddenPointer: CleanupHiddenPointer "cdecl-pops-hidden-pointer"
        "A cdecl callee pops the hidden pointer, as on 32-bit Linux, unless it is variadic and is declared with a \
         convention that has registers.";
    NamesUndecorated: NameDecoration "names-undecorated"
        "A function is exported under its plain name in every convention.";
    StdcallDropsUnderscore: NameStdcall "stdcall-drops-underscore"
        "A stdcall function is looked for as `f@N`, with no underscore.";
    StdcallKeepsUnderscore: NameStdcall "stdcall-keeps-underscore"
        "A stdcall function is looked for as `_f@N`.";
    WideMemberAlignedTo8: LayoutPadding "wide-member-aligned-to-8"
        "Each member lies at a multiple of its alignment, which is 8 for a double or a 64-bit integer.";
    WideMemberAlignedTo4: LayoutPadding "wide-member-aligned-to-4"
        "Each member lies at a multiple of its alignment, which is 4 for a double or a 64-bit integer.";
    LongDoubleExtended: LayoutLongDouble "long-double-extended"
        "A long double has 80 bits, and takes 12 bytes.";
    LongDoubleAsDouble: LayoutLongDouble "long-double-as-double"
        "A long double is a double.";
    PackingWins: LayoutPackedAlignment "packing-wins"
        "In a packed struct, a member loses the alignment that it asks for.";
    AlignmentWins: LayoutPackedAlignment "alignment-wins"
        "In a packed struct, a member keeps the alignment that it asks for.";
    BitfieldsTakeUnits: LayoutBitfields "bitfields-take-units"
        "A bitfield takes a whole unit of its type, which only bitfields of the same size share.";
    BitfieldsShareBytes: LayoutBitfields "bitfields-share-bytes"
        "A bitfield starts at the next free bit, unless no packing is in force and it would then reach beyond an \
         aligned unit of its type.";
    UnionBitfieldShortened: LayoutUnionBitfield "union-bitfield-shortened"
        "In a union, a bitfield has its type's alignment, but takes only the bytes that hold its bits.";
    UnionBitfieldUnaligned: LayoutUnionBitfield "union-bitfield-unaligned"
        "In a union, a bitfield takes its type's size, but has no alignment.";
    M64OnStack: ArgumentM64 "m64-on-stack"
        "An __m64 argument goes on the stack, though an MMX register is free.";
    EmptyClassTakesNothing: ArgumentEmptyClass "empty-class-takes-nothing"
        "A class with no members takes no stack slot and no register.";
    NonTrivialByPointer: ArgumentNonTrivial "non-trivial-by-pointer"
        "A class with a copy constructor or a destructor goes by a pointer to a copy.";
    NonTrivialInPlace: ArgumentNonTrivial "non-trivial-in-place"
        "A class with a copy constructor or a destructor lies on the stack, like any struct.";
    VariadicM128InXmm: VariadicM128 "variadic-m128-in-xmm"
        "A variadic function gets its first three __m128 arguments in XMM0 to XMM2.";
    BorlandRightToLeft: BorlandOrder "borland-right-to-left"
        "The arguments are pushed from right to left, as in stdcall.";
    LargeRecordByValue: BorlandLargeRecord "large-record-by-value"
        "A record of more than 4 bytes is copied onto the stack.";
    RegisterEcxBeforeEdx: RegisterRegisters "register-ecx-before-edx"
        "The second integer goes in ECX, and the third in EDX.";
    RegisterWideUsesUpRegisters: RegisterWide "register-wide-uses-up-registers"
        "A 64-bit integer or a floating-point value uses up the registers, so later integers go on the stack too.";
    SmallRecordTakesRegister: RegisterSmallRecord "small-record-takes-register"
        "A record of at most 4 bytes goes in a register, as an int would.";
    M64InIntegerRegisters: ResultM64 "m64-in-integer-registers"
        "An __m64 comes back in EDX:EAX.";
    ComplexThroughMemory: ResultComplex "complex-through-memory"
        "A float _Complex comes back through a hidden pointer.";
    FlexibleArrayIgnored: ResultFlexibleArray "flexible-array-ignored"
        "A struct that ends in a flexible array comes back like any struct of its size.";
    ClassLikeStruct: ResultClass "class-like-struct"
        "A class with a constructor or a base class comes back like any struct of its size.";
    ClassThroughMemory: ResultClass "class-through-memory"
        "A class with a constructor or a base class comes back through a hidden pointer.";
    NonTrivialLikeStruct: ResultNonTrivial "non-trivial-like-struct"
        "A class with a copy constructor or a destructor comes back like any struct of its size.";
    RecordResultLikeCdecl: BorlandRecordResult "record-result-like-cdecl"
        "A record of 1, 2, 4 or 8 bytes comes back in EAX or EDX:EAX, as it does in cdecl.";
    HiddenPointerFirst: BorlandHiddenPointer "hidden-pointer-first"
        "The hidden pointer is passed as a first argument.";
    SafecallLikeStdcall: SafecallResult "safecall-like-stdcall"
        "The result comes back as it does in stdcall, and there is no HRESULT.";
    BorlandPopsNothing: CleanupBorland "borland-pops-nothing"
        "A register, pascal or safecall callee pops nothing, as in cdecl.";
    PackedRecordStaysAligned: LayoutPacking "packed-record-stays-aligned"
        "No member of a packed record is aligned to more than the packing. As a member itself, the record is aligned \
         as far as that also aligns one of its own.";
    TailPaddingReused: LayoutBaseClass "tail-padding-reused"
        "A base class comes first, and takes no bytes if it is empty. Unless it is a plain struct, later members may \
         lie in its tail padding.";
    TailPaddingKept: LayoutBaseClass "tail-padding-kept"
        "A base class comes first, and takes no bytes if it is empty. Any other keeps its whole size.";
}
