//! The rules. Within a topic, a rule comes after those that it refines.
//!
//! Users' scripts and scoreboards refer to rules by name, so a name never changes.

use enumset::EnumSetType;

use super::Answer::{self, *};
use super::{Evidence, Row, Ruling, Topic};

const ALIGN: &str = "Microsoft's page on align";
const ARGUMENT_PASSING: &str = "Microsoft's page on argument passing";
const CLANG_ALONE: &str = "it is known from clang alone";
const FASTCALL: &str = "Microsoft's page on __fastcall";
const FLOATING_POINT: &str = "Microsoft's page on the floating-point coprocessor and calling conventions";
const PACK: &str = "Microsoft's page on #pragma pack";
const STDCALL: &str = "Microsoft's page on __stdcall";
const THISCALL: &str = "Microsoft's page on __thiscall";
const TYPE_SIZES: &str = "Microsoft's page on data type ranges";
const VECTORCALL: &str = "Microsoft's page on __vectorcall";

const fn gcc() -> Option<Ruling> {
    Some(Ruling { answer: None, evidence: Evidence::Measured, source: "gcc" })
}

const fn gcc_says(answer: Answer) -> Option<Ruling> {
    Some(Ruling { answer: Some(answer), evidence: Evidence::Measured, source: "gcc" })
}

const fn fpc() -> Option<Ruling> {
    Some(Ruling { answer: None, evidence: Evidence::Measured, source: "Free Pascal" })
}

const fn fpc_says(answer: Answer) -> Option<Ruling> {
    Some(Ruling { answer: Some(answer), evidence: Evidence::Measured, source: "Free Pascal" })
}

const fn documented(source: &'static str) -> Option<Ruling> {
    Some(Ruling { answer: None, evidence: Evidence::Documented, source })
}

const fn documented_as(answer: Answer, source: &'static str) -> Option<Ruling> {
    Some(Ruling { answer: Some(answer), evidence: Evidence::Documented, source })
}

const fn inferred(source: &'static str) -> Option<Ruling> {
    Some(Ruling { answer: None, evidence: Evidence::Inferred, source })
}

const fn inferred_as(answer: Answer, source: &'static str) -> Option<Ruling> {
    Some(Ruling { answer: Some(answer), evidence: Evidence::Inferred, source })
}

const fn disputed(source: &'static str) -> Option<Ruling> {
    Some(Ruling { answer: None, evidence: Evidence::Disputed, source })
}

const fn disputed_as(answer: Answer, source: &'static str) -> Option<Ruling> {
    Some(Ruling { answer: Some(answer), evidence: Evidence::Disputed, source })
}

macro_rules! rules {
    ($($variant:ident: $topic:ident $name:literal $statement:literal $example:literal $rulings:expr;)*) => {
        /// One decision of layout, placement, cleanup, preserved state or decoration.
        #[derive(EnumSetType, Debug, Hash, PartialOrd, Ord)]
        pub enum Rule {
            $(#[doc = $statement] $variant,)*
        }

        impl Rule {
            pub(super) fn row(self) -> &'static Row {
                static ROWS: &[Row] = &[$(Row {
                    name: $name,
                    topic: Topic::$topic,
                    statement: $statement,
                    example: $example,
                    rulings: $rulings,
                },)*];
                &ROWS[self as usize]
            }
        }
    };
}

