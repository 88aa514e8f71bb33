//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use callconv_abi::Dialect;
use callconv_cases::{Feature, Features};
use callconv_suite::{Rules, Shard};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, value_parser};

use crate::output::Format;
use crate::report_file::ReportFile;

/// The conformance suite for 32-bit x86 calling conventions, on Windows and Linux.
#[derive(Debug, Parser)]
#[command(
    version,
    after_help = "\
Exit status: 0 conforms, 1 findings, 2 could not run.

Examples:
  callconv run
  callconv run --ffi adapter.dll --dialect msvc --expect known.toml
  callconv run --ffi adapter.so
  callconv compare --caller rustc-msvc --callee clang-msvc
  callconv explain 'int __fastcall f(int a, double b, int c)'
  callconv call kernel32.dll 'int WINAPI MulDiv(int, int, int)' 6 7 2"
)]
pub struct Arguments {
    #[command(subcommand)]
    pub subcommand: Subcommand,
    /// What to print
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Debug, clap::Subcommand)]
pub enum Subcommand {
    /// Run the suite on an FFI, or on the thunk core
    #[command(after_help = "\
Examples:
  callconv run --ffi adapter.dll --report report.html --report junit.xml
  callconv run --ffi luajit.exe --ffi-arg adapter.lua --dialect msvc
  callconv run --ffi adapter.dll --expect known.toml --bless
  callconv run --ffi new/adapter.dll --baseline old/adapter.dll
  callconv run --ffi adapter.dll --time 10m --regressions regressions
  callconv run --cc 'gcc -fno-inline' --opt 0 --cases 10000")]
    Run(Run),
    /// Set one compiler's callers against another's callees
    #[command(after_help = "Example:\n  callconv compare --caller rustc-msvc --callee clang-msvc --reproducers bugs")]
    Compare(Compare),
    /// Run one finding again
    #[command(
        after_help = "Examples:\n  callconv replay 3f2a9c1e\n  callconv replay regressions/3f2a9c1e.toml --ffi adapter.dll"
    )]
    Replay(Replay),
    /// Show that the suite can fail: faulty callees, mismatched conventions and broken FFIs
    #[command(after_help = "Example:\n  callconv selftest --only ffi --seed 7")]
    Selftest(Selftest),
    /// Join the JSON reports of a run's shards
    #[command(after_help = "Example:\n  callconv merge shard-*.json --report report.html")]
    Merge(Merge),
    /// Print the rules of the ABI, each with an example and its evidence
    #[command(after_help = "Examples:\n  callconv rules\n  callconv rules result.one-float-struct")]
    Rules(ListRules),
    /// Make the table of rules by implementations, from their JSON reports
    #[command(after_help = "Example:\n  callconv scoreboard libffi.json luajit.json --report scoreboard.html")]
    Scoreboard(Scoreboard),
    /// Draw where the arguments and the result of a C function go
    #[command(
        after_help = "Example:\n  callconv explain --dialect gnu 'struct P { float x; }; struct P WINAPI f(DWORD a)'"
    )]
    Explain(Explain),
    /// Tell the convention of each export of a Windows DLL, without running it
    #[command(after_help = "Examples:\n  callconv inspect vendor.dll\n  callconv inspect vendor.dll OpenPort")]
    Inspect(Inspect),
    /// Make one guarded call into a DLL or shared object
    #[command(after_help = "Example:\n  callconv call kernel32.dll 'int WINAPI MulDiv(int, int, int)' 6 7 2")]
    Call(Call),
    /// Evaluate one of Magic's CallDLL, UDF or CALL UDP forms, on a Windows DLL
    #[command(after_help = "Example:\n  callconv magic \"CallDLLS('kernel32.MulDiv', '4444', 6, 7, 2)\"")]
    Magic(Magic),
    /// Write the fixture DLLs, the thunk core as an adapter, and the C header into a folder
    Fixtures { folder: PathBuf },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Subcommand {
    /// The report files that it is to write.
    pub fn reports(&self) -> &[ReportFile] {
        match self {
            Self::Run(Run { output, .. })
            | Self::Compare(Compare { output, .. })
            | Self::Replay(Replay { output, .. }) => &output.report,
            Self::Merge(merge) => &merge.report,
            _ => &[],
        }
    }
}

