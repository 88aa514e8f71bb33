//! Does the same jobs over and over, and says how much memory the process then holds.

use callconv_cases::Case;
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEM_PRIVATE, MEMORY_BASIC_INFORMATION, VirtualQuery};

use crate::run::{Bench, Observer, Unusable};
use crate::watchdog;
use crate::wire::{Laps, Verdict};

/// Runs `cases` in order, `laps` times, unless one does not pass.
pub(crate) fn run_laps(bench: &Bench<'_>, cases: &[Case], laps: u64) -> Result<Laps, Unusable> {
    bench.keep_declarations();
    for _ in 0..laps {
        for (position, case) in cases.iter().enumerate() {
            watchdog::pulse();
            match bench.run(case, None, &Observer::quiet())? {
                Verdict::Passed => {}
                verdict => return Ok(Laps::Stopped { position: Some(position), verdict }),
            }
        }
    }
    Ok(Laps::Done { committed_bytes: committed_bytes() })
}

/// The process's own memory, whichever allocator it came from.
fn committed_bytes() -> u64 {
    let (mut address, mut total) = (Some(0_usize), 0);
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: any address may be asked about, and the record has the size that is given.
    let describe = |address: usize, region: &mut _| unsafe { VirtualQuery(address as _, region, size_of_val(region)) };
    while let Some(start) = address.filter(|start| describe(*start, &mut region) != 0) {
        if region.State == MEM_COMMIT && region.Type == MEM_PRIVATE {
            total += region.RegionSize as u64;
        }
        address = start.checked_add(region.RegionSize);
    }
    total
}
