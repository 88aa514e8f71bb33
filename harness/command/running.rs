//! `run`, `compare`, `replay` and `selftest`.

use std::path::{Path, PathBuf};

use callconv_cases::fixtures;
use callconv_compile::Toolchain;
use callconv_suite::report::{Ending, count};
use callconv_suite::store::{Expectations, Origin, Saved};
use callconv_suite::{Finding, Options, Report, Rules, Shard, Subject, Suite};

use crate::arguments::{Output, Replay, Search, Selftest};
use crate::installation::Installation;
use crate::output::{Printout, say};
use crate::recent::Recent;
use crate::subject::Choice;
use crate::{Outcome, all_of, calling, inputs, progress, recent, report};

pub fn run(choice: &Choice, baseline: Option<&Choice>, search: &Search, output: &Output) -> Outcome<Printout> {
    let mut options = options(search)?;
    let installation = Installation::prepare(choice.platform(options.expectations.as_ref().and_then(|it| it.dialect)))?;
    let subject = choice.resolve(&installation, &mut options)?;
    options.baseline = baseline.map(|baseline| baseline.resolve(&installation, &mut options)).transpose()?;
    let inputs = inputs::describe(choice, baseline, &options)?;
    if search.time.is_some() {
        say(format_args!("exploring from seed {}", options.seed));
    }
    let suite = installation.suite(subject, options);
    let explain = |error| baseline.filter(|baseline| baseline.is_blamed_by(&error)).unwrap_or(choice).explain(error);
    let mut report = Report { inputs, ..progress::show_while("cases", || suite.run()).map_err(explain)? };
    if !choice.names_anything() && suite.options.shard.index == 1 && report.ending != Ending::Interrupted {
        calling::exercise_magic(&suite, &mut report)?;
    }

    let mut blessing = Ok(());
    if let Some(path) = search.expect.as_deref().filter(|_| search.bless) {
        blessing = Expectations::bless(path, &report).map_err(Into::into);
        if blessing.is_ok() {
            let listed = report.findings.iter().filter(|finding| finding.entry().is_some()).count() as u64;
            say(format_args!("added {} to {}", count(listed, "known failure"), path.display()));
            report.mark_blessed();
        }
    }
    let kept = keep(&suite, choice, &report, output, search.regressions.as_deref());
    let doubt = report.doubt().map_or(Ok(()), |doubt| Err(doubt.into()));
    let has_failed = report.has_failed();
    let has_fixtures = report.dialects.iter().all(|rules| rules.dialects()[0].is_c());
    let own_fault =
        if has_failed && !choice.names_anything() && has_fixtures { Err(own_fault(&suite).into()) } else { Ok(()) };
    Ok(Printout::new(report, has_failed).with_trouble(all_of([kept, blessing, doubt, own_fault])))
}

/// With nothing named, both ends of every call are callconv's own.
fn own_fault(suite: &Suite<'_>) -> String {
    let dialects = callconv_fixtures::dialects(suite.platform);
    let compilers: Vec<&str> = dialects.clone().filter_map(callconv_fixtures::compiler).collect();
    let variables: Vec<String> = dialects.map(|it| format!("CC_{}", it.rust_target().replace('-', "_"))).collect();
    format!(
        "the thunk core disagrees with its own fixtures. The fault is callconv's and not yours, unless CFLAGS changed the \
         ABI. Please report the findings above, with this line:\n  callconv {} on {}, with fixtures by {}\n\
         Until then, build callconv with another compiler in {}.",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::OS,
        compilers.join(" and "),
        variables.join(" or "),
    )
}

fn options(search: &Search) -> Outcome<Options> {
    let defaults = Options::default();
    if search.time.is_some() && search.shard.is_some() && search.seed.is_none() {
        return Err("the shards of a hunt must share a seed; give --seed".into());
    }
    let expectations =
        search.expect.as_deref().filter(|path| !search.bless || path.exists()).map(Expectations::read).transpose()?;
    let saved = search.regressions.as_deref().map(Saved::read_all).transpose()?.unwrap_or_default();
    Ok(Options {
        seed: search.seed.or(search.time.map(|_| fastrand::u32(..).into())).unwrap_or(defaults.seed),
        cases: search.cases,
        without: search.without.iter().copied().collect(),
        time: search.time,
        jobs: search.jobs.jobs.unwrap_or(defaults.jobs),
        shard: search.shard.unwrap_or(Shard::WHOLE),
        timeout: search.time_limit.timeout.unwrap_or(defaults.timeout),
        expectations,
        bless: search.bless,
        most_findings: if search.fail_fast { 1 } else { defaults.most_findings },
        regressions: saved.into_iter().map(|saved| saved.finding).collect(),
        ..defaults
    })
}

