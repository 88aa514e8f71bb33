//! Runs the suite from a user's own test, on an FFI that is linked into it.

use std::cell::Cell;

use callconv_judge::{Ffi, NoExtension, is_worker, serve};
use callconv_protocol::Adapter;
use callconv_thunk::system::PLATFORM;

use crate::worker::Launcher;
use crate::{Control, Error, Options, Report, Subject, Suite};

/// The 300 callbacks that can be alive at once need this much.
const STACK_BYTES: usize = 4 << 20;

/// Runs the suite with its default settings, and panics with the report if there is a finding.
/// See [`run_linked`] for how it uses the test that calls it.
#[track_caller]
pub fn assert_conforms(ffi: &dyn Ffi) {
    match run_linked(ffi, Options::default()) {
        Ok(report) if report.conforms() => println!("{report}"),
        Ok(report) => panic!("the FFI does not conform\n\n{report}"),
        Err(error) => panic!("the suite could not run: {error}"),
    }
}

/// Runs the suite on `ffi`. Call it once in a `#[test]`, on the test's own thread.
///
/// So that a crash costs one case, the workers are further copies of this program, each running only this test.
/// In them, the code before this call runs again and the call never returns.
pub fn run_linked(ffi: &dyn Ffi, options: Options) -> Result<Report, Error> {
    if is_worker() {
        serve::<NoExtension>(Ok(ffi));
    }
    thread_local!(static USED: Cell<bool> = const { Cell::new(false) });
    if USED.replace(true) {
        return Err(Error::Usage("a test can run the suite only once; give each run a test of its own".into()));
    }
    let arguments = match std::thread::current().name() {
        Some("main") => std::env::args_os().skip(1).collect(),
        Some(test) => [test, "--exact", "--include-ignored", "--nocapture", "--test-threads=2"].map(Into::into).into(),
        None => return Err(Error::Usage("run the suite on the test's own thread".into())),
    };
    let program = std::env::current_exe().map_err(Error::io("find", "this program".as_ref()))?;
    // With more than one test thread allowed, the test gets a thread of its own, whose stack has this size.
    let environment = vec![("RUST_MIN_STACK".into(), STACK_BYTES.to_string().into())];
    let launcher = Launcher { name: "this test's FFI".into(), program, arguments, environment, ..Launcher::default() };
    let subject = Subject::Ffi { launcher: launcher.clone(), adapter: Adapter::Host, sabotage: None };
    // The test program may have been copied away from where it was built.
    let fixtures = tempfile::tempdir().map_err(Error::io("write in", &std::env::temp_dir()))?;
    for (name, bytes) in callconv_fixtures::FILES {
        crate::store::write_whole(&fixtures.path().join(name), bytes)?;
    }
    Suite {
        platform: PLATFORM,
        launcher: &launcher,
        fixtures: fixtures.path().to_owned(),
        subject,
        options,
        control: &Control::default(),
    }
    .run()
}
