//! `explain` against the compilers. Both are given the same random C++ text, and a small program then sees where each
//! compiled function takes its `int`s from, how it returns its result, and what it pops.

use callconv_abi::{Convention, Dialect, Location, Platform, Prototype, Return, Slot, parse_in};
use callconv_compile::{Compiler, PRELUDE};
use fastrand::Rng;
use rstest::rstest;

use crate::sandbox::{Runnable, Sandbox, sandbox, source};

const FUNCTIONS: usize = 600;

#[rustfmt::skip]
const SCALARS: [&str; 15] = [
    "char", "short int", "bool", "long", "float", "double", "long double", "unsigned long long", "const char *",
    "float _Complex", "_Complex double", "__m128", "__m128i", "__m128d", "__m64",
];

/// `#` stands for the type's name, and each `%` for one of the scalars.
const DEFINITIONS: [&str; 24] = [
    "struct # { % a; };",
    "struct # { % a; % b; };",
    "union # { % a; char b[3]; };",
    "struct # { % a; % none[0]; };",
    "struct # { % a; % rest[]; };",
    "struct # { % a; int :0; };",
    "struct # { char a; int :5; short b:4; };",
    "struct # { char a; union { short b; struct { char c, d; }; }; };",
    "struct # {};",
    "struct # { % a; #() {} };",
    "struct # { % a; ~#() {} };",
    "struct # { int a; #(const # &other) : a(other.a) {} };",
    "class # { % a; public: int get() { return 1; } };",
    "struct #B {}; struct # : public #B { % a; };",
    "struct #B { int a; char b; #B() {} }; struct # : #B { char c; };",
    "struct __attribute__((packed)) # { char a; % b; };",
    "typedef struct { % a; } __attribute__((aligned(8))) #;",
    "struct alignas(16) # { % a; };",
    "struct # { alignas(8) char a; % b; };",
    "#pragma pack(push, 2)\nstruct # { char a; % b; };\n#pragma pack(pop)\n",
    "enum class # : unsigned char { A };",
    "typedef short # __attribute__((vector_size(16)));",
    "#define JOIN_#(a, b) a##b\ntypedef JOIN_#(dou, ble) #;",
    "using # = % &;",
];

/// Those that only say who pops the hidden pointer go with no convention.
const ATTRIBUTES: [&str; 7] = [
    "noinline",
    "__nothrow__, cold",
    "force_align_arg_pointer",
    "sysv_abi",
    "ms_abi",
    "callee_pop_aggregate_return(0)",
    "callee_pop_aggregate_return(1)",
];

/// A function, as `explain` and as a compiler are given it.
struct Sample {
    declaration: String,
    definition: String,
}

fn draw_type(rng: &mut Rng, name: &str, definitions: &mut String) -> String {
    if rng.u8(..3) == 0 {
        return rng.choice(SCALARS).unwrap().into();
    }
    let mut text =
        rng.choice(DEFINITIONS).unwrap().replace("##", "@").replace("#pragma", "$pragma").replace("#define", "$define");
    while text.contains('%') {
        text = text.replacen('%', rng.choice(SCALARS).unwrap(), 1);
    }
    *definitions += &format!("{}\n", text.replace('#', name).replace('@', "##").replace('$', "#"));
    name.into()
}

fn draw(rng: &mut Rng, number: usize, dialect: Dialect) -> Sample {
    let (mut definitions, mut parameters, mut body) = (String::new(), Vec::new(), String::new());
    for index in 0..rng.usize(1..4) {
        parameters.push(format!(
            "{} p{index}, int n{index}",
            draw_type(rng, &format!("T{number}_{index}"), &mut definitions)
        ));
        body += &format!("seen[{index}] = n{index}; ");
    }
    let result = draw_type(rng, &format!("R{number}"), &mut definitions);
    body += &format!("return *(Unreferenced<{result}>::Type *)ones;");
    let conventions: Vec<Convention> = Convention::all_in(dialect).collect();
    let (convention, attribute) = match rng.u8(..3) {
        0 => (String::new(), rng.choice(ATTRIBUTES).unwrap()),
        _ => (rng.choice(conventions).unwrap().keyword(), rng.choice(&ATTRIBUTES[..3]).copied().unwrap()),
    };
    let dots = if convention.is_empty() && rng.u8(..3) == 0 { ", ..." } else { "" };
    let head = format!("__attribute__(({attribute})) {result} {convention} f{number}({}{dots})", parameters.join(", "));
    let method = head.replace(&format!(" f{number}("), &format!(" K{number}::f{number}("));
    match rng.u8(..4) {
        0 => Sample {
            declaration: format!("{definitions}struct K{number} {{ {head}; }};"),
            definition: format!(
                "{definitions}struct K{number} {{ {head}; }};\n{method} {{ {body} }}\nADD(&K{number}::f{number})\n"
            ),
        },
        _ => Sample {
            declaration: format!("{definitions}{head};"),
            definition: format!("{definitions}{head} {{ {body} }}\nADD(&f{number})\n"),
        },
    }
}

