//! Builds every fixture DLL for each dialect that has a compiler.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use callconv_abi::{Convention, Dialect, Platform};
use callconv_cases::fixtures;
use callconv_compile::{Compiler, Error as CompilerError, Halves, PRELUDE, Sources, platforms_to_build};
use rayon::prelude::*;

#[path = "src/generated.rs"]
mod generated;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// The project's own CI sets this. For anyone else, a new compiler's warnings must not stop the build.
const DENY_WARNINGS: &str = "CALLCONV_DENY_WARNINGS";

struct Dll<'a> {
    name: String,
    builder: &'a Builder,
    sources: Sources,
}

/// A compiler, and `cc` set up to run it.
struct Builder {
    compiler: Compiler,
    build: cc::Build,
    /// With the user's flags, since they may change the ABI.
    name: String,
}

fn main() {
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build() -> Outcome<()> {
    println!("cargo::rerun-if-changed=hand\ncargo::rerun-if-changed=magic");
    println!("cargo::rerun-if-env-changed={DENY_WARNINGS}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut builders = Vec::new();
    for platform in platforms_to_build()? {
        builders.extend(builders_for(platform)?);
    }

    let mut dlls = Vec::new();
    for builder in &builders {
        dlls.extend(dialect_dlls(builder)?);
    }
    let (mocks, headers): (Sources, Sources) =
        read_folder("magic")?.into_iter().partition(|(name, _)| name.ends_with(".c"));
    let for_windows = builders.iter().find(|it| it.compiler.dialect().platform() == Platform::Windows);
    for (mock, builder) in mocks.into_iter().filter_map(|mock| Some((mock, for_windows?))) {
        let name = Path::new(&mock.0).with_extension("dll").display().to_string();
        dlls.push(Dll { name, builder, sources: [headers.clone(), vec![mock]].concat() });
    }
    fs::create_dir_all(out.join("dlls"))?;
    let digests: Vec<u64> = dlls.par_iter().map(|dll| build_if_changed(dll, &out)).collect::<Outcome<_>>()?;

    let files: String =
        dlls.iter().map(|dll| format!("({:?}, include_bytes!(\"dlls/{}\")),", dll.name, dll.name)).collect();
    let of_dialect = |dialect| builders.iter().find(|it| it.compiler.dialect() == dialect);
    let names = Dialect::ALL.map(|dialect| of_dialect(dialect).map(|it| &it.name));
    let digest = digest(&digests);
    let text = format!(
        "/// Every DLL, by name.\npub static FILES: &[(&str, &[u8])] = &[{files}];\n\
         /// Changes whenever [`FILES`] does.\npub const DIGEST: u64 = {digest};\n\
         const COMPILERS: [Option<&str>; Dialect::ALL.len()] = {names:?};\n"
    );
    Ok(fs::write(out.join("built.rs"), text)?)
}

/// One for each of the platform's dialects that has a compiler. There must be at least one.
fn builders_for(platform: Platform) -> Outcome<Vec<Builder>> {
    let (mut builders, mut missing) = (Vec::new(), Vec::new());
    for dialect in Dialect::of_c_on(platform) {
        println!("cargo::rerun-if-env-changed=CC_{}", dialect.rust_target().replace('-', "_"));
        match Compiler::reference(dialect) {
            Ok(compiler) => builders.push(Builder::new(compiler)?),
            Err(error @ CompilerError::Missing { .. }) => missing.push(error.to_string()),
            Err(error) => return Err(error.into()),
        }
    }
    if builders.is_empty() {
        return Err(missing.join("\nor: ").into());
    }
    missing.iter().for_each(|reason| println!("cargo::warning=one dialect's fixtures are not built: {reason}"));
    Ok(builders)
}

impl Builder {
    fn new(compiler: Compiler) -> Outcome<Self> {
        const LEVEL: u32 = 2;
        let mut build = cc::Build::new();
        build.target(compiler.dialect().rust_target()).opt_level(LEVEL).debug(false);
        // cc's own flags would keep frame pointers, which hide a wrong pop. Rust's are meant for another target.
        build.no_default_flags(true).inherit_rustflags(false).warnings(false);
        // cc brings Visual Studio's environment only to a cl that it has found by itself.
        compiler.command().get_envs().for_each(|(name, value)| _ = build.env(name, value.unwrap_or_default()));
        // Where cc makes the same choice, it also brings the wrapper and the flags that CC may hold.
        if !build.clone().cargo_warnings(false).try_get_compiler().is_ok_and(|tool| tool.path() == compiler.program) {
            build.compiler(&compiler.program);
        }
        let tool = build.try_get_compiler()?;
        let user_flags = tool.args().iter().map(|flag| flag.to_string_lossy()).filter(|it| it != "-w" && it != "-W0");
        let name = [compiler.name().into()].into_iter().chain(user_flags).collect::<Vec<_>>().join(" ");
        build.flags(compiler.standalone_flags()).flags(compiler.code_flags(LEVEL));
        if env::var_os(DENY_WARNINGS).is_some() {
            build.warnings(true).warnings_into_errors(true);
            // The fixtures mean to convert, to lower alignments, and to write EBP, FS:[0] and MMX registers.
            let for_cl = ["-W2", "-wd4244", "-wd4359", "-wd4731", "-wd4733", "-wd4799"];
            build.flags(if compiler.toolchain.is_like_cl() { &for_cl[..] } else { &["-Wno-psabi"] });
        }
        Ok(Self { compiler, build, name })
    }
}

fn dialect_dlls(builder: &Builder) -> Outcome<Vec<Dll<'_>>> {
    let (compiler, dialect) = (&builder.compiler, builder.compiler.dialect());
    let corpus = generated::corpus(dialect);
    let mut dlls = Vec::new();
    for first in (0..generated::SIGNATURES).step_by(generated::SIGNATURES_PER_DLL as usize) {
        let numbers = first..first + generated::SIGNATURES_PER_DLL;
        let signatures: Vec<_> = numbers.map(|number| (number, corpus.signature(number))).collect();
        let sources = compiler.recorder_sources(&signatures, Halves::Both);
        dlls.push(Dll { name: generated::generated_dll(dialect, first), builder, sources });
    }
    let sources = compiler.recorder_sources(&generated::mismatch_signatures(dialect), Halves::Both);
    dlls.push(Dll { name: fixtures::library("mismatch", dialect), builder, sources });
    let mut hand = read_folder("hand")?;
    hand.push(("prelude.h".into(), PRELUDE.into()));
    dlls.push(Dll { name: fixtures::library("hand", dialect), builder, sources: hand });
    dlls.push(Dll {
        name: fixtures::library("names", dialect),
        builder,
        sources: vec![("names.c".into(), names(dialect))],
    });
    Ok(dlls)
}

/// For each convention that decorates, one function for each `@N`. The linker chooses the names.
fn names(dialect: Dialect) -> String {
    let mut text = format!("{PRELUDE}EXPORT int cdecl_any(void) {{ return -1; }}\n");
    let conventions = Convention::all_in(dialect).filter(|convention| convention.counts_bytes_in_names(dialect));
    for (number, convention) in conventions.enumerate() {
        for words in 0..=fixtures::MAX_LOOKUP_BYTES / 4 {
            let parameters: Vec<String> = (0..words).map(|index| format!("int a{index}")).collect();
            let parameters = if words == 0 { "void".to_owned() } else { parameters.join(", ") };
            let sum: String = (0..words).map(|index| format!(" + a{index}")).collect();
            let (keyword, name) = (convention.keyword(), fixtures::name_to_look_up(convention, 4 * words, dialect));
            text += &format!("EXPORT int {keyword} {name}({parameters}) {{ return {number}{sum}; }}\n");
        }
    }
    text
}

fn read_folder(folder: &str) -> Outcome<Sources> {
    let mut sources = Sources::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        sources.push((entry.file_name().to_string_lossy().into_owned(), fs::read_to_string(entry.path())?));
    }
    sources.sort();
    Ok(sources)
}

fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Cargo reruns this script after any change to the model, and most of those change no source text.
fn build_if_changed(dll: &Dll<'_>, out: &Path) -> Outcome<u64> {
    let Builder { compiler, build, name } = dll.builder;
    let (mut link, link_arguments) = (build.try_get_compiler()?.to_command(), compiler.link_arguments(&dll.name));
    let digest = digest(&(&dll.sources, name, link.get_args().collect::<Vec<_>>(), &link_arguments));
    let (folder, built) = (out.join(&dll.name).with_extension(""), out.join("dlls").join(&dll.name));
    let stamp = folder.join("digest");
    if !built.exists() || fs::read(&stamp).ok().as_deref() != Some(&digest.to_le_bytes()) {
        fs::create_dir_all(&folder)?;
        let units = compiler.write_sources(&folder, &dll.sources)?.into_iter().map(|unit| folder.join(unit));
        let objects = build.clone().out_dir(&folder).files(units).try_compile_intermediates()?;
        // clang-cl would take a path that starts with a slash for an option.
        link.current_dir(&folder).args(objects.iter().filter_map(|object| object.strip_prefix(&folder).ok()));
        compiler.run(link.args(link_arguments))?;
        fs::rename(folder.join(&dll.name), built)?;
        fs::write(stamp, digest.to_le_bytes())?;
    }
    Ok(digest)
}