/// Writes every file that was asked for. One that cannot be written does not keep the others from it.
fn keep(
    suite: &Suite<'_>,
    choice: &Choice,
    report: &Report,
    output: &Output,
    regressions: Option<&Path>,
) -> Outcome<()> {
    let mut outcomes = vec![write_outputs(suite, report, output)];
    let is_clean = report.findings.is_empty() && report.uncovered.is_empty();
    let origin = if is_clean { Origin::default() } else { choice.origin(report, suite.platform) };
    let save = |finding: &Finding| Some(Saved::new(finding.entry()?, origin.clone()));
    outcomes.extend(
        report.findings.iter().chain(&report.uncovered).filter_map(save).map(|it| recent::remember(&it, choice)),
    );
    for saved in report.findings.iter().filter_map(save) {
        // A file that is already there may hold someone's comments.
        let is_new = |folder: &&Path| {
            !suite.options.regressions.iter().any(|old| old.id == saved.finding.id)
                && !Saved::path(folder, &saved.finding.id).exists()
        };
        outcomes.extend(regressions.filter(is_new).map(|folder| Ok(saved.write(folder)?)));
    }
    all_of(outcomes)
}

fn write_outputs(suite: &Suite<'_>, report: &Report, output: &Output) -> Outcome<()> {
    let reproducers = output.reproducers.as_deref().map(|folder| report::write_reproducers(suite, report, folder));
    all_of([report::write_files(report, &output.report)].into_iter().chain(reproducers))
}

pub fn replay(replay: Replay) -> Outcome<Printout> {
    let folders = replay.regressions.into_iter().chain([recent::folder()?]);
    let mut paths =
        [PathBuf::from(&replay.finding)].into_iter().chain(folders.map(|folder| Saved::path(&folder, &replay.finding)));
    let unknown = || {
        format!(
            "`{}` is neither a file nor the id of a recent finding; give its file, or --regressions DIR",
            replay.finding
        )
    };
    let Saved { finding, found_in, .. } = Saved::read(&paths.find(|path| path.is_file()).ok_or_else(unknown)?)?;

    let is_bare = |name: &String| Toolchain::built_in().iter().any(|toolchain| toolchain.name == *name);
    let of_a_file = found_in.compiler.iter().chain(&found_in.callee).find(|name| !is_bare(name)).cloned();
    let compiler = found_in.compiler.filter(is_bare);
    let given = Choice { callee: replay.callee, ..Choice::from(replay.subject) };
    let recent = recent::run_for(&finding.id, &given)?;
    let mut choice = match (given.names_anything(), &recent, found_in.ffi) {
        (true, ..) if finding.needs_compiler == Some(false) => given.clone(),
        (true, ..) | (false, None, _) if of_a_file.is_some() && given.compiler.is_none() => {
            let name = of_a_file.unwrap_or_default();
            return Err(format!("it was found with {name}; give that toolchain's file with --cc or --callee").into());
        }
        (true, ..) => Choice { compiler: given.compiler.clone().or(compiler), ..given.clone() },
        (false, Some(recent), _) => recent.choice.clone(),
        (false, None, Some(name)) => {
            return Err(format!("it was found in {name}; give that FFI's adapter with --ffi").into());
        }
        (false, None, None) => Choice { compiler, callee: found_in.callee.filter(is_bare), ..Choice::default() },
    };
    choice.rules = given.rules.or(found_in.dialect).or(Some(finding.witness.0.dialect.into()));
    choice.level = given.level.or(found_in.opt);

    let mut options = Options { regressions: vec![finding], ..Options::default() };
    options.timeout = replay.time_limit.timeout.unwrap_or(options.timeout);
    let unset = recent.iter().flat_map(Recent::search_paths).filter(|(name, _)| std::env::var_os(name).is_none());
    let mut installation = Installation::with_environment(
        choice.platform(None),
        unset.map(|(name, value)| (name.into(), value.into())).collect(),
    )?;
    installation.worker.folder =
        recent.as_ref().map(|it| it.folder.clone()).filter(|it| it.is_dir() && !given.names_anything());
    let suite = installation.suite(choice.resolve(&installation, &mut options)?, options);
    let mut report = suite.replay().map_err(|error| choice.explain(error))?;
    let missing = recent.as_ref().map(Recent::missing_variables).unwrap_or_default();
    if report.conforms() && !missing.is_empty() {
        report.notes.push(format!("it was found with these variables, which are not set now: {}", missing.join(" ")));
    }
    if report.ending == Ending::Interrupted {
        return Err(callconv_suite::Error::Interrupted.into());
    }
    let (aftermath, has_findings) = (write_outputs(&suite, &report, &replay.output), !report.conforms());
    Ok(Printout::new(report, has_findings).with_trouble(aftermath))
}

pub fn selftest(arguments: &Selftest) -> Outcome<Printout> {
    let choice = Choice { rules: arguments.dialect.map(Rules::from), ..Choice::default() };
    let installation = Installation::prepare(choice.platform(None))?;
    let mut options = Options { seed: arguments.seed, ..Options::default() };
    options.jobs = arguments.jobs.jobs.unwrap_or(options.jobs);
    let Installation { platform, folder, worker } = &installation;
    let hand =
        callconv_fixtures::dialects(*platform).map(|it| worker.layer.path(&folder.join(fixtures::library("hand", it))));
    let drifting = installation.program(&worker.program, hand.take(1));
    let suite = installation.suite(Subject::Core, options);
    let selftest =
        progress::show_while("faults", || callconv_selftest::driver::run(&suite, &drifting, &arguments.only))?;
    let missed = !selftest.passed();
    Ok(Printout::new(selftest, missed))
}
