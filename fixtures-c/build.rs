//! Builds every fixture DLL for each dialect that has a compiler.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use callconv_abi::Dialect;
use callconv_cases::Scope;
use callconv_compile::{Compiler, PRELUDE, Strictness, recorders};
use rayon::prelude::*;

#[path = "src/generated.rs"]
mod generated;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;
type Sources = Vec<(String, String)>;

struct Dll<'a> {
    name: String,
    compiler: &'a Compiler,
    sources: Sources,
}

fn main() {
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build() -> Outcome<()> {
    println!("cargo::rerun-if-changed=hand\ncargo::rerun-if-changed=magic");
    println!("cargo::rerun-if-env-changed=CC_i686_pc_windows_gnu");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let found = Dialect::ALL.map(Compiler::reference);
    let compilers: Vec<&Compiler> = found.iter().flatten().collect();
    let Some(any_compiler) = compilers.first() else {
        return Err(found
            .map(|missing| missing.err().map(|error| error.to_string()).unwrap_or_default())
            .join("\nor: ")
            .into());
    };
    for (dialect, missing) in
        Dialect::ALL.iter().zip(&found).filter_map(|(dialect, found)| Some((dialect, found.as_ref().err()?)))
    {
        println!("cargo::warning=the {dialect} fixtures are not built: {missing}");
    }

    let mut dlls = Vec::new();
    for compiler in &compilers {
        dlls.extend(dialect_dlls(compiler)?);
    }
    let (mocks, headers): (Sources, Sources) =
        read_folder("magic")?.into_iter().partition(|(name, _)| name.ends_with(".c"));
    for mock in mocks {
        let name = Path::new(&mock.0).with_extension("dll").display().to_string();
        dlls.push(Dll { name, compiler: any_compiler, sources: [headers.clone(), vec![mock]].concat() });
    }
    fs::create_dir_all(out.join("dlls"))?;
    let digests: Vec<u64> = dlls.par_iter().map(|dll| build_if_changed(dll, &out)).collect::<Outcome<_>>()?;

    let files: String =
        dlls.iter().map(|dll| format!("({:?}, include_bytes!(\"dlls/{}\")),", dll.name, dll.name)).collect();
    let names = found.each_ref().map(|found| found.as_ref().ok().map(Compiler::name));
    let digest = digest(&digests);
    let text = format!(
        "/// Every DLL, by name.\npub static FILES: &[(&str, &[u8])] = &[{files}];\n\
         /// Changes whenever [`FILES`] does.\npub const DIGEST: u64 = {digest};\n\
         const COMPILERS: [Option<&str>; 2] = {names:?};\n"
    );
    Ok(fs::write(out.join("built.rs"), text)?)
}

fn dialect_dlls(compiler: &Compiler) -> Outcome<Vec<Dll<'_>>> {
    let dialect = compiler.kind.dialect();
    let corpus = generated::corpus(dialect);
    let mut dlls = Vec::new();
    for first in (0..generated::SIGNATURES).step_by(generated::SIGNATURES_PER_DLL as usize) {
        let numbers = first..first + generated::SIGNATURES_PER_DLL;
        let signatures: Vec<_> = numbers.map(|number| (number, corpus.signature(number))).collect();
        let sources = recorders::sources(compiler.kind, &signatures);
        dlls.push(Dll { name: generated::generated_dll(dialect, first), compiler, sources });
    }
    let sources = recorders::sources(compiler.kind, &generated::mismatch_signatures(dialect));
    dlls.push(Dll { name: format!("mismatch_{dialect}.dll"), compiler, sources });
    let mut hand = read_folder("hand")?;
    hand.push(("prelude.h".into(), PRELUDE.into()));
    dlls.push(Dll { name: format!("hand_{dialect}.dll"), compiler, sources: hand });
    dlls.push(Dll {
        name: format!("names_{dialect}.dll"),
        compiler,
        sources: vec![("names.c".into(), names(dialect))],
    });
    Ok(dlls)
}

/// For each convention that decorates, one function for each `@N`. The linker chooses the names.
fn names(dialect: Dialect) -> String {
    let mut text = format!("{PRELUDE}EXPORT int cdecl_any(void) {{ return -1; }}\n");
    let conventions = ["stdcall", "fastcall", "vectorcall"];
    for (number, convention) in conventions.iter().enumerate().take(if dialect == Dialect::Gnu { 2 } else { 3 }) {
        for words in 0..=Scope::MAX_LOOKUP_BYTES as usize / 4 {
            let parameters: Vec<String> = (0..words).map(|index| format!("int a{index}")).collect();
            let parameters = if words == 0 { "void".to_owned() } else { parameters.join(", ") };
            let sum: String = (0..words).map(|index| format!(" + a{index}")).collect();
            text += &format!(
                "EXPORT int __{convention} {convention}_{}({parameters}) {{ return {number}{sum}; }}\n",
                4 * words
            );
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
    const LEVEL: u32 = 2;
    let digest = digest(&(
        &dll.sources,
        dll.compiler.name(),
        dll.compiler.dll_arguments(&dll.name, LEVEL, Strictness::WarningsAreErrors),
    ));
    let (folder, built) = (out.join(&dll.name).with_extension(""), out.join("dlls").join(&dll.name));
    let stamp = folder.join("digest");
    if !built.exists() || fs::read(&stamp).ok().as_deref() != Some(&digest.to_le_bytes()) {
        fs::create_dir_all(&folder)?;
        dll.compiler.build_dll(&folder, &dll.name, &dll.sources, LEVEL, Strictness::WarningsAreErrors)?;
        fs::rename(folder.join(&dll.name), built)?;
        fs::write(stamp, digest.to_le_bytes())?;
    }
    Ok(digest)
}
