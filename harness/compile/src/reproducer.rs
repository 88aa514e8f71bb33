//! A case as a small program for a bug tracker.

use callconv_abi::{Leaf, Scalar};
use callconv_cases::{Case, Direction, value};

use crate::languages::c::{self, CFunctions};
use crate::languages::fields::{Field, Style, function};
use crate::languages::rust::{self, RustFunctions};
use crate::languages::{Language, Outline};
use crate::toolchain::Family;
use crate::{Compiler, Error, Halves, Sources, Toolchain};

/// A case and the compilers that show it.
#[derive(Debug)]
pub struct Reproducer<'a> {
    /// The files' name, without an extension.
    pub name: &'a str,
    /// What goes wrong, for the opening comment.
    pub story: &'a str,
    /// The case.
    pub case: &'a Case,
    /// The compiler of the caller, and the one of the callee. For a fault in an FFI both are the dialect's own.
    pub compilers: [&'a Compiler; 2],
    /// Whether an FFI is to play one end, in place of a compiler.
    pub for_ffi: bool,
    /// The optimisation level.
    pub level: u32,
}

const HARNESS: &str = r#"
#ifdef __cplusplus
extern "C" {
#endif
int printf(const char *, ...);
int fflush(void *);
void wrong(const char *what);
int call_once(void *target);
void *find_callee(void);
#ifdef __cplusplus
}
#endif
#if defined _MSC_VER && !defined __clang__
#define VECTOR(type, a, b, c, d) as##type(_mm_setr_ps(a, b, c, d))
#define as__m128
#define as__m128i _mm_castps_si128
#define as__m128d _mm_castps_pd
#else
#define VECTOR(type, a, b, c, d) (type)(__m128){a, b, c, d}
#endif
#define LANE(vector, index) ((const float *)&(vector))[index]
#define CHECK(field, value) if (!((field) == (value) || ((field) != (field) && (value) != (value)))) wrong(#field)
"#;

const DRIVER: &str = r#"#if defined __GNUC__ && defined _WIN32
int float_marker __asm__("__fltused"); /* objects in the msvc dialect refer to it */
#endif
static int wrong_count;

void wrong(const char *what)
{
    printf("wrong: %s\n", what);
    fflush(0); /* a wrong pop may yet crash the caller */
    wrong_count++;
}

EXPORT void *callee_address(void) { return find_callee(); }

/* The callee again, for an FFI that can call only by name. Declare it with the callee's own signature. */
#ifdef __GNUC__
EXPORT __attribute__((naked)) void f(void)
{
    __asm__("push %eax; push %eax; push %ecx; push %edx; call " SYMBOL(find_callee) "\n"
            "mov %eax, 12(%esp); pop %edx; pop %ecx; pop %eax; ret");
}
#else
EXPORT __declspec(naked) void f(void)
{
    __asm push ecx __asm push edx __asm call find_callee __asm pop edx __asm pop ecx __asm jmp eax
}
#endif

/* How many checks have failed so far. */
EXPORT int failures(void) { return wrong_count; }

/* Calls target with the case's values, checks the result and the stack, and gives failures(). */
EXPORT int caller(void *target)
{
    if (call_once(target) != 0)
        wrong("the stack pointer after the call");
    return wrong_count;
}

int main(void)
{
    printf("%d wrong\n", caller(callee_address()));
    return wrong_count != 0;
}
"#;

/// Two calls from one place find ESP in one place, unless the callee pops wrongly.
const C_STACK_POINTER: &str = r#"static int stack_pointer(void)
{
    volatile char local = 0;
    volatile int address = (int)&local;
    return address;
}
static int (*volatile read_esp)(void) = stack_pointer;
"#;

/// Writes each value as a literal.
struct Literals<'a> {
    case: &'a Case,
    rust: bool,
}

