//! Starts a run on real workers.

use std::sync::atomic::Ordering::Relaxed;

use callconv_abi::Scalar;
use callconv_cases::{Abilities, Feature, Rules, Scope};
use callconv_compile::{Compiler, Toolchain};

use crate::run::{self, Target};
use crate::runner::{Compilers, Runner, Workers};
use crate::{Error, Options, Report, Subject, Suite};

impl Suite<'_> {
    /// Runs the suite. If it is stopped, the report covers what was done by then.
    pub fn run(&self) -> Result<Report, Error> {
        self.in_parallel(|| self.with_examined_compilers()?.run_as_it_is())
    }

    fn run_as_it_is(&self) -> Result<Report, Error> {
        let workers = Workers::new(self);
        let scopes = self.scopes(&workers)?;
        let old_suite = self.options.baseline.clone().map(|subject| {
            let options = Options { rules: Some(scopes[0].rules), ..run::for_baseline(workers.kind(), &self.options) };
            Self { subject, options, ..self.clone() }
        });
        let old_workers = old_suite.as_ref().map(Workers::new);
        let baseline = match old_suite.as_ref().zip(old_workers.as_ref()) {
            Some((suite, runner)) => Some(Target { runner, scopes: suite.scopes(runner)?, options: &suite.options }),
            None => None,
        };
        let target = Target { runner: &workers, scopes, options: &self.options };
        run::run(target, baseline, self.control).map(|report| self.annotate(report, &workers))
    }

    /// Runs only [`Options::regressions`].
    pub fn replay(&self) -> Result<Report, Error> {
        let suite = self.with_examined_compilers()?;
        let workers = Workers::new(&suite);
        let target = Target { runner: &workers, scopes: suite.scopes(&workers)?, options: &suite.options };
        run::replay(target, self.control).map(|report| suite.annotate(report, &workers))
    }

    /// The same run, once its compilers have been asked what they lack.
    fn with_examined_compilers(&self) -> Result<Self, Error> {
        let examine = |compiler: &Compiler| compiler.examined(self.options.level);
        let (caller, subject) = rayon::join(
            || self.options.compiler.as_ref().map(examine).transpose(),
            || match &self.subject {
                Subject::Callee(callee) => examine(callee).map(Subject::Callee),
                other => Ok(other.clone()),
            },
        );
        self.control.check()?;
        Ok(Self { options: Options { compiler: caller?, ..self.options.clone() }, subject: subject?, ..self.clone() })
    }

    /// Adds what only the real workers know.
    fn annotate(&self, mut report: Report, workers: &Workers<'_>) -> Report {
        if let Subject::Ffi { sabotage: Some(sabotage), .. } = &self.subject {
            report.subject += &format!(", with the fault {sabotage}");
        }
        let missing = self.missing_fixtures().filter(|_| self.options.compiler.is_none());
        report.notes.extend(missing.map(|missing| format!("not run: {missing}")));
        let without = self.options.without;
        report.notes.extend((!without.is_empty()).then(|| format!("left out by option: {}", Feature::spell(without))));
        for compiler in Compilers::named_in(self).iter().flat_map(Compilers::each) {
            let name = compiler.name();
            let lacks =
                compiler.lacks.iter().map(|(lack, complaint)| format!("not run: {name} lacks {lack} ({complaint})"));
            let unchecked = format!("not checked: how {name} decorates names");
            report.notes.extend(lacks.chain(compiler.toolchain.plain_exports.then_some(unchecked)));
        }
        report.notes.extend(workers.note());
        report.restarted_workers = self.control.killed_workers.load(Relaxed);
        report
    }

    /// What can be tried, under which rules.
    fn scopes(&self, workers: &Workers<'_>) -> Result<Vec<Scope>, Error> {
        let is_foreign = matches!(self.subject, Subject::Ffi { .. });
        let mut abilities = workers.abilities()?;
        let mut toolchains = Vec::new();
        if let Some(compilers) = Compilers::named_in(self) {
            toolchains.extend(compilers.each().map(|it| it.toolchain));
            if !is_foreign {
                let mut features = compilers.each().fold(abilities.calls, |features, it| features & it.features());
                let sizes: Vec<u32> = compilers.each().map(|it| Scalar::LongDouble.size(it.dialect())).collect();
                // They would not even mean the same type.
                if sizes.iter().any(|size| *size != sizes[0]) {
                    features -= Feature::LongDouble;
                }
                let name = if compilers.callee.is_some() { compilers.name() } else { abilities.name };
                abilities = Abilities::both_ways(name, features);
            }
        }
        self.leave_out(&mut abilities)?;
        // An adapter that serves both platforms may name its dialect on the other one.
        let declared = abilities.dialect.filter(|rules| rules.platform() == self.platform);
        let all: Vec<Rules> = match self.chosen_rules(&toolchains)?.or(declared) {
            Some(rules) => vec![rules],
            None if is_foreign => vec![Rules::default_on(self.platform)],
            None => callconv_fixtures::dialects(self.platform).map(Rules::from).collect(),
        };
        let scopes: Vec<Scope> = all.into_iter().map(|rules| Scope { rules, abilities: abilities.clone() }).collect();
        if scopes[0].is_empty() {
            return Err(Error::NothingChecked(format!(
                "{} declares nothing that the {} dialect has",
                abilities.name, scopes[0].rules
            )));
        }
        Ok(scopes)
    }

    fn leave_out(&self, abilities: &mut Abilities) -> Result<(), Error> {
        let Options { without, expectations, bless, .. } = &self.options;
        let blessed = expectations.as_ref().filter(|_| !bless).map(|it| it.supports.abilities()).unwrap_or_default();
        let guarded = *without & (blessed.calls | blessed.callbacks);
        if !guarded.is_empty() {
            return Err(Error::Usage(format!(
                "the known failures were blessed with {}; to leave that out, bless them again with the same --without",
                Feature::spell(guarded)
            )));
        }
        [&mut abilities.calls, &mut abilities.callbacks, &mut abilities.lookup]
            .into_iter()
            .for_each(|it| *it -= *without);
        Ok(())
    }

    /// The rules that the options ask for: by name, through the known failures, or through the compilers.
    fn chosen_rules(&self, toolchains: &[&Toolchain]) -> Result<Option<Rules>, Error> {
        let (options, platform) = (&self.options, self.platform);
        let refuse = |problem: String| Err(Error::Usage(problem));
        let of_file = options.expectations.as_ref().and_then(|expectations| expectations.dialect);
        if let Some((asked, blessed)) = options.rules.zip(of_file).filter(|(asked, blessed)| asked != blessed) {
            return refuse(format!(
                "the known failures are for the {blessed} dialect, not {asked}; keep one file for each"
            ));
        }
        if let Some(alien) = toolchains.iter().find(|it| it.dialect.platform() != platform) {
            return refuse(format!(
                "{} builds for {}, and this run is on {platform}",
                alien.name,
                alien.dialect.platform()
            ));
        }
        // Where no rules are common to two compilers, the caller's put their differences into words.
        let common = Rules::default_on(platform);
        let are_common = toolchains.iter().all(|it| common.dialects().contains(&it.dialect));
        let shared = |callers, callees| if callers != callees && are_common { common } else { callers };
        let of_compilers = toolchains.iter().map(|it| Rules::from(it.dialect)).reduce(shared);
        match (options.rules.or(of_file).or(of_compilers), toolchains.first()) {
            (Some(rules), _) if rules.platform() != platform => {
                refuse(format!("the {rules} dialect belongs to {}, and this run is on {platform}", rules.platform()))
            }
            (Some(rules), Some(Toolchain { name, dialect, .. })) if !rules.dialects().contains(dialect) => {
                refuse(format!("{name} does not follow the {rules} dialect; use --dialect common or {dialect}"))
            }
            (rules, _) => Ok(rules),
        }
    }
}