// A row is its topic and name, its statement, its example, and the rulings of gnu, msvc, sysv and fpc. A dialect
// that lacks what the rule is about has `None`.
rules! {
    StackOrder: Argument "stack.order"
        "Stack arguments lie in the order of the declaration, with the first just above the return address."
        "void f(int a, int b)"
        [gcc(), documented(ARGUMENT_PASSING), gcc(), fpc()];

    StackNarrow: Argument "stack.narrow-value"
        "A value of under 4 bytes takes a whole 4-byte stack slot."
        "void __stdcall f(char a, short b, int c)"
        [gcc(), documented(ARGUMENT_PASSING), gcc(), fpc()];

    StackWide: Argument "stack.wide-value"
        "An 8-byte value takes two stack slots, with its low half first, and is aligned only to 4 bytes."
        "void __stdcall f(int a, long long b, double c, int d)"
        [gcc(), inferred("the example on Microsoft's page on __stdcall"), gcc(), fpc()];

    StackAlignment: State "stack.alignment"
        "The stack arguments start at a multiple of 4, and a callee may assume no more unless its dialect says so."
        "void f(int a)"
        [gcc(), documented("DynamoRIO issue 4267"), gcc_says(StackAlignedTo16), fpc()];

    ArgumentNarrow: Argument "argument.upper-bits"
        "The bits above a narrow argument, in its register or stack slot, may hold anything."
        "void f(bool a, char b, short c)"
        [gcc(), inferred("Microsoft's page says widened, and not with which bits"), gcc(), fpc()];

    ArgumentStruct: Argument "argument.struct"
        "A struct or union argument is copied whole onto the stack."
        "struct S { int a, b, c; }; void f(struct S a)"
        [gcc(), documented(FASTCALL), gcc(), fpc()];

    ArgumentOverAligned: Argument "argument.over-aligned"
        "A struct that asks for more than 4-byte alignment goes by value, or by a pointer to an aligned copy."
        "struct __declspec(align(8)) S { int a; }; void f(struct S a)"
        [
            gcc_says(OverAlignedByValue),
            documented_as(OverAlignedByPointer, "LLVM issue 63257"),
            gcc_says(OverAlignedByValue),
            None,
        ];

    ArgumentM128: Argument "argument.m128"
        "The first three __m128 arguments go in XMM0 to XMM2."
        "void f(__m128 a)"
        [gcc(), inferred("Microsoft's page on DirectXMath says so of fastcall"), gcc(), None];

    ArgumentVectorInMemory: Argument "argument.m128-in-memory"
        "An __m128 that gets no register, or a struct that holds one, keeps its 16-byte alignment."
        "void f(__m128 a, __m128 b, __m128 c, int d, __m128 e)"
        [
            gcc_says(VectorAlignedOnStack),
            inferred_as(VectorByPointer, "LLVM issues 59561 and 63874"),
            gcc_says(VectorAlignedOnStack),
            None,
        ];

    ArgumentM64: Argument "argument.m64"
        "The first three __m64 arguments go in MM0 to MM2."
        "void f(__m64 a, int b)"
        [gcc(), None, gcc(), None];

    ArgumentEmptyClass: Argument "argument.empty-class"
        "A C++ class with no members takes a stack slot, as any struct of 1 byte does."
        "struct S {}; void f(struct S a, int b)"
        [gcc(), inferred("C++ gives it a size of 1"), gcc(), None];

    ArgumentNonTrivial: Argument "argument.non-trivial-class"
        "A C++ class with a copy constructor or a destructor goes by pointer, or is built in place on the stack."
        "struct S { int a; ~S(); }; void f(struct S a)"
        [
            gcc_says(NonTrivialByPointer),
            documented_as(NonTrivialInPlace, "LLVM's page on the inalloca attribute"),
            gcc_says(NonTrivialByPointer),
            None,
        ];

    VariadicPromotion: Argument "variadic.promotion"
        "A variadic function is cdecl however it is declared, and through its `...` a float becomes a double and a \
         narrow integer an int."
        "void f(int a, ... /* passing: float b, short c */)"
        [gcc(), documented("the C standard, and Microsoft's page on x86 architecture"), gcc(), None];

    VariadicOverAligned: Argument "variadic.over-aligned"
        "An over-aligned struct goes through `...` by value."
        "struct __declspec(align(8)) S { int a; }; void f(int a, ... /* passing: struct S b */)"
        [gcc(), documented("LLVM pull request 65692"), gcc(), None];

    VariadicM128: Argument "variadic.m128"
        "A variadic function gets no __m128 in a register, not even one that comes before its `...`."
        "void f(int a, ... /* passing: __m128 b */)"
        [gcc(), disputed(CLANG_ALONE), gcc(), None];

    FastcallRegisters: Argument "fastcall.registers"
        "In fastcall and vectorcall, the first two integers or pointers of at most 4 bytes go in ECX and EDX."
        "void __fastcall f(int a, int b, int c)"
        [gcc(), documented(FASTCALL), gcc(), None];

    ThiscallThis: Argument "thiscall.this"
        "In thiscall, `this` goes in ECX and every other argument on the stack."
        "void __thiscall f(void *a, int b)"
        [gcc(), documented(THISCALL), gcc(), None];

    FastcallFloat: Argument "fastcall.float"
        "A floating-point argument goes on the stack, and leaves ECX and EDX to later integers."
        "void __fastcall f(float a, int b)"
        [gcc(), inferred("Microsoft's pages on __fastcall and __vectorcall"), gcc(), None];

    FastcallInt64: Argument "fastcall.int64-uses-up-registers"
        "A 64-bit integer goes on the stack, and may use up ECX and EDX all the same."
        "void __fastcall f(long long a, int b)"
        [
            gcc_says(Int64UsesUpRegisters),
            documented_as(Int64LeavesRegisters, "LLVM issue 57737"),
            gcc_says(Int64UsesUpRegisters),
            None,
        ];

    FastcallStruct: Argument "fastcall.struct-uses-up-registers"
        "A struct goes on the stack, and may use up ECX and EDX all the same."
        "struct S { int a; }; void __fastcall f(struct S a, int b)"
        [
            gcc_says(StructUsesUpItsSize),
            documented_as(StructLeavesRegisters, FASTCALL),
            gcc_says(StructUsesUpItsSize),
            None,
        ];

    FastcallFloatStruct: Argument "fastcall.one-float-struct"
        "A struct that only wraps one floating-point value uses up no register."
        "struct S { float a; }; void __fastcall f(struct S a, int b)"
        [gcc(), documented(FASTCALL), gcc(), None];

    FastcallOverAlignedPointer: Argument "fastcall.over-aligned-pointer"
        "The pointer to the copy of an over-aligned struct takes ECX or EDX, if one is free."
        "struct __declspec(align(8)) S { int a; }; void __fastcall f(struct S a)"
        [None, disputed(CLANG_ALONE), None, None];

    RegparmRegisters: Argument "regparm.registers"
        "In regparm(N), the first N integers or pointers of at most 4 bytes go in EAX, EDX and ECX."
        "void __attribute__((regparm(3))) f(int a, int b, int c, int d)"
        [None, None, gcc(), None];

    RegparmWide: Argument "regparm.wide-value"
        "In regparm, a 64-bit integer or a struct takes one register for each 4 bytes, if so many are free."
        "void __attribute__((regparm(3))) f(long long a, int b)"
        [None, None, gcc(), None];

    RegparmOverflow: Argument "regparm.overflow"
        "In regparm, a value that does not fit the free registers goes on the stack, and uses them all up."
        "void __attribute__((regparm(3))) f(int a, int b, long long c, int d)"
        [None, None, gcc(), None];

    RegparmFloat: Argument "regparm.float"
        "In regparm, a floating-point value, or a struct that only wraps one, goes on the stack and uses up no \
         register."
        "void __attribute__((regparm(3))) f(float a, int b)"
        [None, None, gcc(), None];

    VectorcallFloating: Argument "vectorcall.floating"
        "In vectorcall, the first six float, double or __m128 arguments go in XMM0 to XMM5."
        "void __vectorcall f(float a, double b)"
        [None, documented(VECTORCALL), None, None];

    VectorcallSeventh: Argument "vectorcall.seventh-float"
        "In vectorcall, a seventh float or double goes on the stack by value."
        "void __vectorcall f(float a, float b, float c, float d, float e, float g, float h)"
        [None, documented("LLVM pull request 91846"), None, None];

    VectorcallAggregate: Argument "vectorcall.aggregate"
        "In vectorcall, a struct of one to four like floating-point values goes in the XMM registers that the plain \
         ones leave."
        "struct S { float a, b; }; void __vectorcall f(struct S a, float b)"
        [None, documented(VECTORCALL), None, None];

    VectorcallOverflow: Argument "vectorcall.aggregate-without-registers"
        "In vectorcall, such a struct goes by pointer if too few XMM registers are left for it."
        "struct S { float a, b, c, d; }; void __vectorcall f(struct S a, struct S b)"
        [None, documented(VECTORCALL), None, None];

    VectorcallSmallStruct: Argument "vectorcall.small-struct"
        "In vectorcall, a struct of at most 4 bytes goes on the stack."
        "struct S { int a; }; void __vectorcall f(struct S a)"
        [None, disputed("Microsoft's page on __vectorcall says ECX"), None, None];

    VectorcallUnion: Argument "vectorcall.union"
        "In vectorcall, a union of like floating-point values counts as a struct of them."
        "union S { float a, b; }; void __vectorcall f(union S a)"
        [None, disputed(CLANG_ALONE), None, None];

    BorlandOrder: Argument "borland.order"
        "In register and pascal, stack arguments are pushed from left to right, so the last is just above the return \
         address."
        "void __pascal f(int a, int b)"
        [None, None, None, fpc()];

    BorlandLargeRecord: Argument "borland.large-record"
        "In register, pascal and safecall, a record of more than 4 bytes goes by pointer, and the callee leaves that \
         memory as it is."
        "struct S { int a, b; }; void __pascal f(struct S a)"
        [None, None, None, fpc()];

    RegisterRegisters: Argument "register.registers"
        "In register, the first three integers or pointers of at most 4 bytes go in EAX, EDX and ECX."
        "void __register f(int a, int b, int c, int d)"
        [None, None, None, fpc()];

    RegisterWide: Argument "register.wide-value"
        "In register, a 64-bit integer or a floating-point value goes on the stack, and leaves the registers to later \
         integers."
        "void __register f(long long a, int b)"
        [None, None, None, fpc()];

    RegisterSmallRecord: Argument "register.small-record"
        "In register, a record of at most 4 bytes goes on the stack, and leaves the registers to later integers."
        "struct S { int a; }; void __register f(struct S a, int b)"
        [None, None, None, fpc()];

    ResultInteger: Result "result.integer"
        "An integer or pointer of at most 4 bytes comes back in EAX."
        "int f(void)"
        [gcc(), documented(ARGUMENT_PASSING), gcc(), fpc()];

    ResultNarrow: Result "result.upper-bits"
        "The bits of EAX above a narrow result may hold anything."
        "bool f(void)"
        [gcc(), documented("CoreRT issue 3753, with cl's output"), gcc(), fpc()];

    ResultInt64: Result "result.int64"
        "A 64-bit integer comes back in EDX:EAX."
        "long long f(void)"
        [gcc(), documented("Microsoft's page on x86 architecture"), gcc(), fpc()];

    ResultFloating: Result "result.floating"
        "A floating-point value comes back in ST0."
        "float f(void)"
        [gcc(), documented(FLOATING_POINT), gcc(), fpc()];

    ResultM128: Result "result.m128"
        "An __m128 comes back in XMM0."
        "__m128 f(void)"
        [gcc(), documented("LLVM pull request 157365"), gcc(), None];

    ResultM64: Result "result.m64"
        "An __m64 comes back in MM0."
        "__m64 f(void)"
        [gcc(), None, gcc(), None];

    ResultComplex: Result "result.complex"
        "A float _Complex comes back in EDX:EAX, with its real part in EAX, and a larger one through a hidden pointer."
        "float _Complex f(int a)"
        [gcc(), disputed("cl has no _Complex"), gcc(), None];

    ResultSmallStruct: Result "result.small-struct"
        "A struct of 1, 2, 4 or 8 bytes comes back in registers, or through a hidden pointer."
        "struct S { int a, b; }; struct S f(int a)"
        [
            gcc_says(SmallStructInRegisters),
            documented_as(SmallStructInRegisters, ARGUMENT_PASSING),
            gcc_says(SmallStructThroughMemory),
            fpc_says(SmallStructInRegisters),
        ];

    ResultLargeStruct: Result "result.large-struct"
        "A struct of more than 8 bytes comes back through a hidden pointer, which the caller passes ahead of the \
         arguments."
        "struct S { int a, b, c; }; struct S f(int a)"
        [gcc(), inferred("Microsoft's page on argument passing has the pointer, and not its place"), gcc(), fpc()];

    ResultOddSize: Result "result.odd-size-struct"
        "A struct of 3, 5, 6 or 7 bytes comes back through a hidden pointer."
        "struct S { char a, b, c; }; struct S f(int a)"
        [gcc(), inferred("CPython pull request 9258"), gcc(), None];

    ResultOddMember: Result "result.odd-member-struct"
        "A struct of 4 or 8 bytes comes back through a hidden pointer if one of its members has 3, 5, 6 or 7."
        "struct S { char a[3]; char b; }; struct S f(int a)"
        [gcc(), disputed("Microsoft's page on argument passing says EAX"), gcc(), fpc_says(OddMemberInRegisters)];

    ResultFloatStruct: Result "result.one-float-struct"
        "A struct that only wraps one floating-point value comes back like that value, or like any struct of its \
         size."
        "struct S { float a; }; struct S f(void)"
        [
            gcc_says(FloatStructLikeItsValue),
            documented_as(FloatStructLikeOthers, "madewokherd/mono pull request 51"),
            gcc_says(FloatStructLikeOthers),
            fpc_says(FloatStructLikeOthers),
        ];

    ResultFlexibleArray: Result "result.flexible-array"
        "A struct that ends in a flexible array comes back through a hidden pointer, however small it is."
        "struct S { int a; char b[]; }; struct S f(int a)"
        [gcc(), disputed(CLANG_ALONE), None, None];

    ResultClass: Result "result.class"
        "A C++ class with a constructor or a base class comes back like a struct, or always through a hidden pointer."
        "struct S { int a; S(); }; struct S f(int a)"
        [
            gcc_says(ClassLikeStruct),
            documented_as(ClassThroughMemory, ARGUMENT_PASSING),
            None,
            None,
        ];

    ResultNonTrivial: Result "result.non-trivial-class"
        "A C++ class with a copy constructor or a destructor comes back through a hidden pointer."
        "struct S { int a; ~S(); }; struct S f(int a)"
        [gcc(), documented(ARGUMENT_PASSING), None, None];

    ResultPointerInEax: Result "result.hidden-pointer-in-eax"
        "The callee hands the hidden pointer back in EAX."
        "struct S { int a, b, c; }; struct S f(void)"
        [gcc(), documented(ARGUMENT_PASSING), gcc(), None];

    ResultAlignedRoom: Result "result.aligned-room"
        "A hidden pointer leads to memory with the alignment that the result's type asks for."
        "struct __declspec(align(32)) S { int a; }; struct S f(void)"
        [gcc(), inferred("C requires every object to be aligned"), gcc(), None];

    FastcallHiddenPointer: Result "fastcall.hidden-pointer"
        "In a free fastcall or vectorcall function, the hidden pointer takes ECX or goes on the stack."
        "struct S { int a, b, c; }; struct S __fastcall f(int a)"
        [
            gcc_says(FastcallPointerInEcx),
            documented_as(FastcallPointerOnStack, "LLVM pull request 97939"),
            gcc_says(FastcallPointerInEcx),
            None,
        ];

    RegparmHiddenPointer: Result "regparm.hidden-pointer"
        "In regparm, the hidden pointer takes EAX."
        "struct S { int a, b, c; }; struct S __attribute__((regparm(3))) f(int a)"
        [None, None, gcc(), None];

    ThiscallFreeResult: Result "thiscall.free-function"
        "A thiscall function that is no method returns a struct as other free functions do, with any hidden pointer \
         in ECX or on the stack."
        "struct S { int a, b, c; }; struct S __thiscall f(void *a)"
        [
            gcc_says(ThiscallPointerInEcx),
            disputed_as(ThiscallPointerOnStack, "cl has no such functions"),
            gcc_says(ThiscallPointerInEcx),
            None,
        ];

    MethodStructResult: Result "method.struct-result"
        "A C++ or COM method returns a struct as a free function does, or always through a hidden pointer."
        "struct S { int a; }; struct K { struct S __stdcall f(int a); };"
        [
            gcc_says(MethodLikeFunction),
            documented_as(MethodPointerAfterThis, "coreclr pull request 23145"),
            gcc_says(MethodLikeFunction),
            None,
        ];

    MethodM128Result: Result "method.m128-result"
        "A method returns an __m128 in XMM0, as a free function does."
        "struct K { __m128 f(int a); };"
        [gcc(), disputed("LLVM issue 104 says that cl uses a hidden pointer"), gcc(), None];

    VectorcallResult: Result "vectorcall.result"
        "In vectorcall, a floating-point value, or a struct of one to four like ones, comes back in XMM0 to XMM3."
        "double __vectorcall f(void)"
        [None, documented(VECTORCALL), None, None];

    VectorcallMethodResult: Result "vectorcall.method-result"
        "A vectorcall method returns even a struct of floating-point values through a hidden pointer."
        "struct S { float a, b; }; struct K { struct S __vectorcall f(int a); };"
        [None, disputed(CLANG_ALONE), None, None];

    BorlandRecordResult: Result "borland.record-result"
        "In stdcall and register, only a record of 1, 2 or 4 bytes comes back in EAX, and in pascal none does."
        "struct S { int a, b; }; struct S __stdcall f(int a)"
        [None, None, None, fpc()];

    BorlandHiddenPointer: Result "borland.hidden-pointer"
        "In register, pascal and safecall, the hidden pointer is passed as a last argument."
        "struct S { int a, b, c; }; struct S __register f(int a)"
        [None, None, None, fpc()];

    SafecallResult: Result "safecall.result"
        "In safecall, any result goes through a hidden pointer, and EAX holds an HRESULT that is negative only for a \
         failure."
        "int __safecall f(int a)"
        [None, None, None, fpc()];

    CleanupCdecl: Cleanup "cleanup.cdecl"
        "A cdecl or regparm callee pops no argument; the caller removes them."
        "void f(int a)"
        [gcc(), documented(ARGUMENT_PASSING), gcc(), fpc()];

    CleanupStdcall: Cleanup "cleanup.stdcall"
        "A stdcall callee pops exactly the bytes that its arguments take on the stack."
        "void __stdcall f(int a)"
        [gcc(), documented(STDCALL), gcc(), fpc()];

    CleanupRegisterConventions: Cleanup "cleanup.register-conventions"
        "A fastcall, thiscall or vectorcall callee pops exactly the bytes that its arguments take on the stack, and \
         none for those in registers."
        "void __fastcall f(int a, int b, int c)"
        [gcc(), documented(ARGUMENT_PASSING), gcc(), None];

    CleanupBorland: Cleanup "cleanup.borland"
        "A register, pascal or safecall callee pops exactly the bytes that its arguments take on the stack."
        "void __pascal f(int a)"
        [None, None, None, fpc()];

    CleanupHiddenPointer: Cleanup "cleanup.hidden-pointer"
        "A callee that pops its arguments pops a hidden pointer with them. In cdecl, either side may remove it."
        "struct S { int a, b, c; }; struct S f(void)"
        [
            gcc_says(CdeclLeavesHiddenPointer),
            inferred_as(CdeclLeavesHiddenPointer, "LLVM's x86 call lowering says so of cdecl"),
            gcc_says(CdeclPopsHiddenPointer),
            fpc_says(CdeclLeavesHiddenPointer),
        ];

    SavedRegisters: State "state.saved-registers"
        "A call leaves EBX, ESI, EDI and EBP as they were."
        "void f(void)"
        [gcc(), documented(ARGUMENT_PASSING), gcc(), fpc()];

    X87Stack: State "state.x87-stack"
        "The x87 stack is empty at a call, and holds nothing but a floating-point result after it."
        "double f(void)"
        [gcc(), documented(FLOATING_POINT), gcc(), fpc()];

    ControlState: State "state.control"
        "A call leaves the direction flag, the x87 and SSE control words and any chain of exception handlers as they \
         were."
        "void f(void)"
        [gcc(), inferred("Microsoft's pages cover the direction flag and the x87 control word"), gcc(), fpc()];

    NameDecoration: Name "name.decoration"
        "On Windows, a C function is exported as `f` in cdecl and thiscall, `@f@N` in fastcall, `f@@N` in vectorcall, \
         and with `@N` after it in stdcall."
        "void __fastcall f(void)"
        [
            gcc(),
            documented("Microsoft's pages on decorated names and __cdecl"),
            gcc_says(NamesUndecorated),
            fpc_says(NamesUndecorated),
        ];

    NameStdcall: Name "name.stdcall-underscore"
        "The export of a stdcall function keeps or drops the underscore of its symbol."
        "void __stdcall f(void)"
        [
            gcc_says(StdcallDropsUnderscore),
            documented_as(StdcallKeepsUnderscore, "Microsoft's page on dllexport"),
            None,
            None,
        ];

    NameByteCount: Name "name.byte-count"
        "The N in a decorated name is the sum of the arguments' sizes, each rounded up to 4, whether or not they go \
         in registers."
        "void __fastcall f(char a, char b)"
        [gcc(), documented("Microsoft's calling example"), None, None];

    NameHiddenPointer: Name "name.hidden-pointer"
        "A hidden pointer does not count in the N of a decorated name."
        "struct S { int a, b, c; }; struct S __fastcall f(void)"
        [gcc(), documented("Rust issue 89307"), None, None];

    LayoutPadding: Layout "layout.padding"
        "Each member lies at a multiple of its alignment, which is 8 or 4 for a double or a 64-bit integer."
        "struct S { char a; double b; }; void f(struct S a)"
        [
            gcc_says(WideMemberAlignedTo8),
            documented_as(WideMemberAlignedTo8, PACK),
            gcc_says(WideMemberAlignedTo4),
            fpc_says(WideMemberAlignedTo8),
        ];

    LayoutUnion: Layout "layout.union"
        "The members of a union all start at its first byte."
        "union S { int a; double b; }; void __stdcall f(union S a, int b)"
        [gcc(), documented("the C standard"), gcc(), fpc()];

    LayoutEnum: Layout "layout.enum"
        "An enumeration is an int."
        "enum E { A }; void f(enum E a)"
        [gcc(), documented("Microsoft's page on C enumerations"), gcc(), fpc()];

    LayoutLongDouble: Layout "layout.long-double"
        "A long double is the x87's 80 bits, or only a double."
        "void f(long double a, int b)"
        [
            gcc_says(LongDoubleExtended),
            documented_as(LongDoubleAsDouble, TYPE_SIZES),
            gcc_says(LongDoubleExtended),
            fpc_says(LongDoubleExtended),
        ];

    LayoutAlignment: Layout "layout.declared-alignment"
        "A struct that asks for an alignment gets it as a member too, and its size is rounded up to it."
        "struct __declspec(align(4)) I { char a; }; struct S { char a; struct I b; }; void f(struct S a)"
        [gcc(), documented(ALIGN), gcc(), None];

    LayoutPacking: Layout "layout.packing"
        "Under `#pragma pack(N)`, no member is aligned to more than N bytes."
        "#pragma pack(push, 1)\nstruct S { char a; int b; };\n#pragma pack(pop)\nvoid f(struct S a)"
        [gcc(), documented(PACK), gcc(), fpc_says(PackedRecordStaysAligned)];

    LayoutPackedAlignment: Layout "layout.packing-against-alignment"
        "Where a packed struct has a member that asks for an alignment, one of the two gives way."
        "struct __declspec(align(4)) I { int a; };\n#pragma pack(push, 1)\nstruct S { char a; struct I b; \
         };\n#pragma pack(pop)\nvoid f(struct S a)"
        [gcc_says(PackingWins), documented_as(AlignmentWins, ALIGN), gcc_says(PackingWins), None];

    LayoutBitfields: Layout "layout.bitfields"
        "A bitfield takes a whole unit of its type, or only its own bits."
        "struct S { int a:3; int b:5; short c; }; void f(struct S a)"
        [
            gcc_says(BitfieldsTakeUnits),
            documented_as(BitfieldsTakeUnits, "Microsoft's page on the padding of structure members"),
            gcc_says(BitfieldsShareBytes),
            None,
        ];

    LayoutUnionBitfield: Layout "layout.bitfield-in-union"
        "In a union, a bitfield lacks either the alignment or the size of its type."
        "union I { int a:3; char b; }; struct S { char a; union I b; }; void f(struct S a)"
        [
            gcc_says(UnionBitfieldShortened),
            documented_as(UnionBitfieldUnaligned, "clang's notes on cl's record layout"),
            gcc_says(UnionBitfieldShortened),
            None,
        ];

    LayoutUnnamedBitfield: Layout "layout.unnamed-bitfield"
        "A bitfield with no name takes its bits like any other, and one of width 0 closes the unit that is open."
        "struct S { int a:3; int :0; int c:5; }; void f(struct S a, int b)"
        [gcc(), documented("Microsoft's page on C bit fields"), gcc(), None];

    LayoutEmptyArray: Layout "layout.empty-array"
        "A flexible or zero-length array takes no bytes, but is aligned like its elements."
        "struct S { char a; int b[0]; }; void f(struct S a, int b)"
        [gcc(), inferred("the C standard says so of flexible arrays"), gcc(), None];

    LayoutBaseClass: Layout "layout.base-class"
        "A base class comes first, and takes no bytes if it is empty. Later members may lie in its tail padding."
        "struct B {}; struct S : B { int a; }; void f(struct S a, int b)"
        [
            gcc_says(TailPaddingReused),
            inferred_as(TailPaddingKept, "clang's notes on cl's record layout"),
            gcc_says(TailPaddingReused),
            None,
        ];
}