impl Literals<'_> {
    fn literal(&self, leaf: &Leaf, bits: u128) -> String {
        let rust_type = rust::scalar_name(leaf.scalar);
        match (leaf.scalar, value::as_float(leaf, bits)) {
            (Scalar::Bool, _) => (bits != 0).to_string(),
            (_, Some(_)) if self.rust => format!("{rust_type}::from_bits({bits:#x})"),
            (_, None) if self.rust => format!("{bits:#x}_u64 as {rust_type}"),
            (_, Some(number)) if number.is_nan() => "(1e308 * 10 * 0)".into(),
            (_, Some(number)) if number.is_infinite() => format!("({:?} * 1e308 * 10)", number.signum()),
            (Scalar::Float, Some(number)) => format!("{:?}f", number as f32),
            (scalar, Some(number)) => format!("{number:?}{}", if scalar == Scalar::LongDouble { "L" } else { "" }),
            (Scalar::LongDouble, None) => {
                let (sign, exponent) = (if bits >> 79 == 0 { "" } else { "-" }, (bits >> 64 & 0x7FFF) as i32);
                format!("{sign}{:#x}p{}L", bits as u64, exponent.max(1) - 16383 - 63)
            }
            (Scalar::M64, None) => format!("(__m64){bits:#x}ULL"),
            (scalar, None) if leaf.bits.is_some() => format!("({}){}LL", scalar.c_name(), leaf.integer(bits) as i64),
            (scalar, None) => format!("({}){bits:#x}", scalar.c_name()),
        }
    }

    /// The field's value, as one literal or as the four lanes of an `__m128`.
    fn parts(&self, field: &Field) -> Vec<String> {
        let image = &self.case.values[field.position];
        let lane =
            |lane: u32| Leaf { scalar: Scalar::Float, offset: field.leaf.offset + 4 * lane, size: 4, bits: None };
        let leaves: Vec<Leaf> = if field.leaf.scalar.is_m128() { (0..4).map(lane).collect() } else { vec![field.leaf] };
        leaves.iter().map(|leaf| self.literal(leaf, leaf.read(image))).collect()
    }
}

impl Style for Literals<'_> {
    fn source(&self, field: &Field) -> String {
        match &self.parts(field)[..] {
            [only] => only.clone(),
            lanes => format!("VECTOR({}, {})", field.leaf.scalar.c_name(), lanes.join(", ")),
        }
    }

    fn sink(&self, field: &Field) -> String {
        let place = &field.place;
        match &self.parts(field)[..] {
            [only] if self.rust => format!("if {{ {place} }} != {only} {{ wrong(\"{place}\\0\".as_ptr()); }}"),
            [only] if field.leaf.scalar == Scalar::M64 => format!("CHECK((long long){place}, (long long){only});"),
            [only] => format!("CHECK({place}, {only});"),
            lanes => lanes
                .iter()
                .enumerate()
                .map(|(index, lane)| format!("CHECK(LANE({place}, {index}), {lane}); "))
                .collect(),
        }
    }
}

/// As one word for this system's shells. cmd knows only double quotes.
fn quoted(word: String) -> String {
    match (cfg!(windows), word.contains([' ', '&', '(', ';'])) {
        (true, true) => format!("\"{word}\""),
        (true, false) => word,
        (false, _) => shell_words::quote(&word).into_owned(),
    }
}

fn shell_line(program: String, arguments: Vec<String>) -> String {
    [program].into_iter().chain(arguments).map(quoted).collect::<Vec<_>>().join(" ")
}

/// How a command line starts the toolchain. cl works only in a prompt that has it on PATH.
fn shell_name(toolchain: &Toolchain, installed: Option<&Compiler>) -> String {
    let path = installed.filter(|_| toolchain.family != Some(Family::Cl)).map(|it| it.program.display().to_string());
    path.unwrap_or_else(|| toolchain.programs().first().map_or(toolchain.name.clone(), |it| it.display().to_string()))
}

