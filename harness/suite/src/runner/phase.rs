//! Divides a run into phases, one for each partner, and the phases into chunks. Nothing here depends on the number
//! of workers or on timing, so neither does the verdict.

use std::ops::Range;

use callconv_abi::Dialect;
use callconv_cases::{Catalogue, Corpus, Direction, Feature, Scenario, Scope};
use callconv_fixtures::{SIGNATURES, SIGNATURES_PER_DLL};
use callconv_protocol::{CompiledSequence, Sequence, Source};

use super::{Compilers, Kind, Partner};
use crate::{Error, Options};

/// The default numbers of signatures. A program's cases cost a hundred times as much as a DLL's.
const IN_PROCESS_CASES: u64 = 200_000;
const PROGRAM_CASES: u64 = 20_000;
const NEWLY_COMPILED: u64 = 2_000;
/// A rare fault that blessing misses would turn some later gate red, so it looks further.
const BLESSING_FACTOR: u64 = 3;
/// The core meets each built-in signature with this many sets of values in each direction.
const CORE_ROUNDS: u64 = 24;
/// Large enough to hide the linker's start, and small enough for the compiler's own tables.
const BATCH: u64 = 250;
const BATCHES_AHEAD: usize = 4;
const FIRST_CHUNK: u64 = 512;
const LEAST_CHUNK: u64 = 8192;
/// Stands for no end in a run by time.
const ENDLESS: u64 = 1 << 56;

/// Cases of one sequence, against one partner.
#[derive(Debug)]
pub(crate) struct Phase {
    /// The partner, as reports name it.
    pub(crate) name: String,
    pub(crate) partner: Partner,
    pub(crate) sequence: Sequence,
    /// The cases that have yet to be handed out.
    pub(crate) remaining: Range<u64>,
    /// The size of the probe's chunks after the first round.
    chunk: Option<u64>,
}

impl Phase {
    /// This shard's part of so many signatures.
    fn new(name: String, partner: Partner, scope: &Scope, source: Source, signatures: u64, options: &Options) -> Self {
        let mut phase = Self {
            name,
            partner,
            sequence: Sequence { scope: scope.clone(), seed: options.seed, source },
            remaining: 0..0,
            chunk: None,
        };
        let (each, shard) = (phase.cases_each(), options.shard);
        let part = |index: u64| (u128::from(signatures) * u128::from(index) / u128::from(shard.count)) as u64 * each;
        phase.remaining = part(shard.index - 1)..part(shard.index);
        phase
    }

    /// So many newly drawn cases, against the probe.
    pub(crate) fn drawn(scope: &Scope, cases: u64, options: &Options) -> Self {
        Self::new("the probe".into(), Partner::Probe, scope, Source::Drawn, cases, options)
    }

    /// The catalogue. It hands out no chunks, since the run picks its cases.
    pub(crate) fn of_catalogue(catalogue: Catalogue, scope: &Scope, partner: Partner) -> Self {
        let against = if let Partner::Compilers(compilers) = &partner { compilers.name() } else { "the probe".into() };
        let sequence = Sequence { scope: scope.clone(), seed: 0, source: Source::Catalogue(catalogue) };
        Self { name: format!("{against}, in the catalogue"), partner, sequence, remaining: 0..0, chunk: None }
    }

    pub(crate) fn catalogue(&self) -> Option<Catalogue> {
        if let Source::Catalogue(catalogue) = self.sequence.source { Some(catalogue) } else { None }
    }

    fn cases_each(&self) -> u64 {
        if let Source::Compiled(compiled) = self.sequence.source { compiled.cases_each } else { 1 }
    }

    /// The next chunk. Those of the first round are small, so that a common fault is known before much is spent on it.
    pub(crate) fn next_chunk(&mut self, round: u32, kind: Kind) -> Option<Vec<u64>> {
        let (each, start) = (self.cases_each(), self.remaining.start);
        let signatures = match self.partner {
            Partner::Probe if round == 0 => FIRST_CHUNK,
            Partner::Probe => *self.chunk.get_or_insert_with(|| even_chunk(self.remaining.end - start, kind)),
            Partner::Compilers(_) if round == 0 => BATCH / 5,
            Partner::Compilers(_) => BATCH,
            Partner::Fixtures(_) | Partner::Fixture(..) if kind == Kind::Model => SIGNATURES_PER_DLL,
            Partner::Fixtures(_) | Partner::Fixture(..) => SIGNATURES,
        };
        self.remaining.start =
            self.remaining.end.min(start + signatures.min(kind.cases_a_worker() as u64 / each) * each);
        (start < self.remaining.start).then(|| (start..self.remaining.start).collect())
    }

    /// The next few chunks, if they have to be compiled. They are not handed out by this.
    pub(crate) fn chunks_to_compile(&self) -> Vec<Vec<u64>> {
        let count = if matches!(self.partner, Partner::Compilers(_)) { BATCHES_AHEAD } else { 0 };
        let size = (BATCH * self.cases_each()) as usize;
        let numbers: Vec<u64> = self.remaining.clone().take(count * size).collect();
        numbers.chunks(size).map(<[u64]>::to_vec).collect()
    }

