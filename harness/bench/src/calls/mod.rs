//! The benchmark's two commands, and its report.

mod libffi;
mod named;
mod random;
mod subject;
mod timing;

use std::hint::black_box;

use callconv_abi::Dialect;
use callconv_thunk::{Library, Plan};
use libffi::Libffi;
use subject::Subject;
use timing::{Loop, geometric_mean, race};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// gcc builds the callees, and libffi too.
const DIALECT: Dialect = if cfg!(windows) { Dialect::Gnu } else { Dialect::Sysv };

pub fn measure(path: &str) -> Outcome<()> {
    // SAFETY: the DLL has only the C runtime's start-up code.
    let dll = unsafe { Library::open(path) }?;
    let libffi = Libffi::find_in(&dll)?;
    let named = named::all(&dll, &libffi)?;
    let (random, left_out) = random::subjects(&dll, &libffi)?;

    heading("call", "plain", "3x", Some(("guarded", "1x")));
    let times = race(&named.iter().map(|named| named.loops()).collect::<Vec<_>>());
    for (named, [direct, libffi, plain, guarded]) in named.iter().zip(times) {
        row(named.title, Some(direct), libffi, &[plain, guarded]);
    }
    let times = race(&random.iter().map(Subject::loops).collect::<Vec<_>>());
    let [theirs, plain, guarded] = [0, 1, 2].map(|column| geometric_mean(times.iter().map(|row| row[column])));
    row(&format!("{} random, geometric mean", random.len()), None, theirs, &[plain, guarded]);

    println!();
    heading("callback", "callconv", "2x", None);
    for named in &named {
        if let Some((ours, theirs)) = named.callbacks(&dll, &libffi)? {
            let loops = [named.subject.target, theirs, ours.address()].map(|target| named.compiled_loop(target));
            let [direct, theirs, ours] = race(&[loops])[0];
            row(named.title, Some(direct), theirs, &[ours]);
        }
    }

    let preparations: Vec<_> = random.iter().map(|subject| [prepare_loop(subject)]).collect();
    println!("\nPlan::new and its drop: {:.0} ns", geometric_mean(race(&preparations).iter().map(|[time]| *time)));
    println!("{left_out} random signatures were passed over because libffi gets them wrong.");
    Ok(())
}

fn prepare_loop(subject: &Subject) -> Loop<'_> {
    let prepare = || black_box(Plan::new(black_box(&subject.signature), DIALECT)).is_ok();
    Loop::new(1, move |count| (0..count).map(|_| u32::from(prepare())).sum())
}

fn heading(kind: &str, ours: &str, goal: &str, second: Option<(&str, &str)>) {
    let columns = [(ours, goal)].into_iter().chain(second);
    let columns: String = columns.map(|(name, goal)| format!("{name:>10}{:>9}", format!("goal {goal}"))).collect();
    println!("{:<30}{:>8}{:>8}{columns}", format!("ns a {kind}"), "direct", "libffi");
}

fn row(title: &str, direct: Option<f64>, libffi: f64, ours: &[f64]) {
    let direct = direct.map_or_else(String::new, |time| format!("{time:.2}"));
    let ours: String = ours.iter().map(|time| format!("{time:>10.2}{:>8.2}x", libffi / time)).collect();
    println!("{title:<30}{direct:>8}{libffi:>8.2}{ours}");
}