impl Reproducer<'_> {
    /// The files, as names with their text. The first opens with the commands that build it.
    pub fn files(&self) -> Result<Sources, Error> {
        let builds_a_half = |compiler: &&Compiler| {
            let toolchain = compiler.toolchain;
            toolchain.object.is_some()
                && toolchain.generator.is_none()
                && matches!(toolchain.language, Language::C | Language::Rust)
        };
        if !self.compilers.iter().all(builds_a_half) {
            return self.recorders();
        }
        let uses_rust = self.compilers.iter().any(|compiler| compiler.toolchain.language == Language::Rust);
        let rust = uses_rust.then(|| (format!("{}.rs", self.name), self.rust_text()));
        Ok([(self.c_name(), self.c_text())].into_iter().chain(rust).collect())
    }

    /// Where no whole program can be written: each compiler's recorders for the signature, and a text on how to build them.
    fn recorders(&self) -> Result<Sources, Error> {
        let (mut files, mut commands) = (Sources::new(), String::new());
        let unwritten = |source| Error::Write { path: std::env::temp_dir(), source };
        let roles = if self.for_ffi { &["recorders"][..] } else { &["caller", "callee"] };
        for (compiler, role) in self.compilers.into_iter().zip(roles) {
            let folder = tempfile::tempdir().map_err(unwritten)?;
            let mut units =
                compiler.write_recorders(folder.path(), &[(0, self.case.signature.clone())], Halves::Both)?;
            for unit in &mut units {
                let text = std::fs::read_to_string(folder.path().join(&unit)).map_err(unwritten)?;
                *unit = format!("{}_{role}_{}", self.name, unit.display()).into();
                files.push((unit.display().to_string(), text));
            }
            let library = self.case.dialect.platform().library_file(&format!("{}_{role}", self.name));
            let arguments = compiler.library_arguments(&units, &library, self.level);
            commands += &format!("  {}\n", shell_line(shell_name(compiler.toolchain, Some(compiler)), arguments));
        }
        let about =
            "In each library, f0 is the callee and c0 the caller. Both copy every field through an array of slots.";
        files.insert(0, (format!("{}.txt", self.name), format!("{}\n\nBuild:\n{commands}\n{about}\n", self.story)));
        Ok(files)
    }

    /// The shell commands that build the program, and for an FFI the library too.
    fn commands(&self) -> Vec<String> {
        let ([caller, callee], [program, library]) = (self.compilers, self.outputs());
        let half = |compiler: &Compiler, half: &str| {
            let toolchain = compiler.toolchain;
            let source = if toolchain.language == Language::Rust { format!("{}.rs", self.name) } else { self.c_name() };
            let object =
                toolchain.words(&toolchain.object.clone().unwrap_or_default(), &[("half", half), ("source", &source)]);
            let arguments = [toolchain.words(&toolchain.subcommand, &[]), compiler.code_flags(self.level), object];
            shell_line(shell_name(toolchain, Some(compiler)), arguments.concat())
        };
        let mut commands = vec![half(caller, "CALLER"), half(callee, "CALLEE")];
        let is_fit =
            |it: &&Toolchain| it.is_like_cl() == self.uses_cl() && it.dialect.platform() == caller.dialect().platform();
        let mut linkers =
            Toolchain::built_in().iter().filter(is_fit).filter_map(|it| Some((it, it.reproducer.as_ref()?)));
        if let Some((linker, linking)) = linkers.next() {
            let first = shell_name(linker, Compiler::find(linker).ok().as_ref());
            let inputs = ["-DDRIVER", &self.c_name(), "CALLER.obj", "CALLEE.obj"].map(str::to_owned);
            for arguments in [&linking.program].into_iter().chain(self.for_ffi.then_some(&linking.library)) {
                let arguments = linker.words(arguments, &[("program", &program), ("library", &library)]);
                commands.push(shell_line(first.clone(), [&inputs[..], &arguments].concat()));
            }
        }
        commands
    }

    /// The names of the program and of the library.
    fn outputs(&self) -> [String; 2] {
        let platform = self.case.dialect.platform();
        [platform.program_file(self.name), platform.library_file(self.name)]
    }

    fn uses_cl(&self) -> bool {
        self.compilers.iter().any(|compiler| compiler.toolchain.is_like_cl())
    }

    fn c_name(&self) -> String {
        format!("{}.{}", self.name, if c::needs_cpp(&self.case.signature) { "cpp" } else { "c" })
    }

    fn c_text(&self) -> String {
        let (case, [program, library]) = (self.case, self.outputs());
        let mut functions = CFunctions::new(&case.signature, case.dialect, "");
        let how = match (self.for_ffi, case.direction) {
            (false, _) => format!("Run {program}: it prints each value that did not arrive."),
            (true, Direction::Call) => format!(
                "{program} shows that C agrees with itself. Now load {library} in the FFI, call its export f, or\n\
                 the address that callee_address() gives, with the values in call_once(). Then call failures()."
            ),
            (true, Direction::Callback) => format!(
                "{program} shows that C agrees with itself. Now load {library} in the FFI, make a callback that does\n\
                 what the callee below does, and pass it to `int caller(void *)`."
            ),
        };
        let prompt = if self.uses_cl() { "Use Visual Studio's x86 Native Tools Command Prompt.\n" } else { "" };
        let comment = format!("{}\n\n{prompt}Build:\n  {}\n\n{how}", self.story, self.commands().join("\n  "));
        let comment: String = comment
            .lines()
            .map(|line| format!("// {}", line.trim_end_matches('\\')).trim_end().to_owned() + "\n")
            .collect();
        let is_used = |scalar: &Scalar| case.signature.types().any(|ty| ty.holds(*scalar));
        let prelude = c::prelude_for(&Scalar::ALL.into_iter().filter(is_used).collect::<Vec<_>>());
        let definitions = functions.definitions();

        let received = case.received();
        // GNU ld cannot read another compiler's exports, so only the driver has any.
        let mut callee = functions.callee("callee", &Literals { case: &received, rust: false }).replace("EXPORT ", "");
        let address = if case.signature.method { "callee()" } else { "(void *)callee" };
        callee += &format!("\nvoid *find_callee(void) {{ return {address}; }}\n");

        let mut body =
            vec!["static volatile int round, esp[2];".to_owned(), "for (round = 0; round < 2; round++) {".into()];
        body.push("    esp[round] = read_esp();".into());
        body.extend(functions.call(&Literals { case, rust: false }).iter().map(|line| format!("    {line}")));
        body.extend(["}".into(), "return esp[1] - esp[0];".into()]);
        let caller = function("int call_once(void *target)", &body);

        format!(
            "{comment}\n{prelude}{HARNESS}\n{definitions}\n#ifdef CALLEE\n{callee}#endif\n\n\
             #ifdef CALLER\n{C_STACK_POINTER}\n{caller}#endif\n\n#ifdef DRIVER\n{DRIVER}#endif\n"
        )
    }

    fn rust_text(&self) -> String {
        let dialect = self.case.dialect;
        let functions = RustFunctions { outline: Outline::new(&self.case.signature, dialect, 0), dialect };
        let style = Literals { case: self.case, rust: true };
        let mut call = functions.call(&style);
        call.push("0".into());
        format!(
            "// The Rust half of {}.\n#![no_std]\nextern \"C\" {{ fn wrong(what: *const u8); }}\n{}\n#[cfg(CALLEE)]\nmod callee {{\nuse super::*;\n{}}}\n\n#[cfg(CALLER)]\n{}",
            self.c_name(),
            functions.definitions(),
            functions.callee("callee", "find_callee", &style),
            function(
                &format!("#[no_mangle] pub unsafe extern \"C\" fn call_once({}) -> i32", functions.target()),
                &call
            ),
        )
    }
}
