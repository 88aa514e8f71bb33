//! Divides a run into legs, one for each witness, and the legs into chunks. Nothing here depends on the number of
//! workers or on timing, so neither does the verdict.

use std::ops::Range;

use callconv_abi::Dialect;
use callconv_cases::{Corpus, Feature, Rules, Scope};
use callconv_engine::course::{CompiledCourse, Course};
use callconv_engine::ledger::CAPACITY;
use callconv_fixtures::{SIGNATURES, SIGNATURES_PER_DLL};

use crate::batch::Compilers;
use crate::{Error, Subject, Suite};

/// The default numbers of signatures. A program's cases cost a hundred times as much as a DLL's.
const IN_PROCESS_CASES: u64 = 200_000;
const PROGRAM_CASES: u64 = 20_000;
const NEWLY_COMPILED: u64 = 2_000;
/// The core meets each built-in signature with this many sets of values in each direction.
const CORE_ROUNDS: u64 = 24;
/// A runtime may never free a declaration; LuaJIT has room for about 1,500 cases' worth.
pub(crate) const PROGRAM_LIFETIME: u64 = 800;
/// Large enough to hide the linker's start, and small enough for the compiler's own tables.
const BATCH: u64 = 250;
/// Stands for no end in a run by time.
const ENDLESS: u64 = 1 << 56;

/// Where the other end of a leg's calls comes from.
#[derive(Debug)]
pub(crate) enum Witness {
    Probe,
    BuiltIn(Dialect),
    NewlyCompiled(Box<Compilers>),
}

#[derive(Debug)]
pub(crate) struct Leg {
    /// The witness, as reports name it.
    pub(crate) name: String,
    pub(crate) witness: Witness,
    pub(crate) course: Course,
    /// The cases that have yet to be handed out.
    pub(crate) remaining: Range<u64>,
}

impl Leg {
    /// The next chunk. Those of early rounds are small, so that a common fault is known before much is spent on it.
    pub(crate) fn next_chunk(&mut self, round: u32, is_program: bool) -> Option<Range<u64>> {
        let each = self.course.compiled.map_or(1, |compiled| compiled.cases_each);
        let start = self.remaining.start;
        let signatures = match self.witness {
            Witness::Probe => 256 << (2 * round.min(3)),
            Witness::BuiltIn(_) => SIGNATURES_PER_DLL - start / each % SIGNATURES_PER_DLL,
            Witness::NewlyCompiled(_) => {
                if round == 0 {
                    BATCH / 5
                } else {
                    BATCH
                }
            }
        };
        let most = if is_program { PROGRAM_LIFETIME } else { CAPACITY as u64 };
        self.remaining.start = self.remaining.end.min(start + signatures.min(most / each) * each);
        Some(start..self.remaining.start).filter(|chunk| !chunk.is_empty())
    }
}

impl Suite<'_> {
    /// The compilers that the options name.
    pub(crate) fn compilers(&self) -> Option<Compilers> {
        let callee = if let Subject::Callee(callee) = &self.subject { Some(callee.clone()) } else { None };
        Some(Compilers { caller: self.options.compiler.clone()?, callee, level: self.options.level })
    }

    /// The legs of this run. `scopes` has one for each dialect that the core is tried in, and otherwise just one.
    pub(crate) fn legs(&self, scopes: &[Scope]) -> Result<Vec<Leg>, Error> {
        let options = &self.options;
        let asked = options.cases.or(options.time.map(|_| ENDLESS / 64));
        let leg = |name: String, witness, scope: &Scope, signatures: u64, compiled: Option<CompiledCourse>| {
            let part =
                |index: u64| (u128::from(signatures) * u128::from(index) / u128::from(options.shard.count)) as u64;
            let each = compiled.map_or(1, |compiled| compiled.cases_each);
            let remaining = part(options.shard.index - 1) * each..part(options.shard.index) * each;
            Leg { name, witness, course: Course { scope: scope.clone(), seed: options.seed, compiled }, remaining }
        };
        let built_in = |dialect: Dialect, scope: &Scope, signatures: u64, rounds: u64| {
            let name = callconv_fixtures::compiler(dialect).ok_or(Error::NotBuilt(dialect))?;
            let corpus = callconv_fixtures::corpus(dialect);
            let compiled =
                CompiledCourse { corpus, dialect, length: SIGNATURES, cases_each: 2 * rounds, both_ways: true };
            Ok(leg(name.to_owned(), Witness::BuiltIn(dialect), scope, signatures, Some(compiled)))
        };
        let scope = &scopes[0];

        if let Some(compilers) = self.compilers() {
            let features =
                scope.features(callconv_cases::Direction::Call, Default::default()) | scope.abilities.callbacks;
            let features = features & compilers.caller.kind.features();
            let features = if scope.rules == Rules::Msvc { features } else { features - Feature::Vectorcall };
            if features.is_disjoint(Feature::CONVENTIONS) {
                return Err(Error::NothingChecked("the FFI and the compiler have no convention in common".into()));
            }
            let corpus = Corpus { seed: options.seed, features, rules: scope.rules };
            let (dialect, both_ways) = (compilers.caller.kind.dialect(), compilers.callee.is_none());
            let compiled = CompiledCourse { corpus, dialect, length: ENDLESS, cases_each: 4, both_ways };
            return Ok(vec![leg(
                compilers.name(),
                Witness::NewlyCompiled(compilers.into()),
                scope,
                asked.unwrap_or(NEWLY_COMPILED),
                Some(compiled),
            )]);
        }

        let each_dialect =
            scopes.iter().flat_map(|scope| scope.rules.dialects().iter().map(move |dialect| (*dialect, scope)));
        if !self.is_foreign() {
            let count = each_dialect.clone().count() as u64;
            let share = |position: u64| asked.map_or(SIGNATURES, |asked| (asked + count - 1 - position) / count);
            let rounds = (CORE_ROUNDS * SIGNATURES / share(0).max(1)).clamp(1, CORE_ROUNDS);
            return each_dialect
                .zip(0..)
                .map(|((dialect, scope), position)| built_in(dialect, scope, share(position), rounds))
                .collect();
        }
        let total = asked.unwrap_or(if self.is_program() { PROGRAM_CASES } else { IN_PROCESS_CASES });
        let compiled = SIGNATURES.min(total / 16);
        // Under common rules, one compiler is enough.
        let built = each_dialect
            .filter(|(dialect, _)| scope.rules != Rules::Common || callconv_fixtures::compiler(*dialect).is_some());
        let mut legs =
            built.map(|(dialect, scope)| built_in(dialect, scope, compiled, 1)).collect::<Result<Vec<_>, Error>>()?;
        legs.insert(0, leg("the probe".into(), Witness::Probe, scope, total - compiled * legs.len() as u64, None));
        Ok(legs)
    }
}