    /// Cuts a list of cases into tasks of equal size. A task takes as many workers as it needs.
    pub(crate) fn split(&self, numbers: &[u64], kind: Kind) -> Vec<Vec<u64>> {
        let most = match self.partner {
            Partner::Compilers(_) => kind.cases_a_worker().min((BATCH * self.cases_each()) as usize),
            _ => (4 * kind.cases_a_worker()).min(2 * LEAST_CHUNK as usize),
        };
        let size = numbers.len().div_ceil(numbers.len().div_ceil(most).max(1)).max(1);
        numbers.chunks(size).map(<[u64]>::to_vec).collect()
    }
}

/// A worker takes as long to start as 5,000 cases take to run, so chunks are few. They come in eights, which two, four
/// or eight workers finish together.
fn even_chunk(cases: u64, kind: Kind) -> u64 {
    // A hunt cannot end, or say what it has found, in the middle of a chunk.
    let most = (kind.cases_a_worker() as u64).min(if cases > u32::MAX.into() { 4 * LEAST_CHUNK } else { u64::MAX });
    cases.div_ceil(cases.div_ceil(most).max(1).next_multiple_of(8)).max(LEAST_CHUNK).min(most)
}

/// How many cases an FFI meets in a run that is not by time.
pub(crate) fn cases_for(kind: Kind, options: &Options) -> u64 {
    let usual = if kind == Kind::Program { PROGRAM_CASES } else { IN_PROCESS_CASES };
    options.cases.unwrap_or(usual * if options.bless { BLESSING_FACTOR } else { 1 })
}

/// The phases of a run. `scopes` has one for each dialect that the core is tried in, and otherwise just one.
/// Unless the options name the `compilers`, they only stand in for fixtures that the dialect does not have.
pub(crate) fn plan(
    kind: Kind,
    compilers: Option<Compilers>,
    scopes: &[Scope],
    options: &Options,
) -> Result<Vec<Phase>, Error> {
    let (scope, asked) = (&scopes[0], options.cases.or(options.time.map(|_| ENDLESS / 64)));
    let total = asked.unwrap_or(cases_for(kind, options));
    let compiled = SIGNATURES.min(total / 16);
    if let Some(compilers) = compilers {
        if options.compiler.is_some() || kind == Kind::Model {
            return Ok(vec![newly_compiled(compilers, scope, asked.unwrap_or(NEWLY_COMPILED), options)?]);
        }
        return Ok(vec![
            Phase::drawn(scope, total - compiled, options),
            newly_compiled(compilers, scope, compiled, options)?,
        ]);
    }
    let built_in = |dialect: Dialect, scope: &Scope, signatures: u64, rounds: u64| {
        let name = callconv_fixtures::compiler(dialect).ok_or(Error::NotBuilt(dialect))?;
        let corpus = callconv_fixtures::corpus(dialect);
        let compiled =
            CompiledSequence { corpus, dialect, length: SIGNATURES, cases_each: 2 * rounds, both_ways: true };
        Ok(Phase::new(name.into(), Partner::Fixtures(dialect), scope, Source::Compiled(compiled), signatures, options))
    };
    let each_dialect =
        scopes.iter().flat_map(|scope| scope.rules.dialects().iter().map(move |dialect| (*dialect, scope)));
    if kind == Kind::Model {
        let count = each_dialect.clone().count() as u64;
        let share = |position: u64| asked.map_or(SIGNATURES, |asked| (asked + count - 1 - position) / count);
        let rounds = (CORE_ROUNDS * SIGNATURES / share(0).max(1)).clamp(1, CORE_ROUNDS);
        return each_dialect
            .zip(0..)
            .map(|((dialect, scope), position)| built_in(dialect, scope, share(position), rounds))
            .collect();
    }
    // Under common rules, one compiler is enough.
    let built = each_dialect
        .filter(|(dialect, _)| scope.rules.dialects().len() == 1 || callconv_fixtures::compiler(*dialect).is_some());
    let mut phases =
        built.map(|(dialect, scope)| built_in(dialect, scope, compiled, 1)).collect::<Result<Vec<_>, Error>>()?;
    phases.insert(0, Phase::drawn(scope, total - compiled * phases.len() as u64, options));
    Ok(phases)
}

fn newly_compiled(compilers: Compilers, scope: &Scope, signatures: u64, options: &Options) -> Result<Phase, Error> {
    let mut features = scope.features(Direction::Call, Scenario::Plain) | scope.abilities.callbacks;
    if compilers.each().fold(features, |features, it| features & it.features()).is_disjoint(Feature::CONVENTIONS) {
        return Err(Error::NothingChecked("the two ends of a call have no convention in common".into()));
    }
    // What a compiler was found to lack is still drawn, so that it is counted as not run.
    compilers.each().for_each(|it| features |= it.toolchain.features() - it.features() - options.without);
    let features =
        compilers.each().fold(features & scope.rules.features(), |features, it| features & it.toolchain.features());
    let corpus = Corpus { seed: options.seed, features, rules: scope.rules };
    let (dialect, both_ways) = (compilers.caller.dialect(), compilers.callee.is_none());
    let source = Source::Compiled(CompiledSequence { corpus, dialect, length: ENDLESS, cases_each: 4, both_ways });
    Ok(Phase::new(compilers.name(), Partner::Compilers(compilers.into()), scope, source, signatures, options))
}