/// A place as `observer.c` numbers it.
fn number_of(slot: Slot) -> u32 {
    match slot {
        Slot::Stack(offset) => 3 + offset / 4,
        register => Slot::REGISTERS.iter().position(|it| *it == register).unwrap() as u32,
    }
}

/// The line that `observer.c` must print.
fn prediction(prototype: &Prototype, dialect: Dialect) -> String {
    let placement = prototype.place(dialect);
    let result = match placement.result {
        Return::St0(_) => "st0".into(),
        Return::Memory(slot) if !prototype.signature.result.as_ref().unwrap().is_empty_class() => {
            number_of(slot).to_string()
        }
        _ => "other".into(),
    };
    let is_int = |index: &usize| prototype.parameters[*index].name.as_ref().is_some_and(|name| name.starts_with('n'));
    let ints = (0..placement.arguments.len()).filter(is_int).map(|index| match placement.arguments[index] {
        Location::Value(slot) => format!(" {}", number_of(slot)),
        other => panic!("an int goes {other}"),
    });
    format!("popped {} result {result} ints{}", placement.popped, ints.collect::<String>())
}

#[rstest]
fn explain_places_random_declarations_as_the_compiler_does(
    sandbox: Sandbox,
    #[values(Dialect::Gnu, Dialect::Msvc, Dialect::Sysv)] dialect: Dialect,
) {
    let (mut rng, mut samples, mut text) =
        (Rng::with_seed(1), Vec::new(), format!("{PRELUDE}#include \"observer.h\"\n"));
    for number in 0..FUNCTIONS {
        let Sample { declaration, definition } = draw(&mut rng, number, dialect);
        let prototype = parse_in(dialect, &declaration).unwrap_or_else(|error| panic!("{declaration}\n{error}"));
        if prototype.signature.unpromised(dialect).is_none() {
            text += &definition.replace("ADD(", &format!("ADD({}, ", samples.len()));
            samples.push((declaration, prediction(&prototype, dialect)));
        }
    }
    assert!(samples.len() > FUNCTIONS / 2, "only {} placements are more than a guess", samples.len());
    let list: String = (0..samples.len()).map(|index| format!("address{index}, ")).collect();
    sandbox.write("samples.cpp", format!("{text}Getter getters[] = {{ {list}0 }};\n"));

    let (compiler, platform) = (Compiler::reference(dialect).unwrap(), dialect.platform());
    let (include, program) = (source("tests/command/observer"), platform.program_file("observer"));
    let mut compile = sandbox.program(&compiler.program);
    compile.args(compiler.code_flags(1)).args(compiler.standalone_flags()).arg("-I").arg(&include);
    compile.args(["-w", "-c", "samples.cpp", "-o", "samples.o"]).ran().exits(0);
    let mut link = sandbox.program(Compiler::from_spec("gcc", platform).unwrap().program);
    link.arg(include.join("observer.c")).args(["samples.o", "-o", &program]).ran().exits(0);
    let mut run =
        sandbox.program(if platform == Platform::Windows { source("ci/wine") } else { sandbox.path(&program) });
    let output = run.arg(&program).ran().exits(0).stdout;

    assert_eq!(output.lines().count(), samples.len());
    let wrong = samples.iter().zip(output.lines()).filter(|((_, predicted), observed)| predicted != observed);
    let wrong: Vec<String> =
        wrong.map(|((text, said), seen)| format!("{text}\nexplain:  {said}\ncompiler: {seen}\n")).collect();
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong[..wrong.len().min(8)].join("\n"));
}

#[rstest]
#[case::windows_1252(b"/* caf\xe9 */ int __stdcall f(int);".to_vec())]
#[case::utf_16("\u{feff}int __stdcall f(int);\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect())]
fn a_header_is_read_however_it_is_saved(sandbox: Sandbox, #[case] bytes: Vec<u8>) {
    sandbox.write("header.h", bytes);
    let header = std::fs::File::open(sandbox.path("header.h")).unwrap();
    assert_eq!(sandbox.command("explain - --format json").stdin(header).ran().exits(0).document()["popped"], 4);
}

#[rstest]
fn the_whole_of_a_preprocessed_windows_h_is_read(sandbox: Sandbox) {
    sandbox.write("all.c", "#include <windows.h>\nBOOL WINAPI f(RECT a, POINT b);\n");
    sandbox.program("i686-w64-mingw32-gcc").args(["-E", "all.c", "-o", "all.i"]).ran().exits(0);
    let header = std::fs::File::open(sandbox.path("all.i")).unwrap();
    assert!(header.metadata().unwrap().len() > 1 << 20);
    assert_eq!(sandbox.command("explain - --format json").stdin(header).ran().exits(0).document()["popped"], 24);
}
