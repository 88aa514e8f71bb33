//! The end of a worker: its watchdog for hangs, its crashes, and what it says in the shared file as it dies.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use callconv_abi::Fault;
use callconv_protocol::{Death, Reply, SharedFile};
use callconv_thunk::Crash;
use callconv_thunk::system::{exit_now, module_at, on_unhandled_crash};

const POLL: Duration = Duration::from_millis(20);
/// A longer gap between two readings of the clock means that this thread was not running.
const LONGEST_RUNNING_GAP: Duration = Duration::from_micros(200);

static SHARED: OnceLock<&'static SharedFile> = OnceLock::new();
static PULSE: AtomicU32 = AtomicU32::new(0);
/// In microseconds; 0 while the worker waits for a job.
static TIMEOUT: AtomicU64 = AtomicU64::new(0);

/// Starts watching. The watchdog does nothing until it is given a timeout.
pub(crate) fn start(shared: &'static SharedFile) {
    SHARED.get_or_init(|| shared);
    on_unhandled_crash(|crash| {
        record_site(&crash);
        die(Some(Death::Exception(crash.code)))
    });
    std::thread::spawn(move || {
        loop {
            let pulse = PULSE.load(Relaxed);
            std::thread::sleep(POLL);
            if outlasts_timeout(shared, pulse) {
                die(Some(Death::Hang));
            }
        }
    });
}

/// The crash as a fault. Its site goes into the shared file.
pub(crate) fn fault_of(crash: &Crash) -> Fault {
    record_site(crash);
    crash.fault()
}

/// It uses no heap memory, since the crash may have left the heap's lock taken.
fn record_site(crash: &Crash) {
    let mut name = [0; 64];
    let offset = module_at(crash.address, &mut name).unwrap_or_default();
    SHARED.get().inspect(|shared| shared.set_crash_site(&name, offset as u32));
}

/// Ends the run over a fault of the adapter's, from a place that cannot return an error.
pub(crate) fn give_up(reason: String) -> ! {
    SHARED.get().inspect(|shared| shared.answer::<()>(&Reply::Unusable(reason)));
    die(None)
}

/// Notes that a new step has begun.
pub(crate) fn pulse() {
    PULSE.store(PULSE.load(Relaxed).wrapping_add(1), Relaxed);
}

/// Sets how long a step may take. Zero means for ever.
pub(crate) fn set_timeout(timeout: Duration) {
    pulse();
    TIMEOUT.store(timeout.as_micros() as u64, Relaxed);
}

/// Spins until the step ends or this thread has itself run for as long as the timeout. The stuck thread was
/// offered as much, so a loaded, swapping or suspended machine cannot make a step look hung.
fn outlasts_timeout(shared: &SharedFile, pulse: u32) -> bool {
    let (mut ran, mut last) = (Duration::ZERO, Instant::now());
    loop {
        shared.beat();
        let timeout = Duration::from_micros(TIMEOUT.load(Relaxed));
        if timeout.is_zero() || PULSE.load(Relaxed) != pulse {
            return false;
        }
        if ran > timeout {
            return true;
        }
        let now = Instant::now();
        ran += (now - last).min(LONGEST_RUNNING_GAP);
        last = now;
    }
}

/// Ends the process at once. The FFI's exit handlers do not run, since they could hang on whatever it broke.
pub(crate) fn die(death: Option<Death>) -> ! {
    if let (Some(shared), Some(death)) = (SHARED.get(), death) {
        shared.set_death(death);
    }
    exit_now(death.is_some().into())
}
