//! The faulty callees of `faulty.c`, under the guard.

use callconv_abi::{Check, Dialect, Platform};
use callconv_protocol::Job;
use callconv_suite::worker::{Judged, Worker};
use callconv_suite::{Error, Suite};

use super::{Injected, Selftest};
use crate::Task;

/// A callee, the check that it must fail, and what the diagnosis must say.
type Faulty = (&'static str, Check, &'static str);

const EVERYWHERE: &[Faulty] = &[
    ("pops_too_much", Check::Stack, "popped 12 bytes, not 8"),
    ("pops_too_little", Check::Stack, "popped 4 bytes, not 8"),
    ("pops_nothing", Check::Stack, "popped 0 bytes: it looks like cdecl"),
    ("returns_with_wild_esp", Check::Stack, "wild ESP"),
    ("ruins_every_register", Check::Stack, "wild ESP"),
    ("overwrites_ebx", Check::Register, "EBX"),
    ("overwrites_esi", Check::Register, "ESI"),
    ("overwrites_edi", Check::Register, "EDI"),
    ("overwrites_ebp", Check::Register, "EBP"),
    ("sets_direction_flag", Check::Register, "direction flag"),
    ("changes_mxcsr", Check::Register, "MXCSR"),
    ("leaks_x87_value", Check::X87, "depth is 1"),
    ("leaves_mmx_mode_on", Check::X87, "depth is 8"),
    ("changes_x87_rounding", Check::X87, "control word"),
    ("writes_above_its_arguments", Check::Stack, "4 bytes above"),
    ("writes_through_null", Check::Crash, "access violation"),
    ("runs_an_illegal_instruction", Check::Crash, "illegal instruction"),
    ("overflows_the_stack", Check::Crash, "stack overflow"),
    ("exits_the_process", Check::Crash, "the process ended"),
    ("hangs", Check::Hang, "never"),
];

fn only_on(platform: Platform) -> &'static [Faulty] {
    match platform {
        Platform::Windows => &[
            ("leaves_a_handler_linked", Check::Register, "FS:[0]"),
            ("crashes_with_wild_esp", Check::Crash, "the process ended"),
        ],
        Platform::Linux => &[("crashes_with_wild_esp", Check::Crash, "access violation")],
    }
}

/// One worker takes them all for as long as it lives, which shows that the guard carries on after each.
pub(super) fn run(suite: &Suite<'_>, dialect: Dialect) -> Result<Selftest, Error> {
    let mut selftest = Selftest::default();
    let mut living: Option<Worker<'_>> = None;
    for &(name, check, words) in only_on(suite.platform).iter().chain(EVERYWHERE) {
        let mut worker = living.take().map_or_else(|| suite.start_core(), Ok)?;
        let Judged { verdict, survived } =
            worker.judge(Job::Task(Task::CallFaulty { dialect, name: name.into() }), suite.options.timeout / 8)?;
        living = survived.then_some(worker);
        let fault = verdict.failures().first().map(|failure| &failure.fault);
        selftest.faults.push(Injected {
            kind: "callee",
            name: format!("{dialect} {name}"),
            caught: fault.is_some_and(|fault| fault.check == check && fault.observed.contains(words)),
            diagnosis: fault.map_or("nothing was noticed".into(), |fault| fault.observed.clone()),
            rule: None,
            survived: None,
        });
    }
    Ok(selftest)
}
