//! Damaged and hostile files give an answer or an error, never a panic or a hang.

use std::fs;
use std::time::{Duration, Instant};

use callconv_inspect::{inspect, near_names, outline};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rstest::rstest;

use crate::build::{Compiler, Folder};
use crate::{conventions, magic, names};

const TIMEOUT: Duration = Duration::from_secs(5);
const NAME_ROOM: usize = 1000;

/// Seeded; `PROPTEST_CASES` makes a run longer.
fn fuzz<S: Strategy>(strategy: S, test: impl Fn(S::Value)) {
    let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(Config { cases: 4 * config.cases, ..config }).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap();
}

fn exercise(folder: &Folder, bytes: &[u8]) {
    let (path, start) = (folder.write("mutant.dll", bytes), Instant::now());
    let names = outline(&path).map(|outline| outline.exports);
    if let Ok(inspection) = inspect(&path) {
        let names = names.expect("what can be inspected has an outline");
        near_names("standard", &names);
        serde_json::to_string(&inspection).unwrap();
        let text = inspection.to_string() + &inspection.select(&names).unwrap().to_string();
        assert!(!text.contains(|letter: char| letter.is_control() && letter != '\n'));
    }
    assert!(start.elapsed() < TIMEOUT);
}

/// A DLL with a run of `x` bytes that a test overwrites.
struct Template {
    folder: Folder,
    bytes: Vec<u8>,
    room: usize,
}

impl Template {
    fn new(body: &str) -> Self {
        let folder = Folder::new();
        let bytes = fs::read(folder.assemble(body, "")).unwrap();
        let room = bytes.windows(NAME_ROOM).position(|run| run.iter().all(|&byte| byte == b'x')).unwrap();
        Self { folder, bytes, room }
    }

    fn for_a_name() -> Self {
        Self::new(&format!("ret; .globl _{0}; _{0}: ret 4", "x".repeat(NAME_ROOM)))
    }

    fn exercise(&self, filling: &[u8]) {
        let mut bytes = self.bytes.clone();
        bytes[self.room..][..filling.len()].copy_from_slice(filling);
        exercise(&self.folder, &bytes);
    }
}

#[rstest]
#[case::c(Compiler::Gcc, "lib.c", format!("{} void free(void *); API void drop(void *a) {{ free(a); }}", conventions::SOURCE), "-O2 -lmsvcrt")]
#[case::cpp(Compiler::ClangMsvc, "lib.cpp", names::CPP_SOURCE.into(), "-O2")]
#[case::magic(Compiler::Gcc, "lib.c", magic::source(magic::ADD, "return &module"), "-O2")]
fn a_mutated_dll_is_survived(
    #[case] compiler: Compiler,
    #[case] file: &str,
    #[case] source: String,
    #[case] flags: &str,
) {
    let folder = Folder::new();
    let original = fs::read(folder.dll(compiler, file, &source, flags)).unwrap();
    // Most of a small DLL is zero padding, where a change tests nothing.
    let live: Vec<_> = (0..original.len() - 4).filter(|&at| original[at..at + 4] != [0; 4]).collect();
    let extreme =
        select(vec![0, u32::MAX, 1 << 31, u32::MAX >> 1, 0x1000]).prop_map(|word| word.to_le_bytes().to_vec());
    fuzz(vec((any::<Index>(), prop_oneof![vec(any::<u8>(), 1..3), extreme]), 1..8), |edits| {
        let mut bytes = original.clone();
        for (place, patch) in edits {
            bytes[*place.get(&live)..][..patch.len()].copy_from_slice(&patch);
        }
        exercise(&folder, &bytes);
    });
}

#[test]
fn random_code_is_survived() {
    let template = Template::new(&format!(".fill {NAME_ROOM}, 1, 'x'"));
    fuzz(vec(any::<u8>(), 1..200), |code| template.exercise(&code));
}

#[test]
fn a_random_mangled_name_is_survived() {
    let template = Template::for_a_name();
    let microsoft = r"\?(f@@YA|f@K@@QAE|\?\$f@|\?_[0-9A-Z]|\$TSS|\?_C@_|)([A-Z0-9@$?_]|P6A|@Z|\?\$a@|\$0|[A-P]{9}@|[0-9]{11}){0,24}";
    let itanium = r"_Z([A-Za-z0-9_]|1f|S_|T_|I|E){0,40}";
    fuzz(prop_oneof![microsoft, itanium], |name| template.exercise(format!("{name}\0").as_bytes()));
}

#[rstest]
#[case::deep_pointers(format!("?f@@YAX{}H@Z", "PA".repeat(480)))]
#[case::deep_templates(format!("?f@@YAX{}", "V?$a@".repeat(190)))]
#[case::deep_names("?".repeat(990))]
#[case::back_references(format!("?f@@YAXPAH{}@Z", (0..9).map(|n| format!("P6AX{}@Z", n.to_string().repeat(20))).collect::<String>()))]
#[case::deep_itanium_pointers(format!("_Z1f{}i", "P".repeat(980)))]
#[case::itanium_back_references(format!("_Z1fPiPFvS_E{}", (1..9).step_by(2).map(|n| format!("PFv{}E", format!("S{n}_").repeat(70))).collect::<String>()))]
#[case::enormous_number("?$TSS00220000000".into())]
#[case::terminal_escape("\x1b[2J".into())]
fn a_hostile_name_is_survived(#[case] name: String) {
    Template::for_a_name().exercise(format!("{name}\0").as_bytes());
}