#[derive(Debug, Args)]
pub struct Run {
    #[command(flatten)]
    pub subject: FfiChoice,
    #[command(flatten)]
    pub baseline: BaselineChoice,
    #[command(flatten)]
    pub search: Search,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
pub struct Compare {
    #[command(flatten)]
    pub compilers: CompilerPair,
    #[command(flatten)]
    pub search: Search,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
pub struct Replay {
    /// A finding's id, or its saved file
    pub finding: String,
    #[command(flatten)]
    pub subject: FfiChoice,
    /// For a finding of `compare`: the callee's compiler, whose caller is that of --cc
    #[arg(long, value_name = "COMPILER", requires = "cc", conflicts_with_all = ["ffi", "sabotage"])]
    pub callee: Option<String>,
    /// Look for the id in this folder too
    #[arg(long, value_name = "DIR")]
    pub regressions: Option<PathBuf>,
    #[command(flatten)]
    pub time_limit: TimeLimit,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
pub struct FfiChoice {
    /// A 32-bit adapter: a DLL or shared object for callconv.h, or a program that speaks the protocol
    #[arg(long, value_name = "FILE")]
    pub ffi: Option<PathBuf>,
    /// An argument for that program; may be repeated
    #[arg(long, value_name = "ARG", requires = "ffi", allow_hyphen_values = true)]
    pub ffi_arg: Vec<String>,
    /// Lay one of selftest's deliberate faults on top, to see a gate turn red
    #[arg(long, value_name = "FAULT")]
    pub sabotage: Option<String>,
    /// Compile new signatures: gcc, clang-gnu, clang-msvc, cl, rustc-gnu, rustc-msvc, zig, fpc; for sysv gcc, clang, rustc, zig;
    /// a toolchain's FILE.toml; or any of those as 'NAME=PATH FLAGS'
    #[arg(long, value_name = "COMPILER")]
    pub cc: Option<String>,
    #[command(flatten)]
    pub rules: RuleChoice,
}

#[derive(Debug, Args)]
pub struct BaselineChoice {
    /// An earlier build of the adapter; what fails in the same way there is let through
    #[arg(long, value_name = "FILE", requires = "ffi", conflicts_with = "expect")]
    pub baseline: Option<PathBuf>,
    /// An argument for that program; may be repeated [default: those of --ffi-arg]
    #[arg(long, value_name = "ARG", requires = "baseline", allow_hyphen_values = true)]
    pub baseline_arg: Vec<String>,
    /// Like --sabotage, for the baseline
    #[arg(long, value_name = "FAULT", requires = "baseline")]
    pub baseline_sabotage: Option<String>,
}

#[derive(Debug, Args)]
pub struct CompilerPair {
    /// gcc, clang-gnu, clang-msvc, cl, rustc-gnu, rustc-msvc, zig, fpc; for sysv gcc, clang, rustc, zig; a toolchain's FILE.toml;
    /// or any of those as 'NAME=PATH FLAGS'
    #[arg(long, value_name = "COMPILER")]
    pub caller: String,
    /// Likewise
    #[arg(long, value_name = "COMPILER")]
    pub callee: String,
    #[command(flatten)]
    pub rules: RuleChoice,
}

#[derive(Debug, Args)]
pub struct RuleChoice {
    /// The rules to hold it to [default: those that it declares, else common; sysv for an ELF adapter]
    #[arg(long, value_parser = PossibleValuesParser::new(Rules::NAMES).try_map(|name| name.parse::<Rules>()))]
    pub dialect: Option<Rules>,
    /// The optimisation level of whatever is compiled [default: 2]
    #[arg(long, value_name = "0..3", value_parser = value_parser!(u32).range(0..=3))]
    pub opt: Option<u32>,
}

#[derive(Debug, Args)]
pub struct Search {
    /// Fixes every case [default: 1, or a new one with --time]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// How many signatures to draw
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(..=1 << 48))]
    pub cases: Option<u64>,
    /// Leave out these features or conventions, such as fastcall,bitfield; may be repeated
    #[arg(long, value_name = "FEATURES", value_parser = |text: &str| Feature::parse_all(&text.replace(',', " ")))]
    pub without: Vec<Features>,
    /// Explore for this long, such as 90s or 10m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub time: Option<Duration>,
    #[command(flatten)]
    pub jobs: Jobs,
    /// Do one part of the run; `merge` joins the reports
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Let the known failures in this file through
    #[arg(long, value_name = "FILE")]
    pub expect: Option<PathBuf>,
    /// Write what this run finds to that file
    #[arg(long, requires = "expect", conflicts_with = "shard")]
    pub bless: bool,
    /// Stop at the first finding
    #[arg(long, conflicts_with = "bless")]
    pub fail_fast: bool,
    /// Save findings in this folder, and run those that are there first
    #[arg(long, value_name = "DIR")]
    pub regressions: Option<PathBuf>,
    #[command(flatten)]
    pub time_limit: TimeLimit,
}

#[derive(Debug, Args)]
pub struct Jobs {
    /// How many workers run at once; it never changes the verdict [default: one a core]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u16).range(1..=256).try_map(|jobs| NonZeroUsize::try_from(usize::from(jobs))))]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Debug, Args)]
pub struct TimeLimit {
    /// The processor time after which a call counts as hung [default: 2s; 10s for call and magic]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
}

#[derive(Debug, Args)]
pub struct Output {
    /// Also write a report, as .json, .xml (JUnit), .html or .txt; may be repeated
    #[arg(long, value_name = "FILE")]
    pub report: Vec<ReportFile>,
    /// Write each finding into this folder as a stand-alone C program
    #[arg(long, value_name = "DIR")]
    pub reproducers: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Selftest {
    /// The seed for the broken FFIs
    #[arg(long, value_name = "N", default_value_t = callconv_suite::Options::SEED)]
    pub seed: u64,
    /// Only `callee`, `mismatch`, `ffi`, or the broken FFIs whose names hold this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub only: String,
    /// Run on the platform of this dialect, in each dialect that it has
    #[arg(long, value_parser = dialect())]
    pub dialect: Option<Dialect>,
    #[command(flatten)]
    pub jobs: Jobs,
}

#[derive(Debug, Args)]
pub struct Merge {
    /// The JSON report of every shard
    #[arg(required = true)]
    pub shards: Vec<PathBuf>,
    /// Also write a report, as .json, .xml (JUnit), .html or .txt; may be repeated
    #[arg(long, value_name = "FILE")]
    pub report: Vec<ReportFile>,
}

#[derive(Debug, Args)]
pub struct ListRules {
    /// Only the rule with this name, or the group before the dot, such as fastcall
    pub rule: Option<String>,
    /// Only what this dialect says
    #[arg(long, value_parser = dialect())]
    pub dialect: Option<Dialect>,
    /// Print the manual's page of rules
    #[arg(long)]
    pub markdown: bool,
}

#[derive(Debug, Args)]
pub struct Scoreboard {
    /// The JSON report of a run, for each column
    #[arg(required = true, value_name = "REPORT.json")]
    pub reports: Vec<PathBuf>,
    /// Also write it, as .html, .md or .json; may be repeated
    #[arg(long, value_name = "FILE")]
    pub report: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Explain {
    /// C declarations, of which the last function is explained; - reads standard input
    pub declarations: String,
    /// Whose rules apply
    #[arg(long, default_value = "msvc", value_parser = dialect())]
    pub dialect: Dialect,
}

#[derive(Debug, Args)]
pub struct Inspect {
    pub dll: PathBuf,
    /// Show just these, with their evidence and declarations
    pub exports: Vec<String>,
}

#[derive(Debug, Args)]
pub struct Call {
    /// A path, or the name of a system library, such as kernel32.dll or libc.so.6
    pub dll: String,
    /// The function's C declaration, after any types that it needs
    pub prototype: String,
    /// A value for each parameter; put -- before them if one starts with a dash and is no number
    #[arg(allow_negative_numbers = true)]
    pub arguments: Vec<String>,
    /// The export, if that is not the declared name: a mangled name, or #ORDINAL
    #[arg(long, value_name = "NAME")]
    pub export: Option<String>,
    /// Whose rules apply [default: msvc, or sysv for a shared object]
    #[arg(long, value_parser = dialect())]
    pub dialect: Option<Dialect>,
    #[command(flatten)]
    pub time_limit: TimeLimit,
}

#[derive(Debug, Args)]
pub struct Magic {
    pub expression: String,
    #[command(flatten)]
    pub time_limit: TimeLimit,
}

fn dialect() -> impl TypedValueParser<Value = Dialect> {
    PossibleValuesParser::new(Dialect::ALL.map(Dialect::name)).try_map(|name| name.parse::<Dialect>())
}

fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration < Duration::from_millis(1) => Err("it must be at least 1ms".into()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}
