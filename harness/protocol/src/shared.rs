//! A file that a worker and the suite both map. The worker writes each outcome there the moment it is known, so a
//! crash loses nothing and costs no system call to prepare for. Replies travel here too, out of reach of whatever
//! the FFI prints.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use callconv_abi::{Check, Convention, RuleSet};
use callconv_cases::Direction;
use callconv_findings::Symptom;
use memmap2::MmapRaw;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Outcome, Record, Reply};

/// The most cases that one job can explore.
pub const CAPACITY: usize = 1 << 17;
const SYMPTOMS: usize = 1 << 16;
/// More than any one case has.
const MOST_SYMPTOMS_EACH: usize = u8::MAX as usize;
const REPLY_BYTES: usize = 1 << 20;

/// The same on 32-bit and 64-bit hosts.
#[repr(C)]
struct Page {
    started: AtomicU32,
    answered: AtomicU32,
    death: AtomicU32,
    reply_length: AtomicU32,
    heartbeat: AtomicU64,
    has_crashed: AtomicU32,
    crash_offset: AtomicU32,
    /// UTF-16, with zeros after it.
    crash_module: [AtomicU16; 64],
    records: [[AtomicU64; 4]; CAPACITY],
    /// Those of each record in turn.
    symptoms: [AtomicU32; SYMPTOMS],
    reply: [AtomicU8; REPLY_BYTES],
}

/// Where a record goes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    record: usize,
    symptom: usize,
}

impl Cursor {
    /// The place after `record`, if there is room for another.
    pub fn after(self, record: &Record) -> Option<Self> {
        let next =
            Self { record: self.record + 1, symptom: self.symptom + record.symptoms.len().min(MOST_SYMPTOMS_EACH) };
        (next.record < CAPACITY && next.symptom + MOST_SYMPTOMS_EACH <= SYMPTOMS).then_some(next)
    }
}

/// What a worker managed to say as it died.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Death {
    /// The watchdog ended it.
    Hang,
    /// An exception with this code, or a signal with this number, went unhandled.
    Exception(u32),
}

/// One side's view of the shared file.
#[derive(Debug)]
pub struct SharedFile(MmapRaw);

impl SharedFile {
    /// The size of the file.
    pub const BYTES: usize = size_of::<Page>();

    /// Maps a file of [`Self::BYTES`].
    pub fn map(file: &File) -> io::Result<Self> {
        let map = MmapRaw::map_raw(file)?;
        if map.len() == Self::BYTES {
            Ok(Self(map))
        } else {
            Err(io::Error::other("the shared file has the wrong size"))
        }
    }

    fn page(&self) -> &Page {
        // SAFETY: the mapping has the page's size and alignment, and atomics may be shared and hold any bits.
        unsafe { &*self.0.as_ptr().cast() }
    }

    /// Forgets the last job.
    pub fn clear(&self) {
        let page = self.page();
        let words = [&page.started, &page.death, &page.has_crashed, &page.reply_length, &page.answered];
        words.iter().for_each(|word| word.store(0, Release));
    }

    /// Writes the record of the last case anew, or that of the next.
    pub fn write(&self, at: Cursor, record: &Record) {
        let [kind, reason] = match record.outcome {
            Outcome::Running => [0, 0],
            Outcome::Judged => [1, 0],
            Outcome::Declined(reason) => [2, reason],
            Outcome::NotRun(reason) => [3, reason],
            Outcome::Avoided => [4, 0],
        };
        let (page, count) = (self.page(), record.symptoms.len().min(MOST_SYMPTOMS_EACH));
        for (cell, symptom) in page.symptoms[at.symptom..].iter().zip(&record.symptoms[..count]) {
            cell.store((symptom.detail << 8) as u32 | symptom.check as u32, Relaxed);
        }
        let [low, high] = record.calls.to_le_bytes();
        let packed = [kind, reason, record.convention as u8, record.direction as u8, low, high, count as u8, 0];
        page.records[at.record][0].store(record.signature, Relaxed);
        page.records[at.record][1].store(u64::from_le_bytes(packed), Relaxed);
        let rules = record.rules.as_u128();
        page.records[at.record][2].store(rules as u64, Relaxed);
        page.records[at.record][3].store((rules >> 64) as u64, Relaxed);
        page.started.store(at.record as u32 + 1, Release);
    }

    /// The record of each case that has started. A wild write by the FFI may have garbled them, so no value is out
    /// of range.
    pub fn records(&self) -> Vec<Record> {
        fn choose<T: Copy>(all: &[T], index: u8) -> T {
            all[usize::from(index) % all.len()]
        }
        let page = self.page();
        let unpack = |word: u32| Symptom { check: choose(&Check::ALL, word as u8), detail: word as i32 >> 8 };
        let mut symptoms = page.symptoms.iter().map(|cell| unpack(cell.load(Relaxed)));
        let read = |slot: &[AtomicU64; 4]| {
            let [kind, reason, convention, direction, low, high, count, _] = slot[1].load(Relaxed).to_le_bytes();
            let outcomes = [
                Outcome::Running,
                Outcome::Judged,
                Outcome::Declined(reason),
                Outcome::NotRun(reason),
                Outcome::Avoided,
            ];
            Record {
                signature: slot[0].load(Relaxed),
                convention: choose(&Convention::ALL, convention),
                direction: choose(&Direction::ALL, direction),
                rules: RuleSet::from_u128_truncated(
                    u128::from(slot[3].load(Relaxed)) << 64 | u128::from(slot[2].load(Relaxed)),
                ),
                calls: u16::from_le_bytes([low, high]),
                outcome: choose(&outcomes, kind),
                symptoms: symptoms.by_ref().take(count.into()).collect(),
            }
        };
        page.records.iter().take(page.started.load(Acquire) as usize).map(read).collect()
    }

    /// Leaves a reply that stands if the worker dies before it can give a later one.
    pub fn draft<T: Serialize>(&self, reply: &Reply<T>) {
        let page = self.page();
        let bytes = serde_json::to_vec(reply).unwrap_or_default();
        if bytes.len() > REPLY_BYTES {
            return self.draft::<()>(&Reply::Unusable(format!(
                "the reply takes {} bytes; the limit is {REPLY_BYTES}",
                bytes.len()
            )));
        }
        page.reply_length.store(0, Release);
        page.reply.iter().zip(&bytes).for_each(|(cell, byte)| cell.store(*byte, Relaxed));
        page.reply_length.store(bytes.len() as u32, Release);
    }

    /// Gives the final reply.
    pub fn answer<T: Serialize>(&self, reply: &Reply<T>) {
        self.draft(reply);
        self.page().answered.store(1, Release);
    }

    /// Whether the reply is final.
    pub fn is_answered(&self) -> bool {
        self.page().answered.load(Acquire) != 0
    }

    /// The latest reply, final or not.
    pub fn reply<T: DeserializeOwned>(&self) -> Option<Reply<T>> {
        let cells = self.page().reply.get(..self.page().reply_length.load(Acquire) as usize)?;
        serde_json::from_slice(&cells.iter().map(|cell| cell.load(Relaxed)).collect::<Vec<u8>>()).ok()
    }

    /// Shows that the watchdog is still running.
    pub fn beat(&self) {
        self.page().heartbeat.fetch_add(1, Relaxed);
    }

    /// How often it has shown that.
    pub fn heartbeat(&self) -> u64 {
        self.page().heartbeat.load(Relaxed)
    }

    /// Notes where the job's first crash happened. `module` is empty if the code there is in none.
    pub fn set_crash_site(&self, module: &[u16], offset: u32) {
        let page = self.page();
        if page.has_crashed.swap(1, Relaxed) == 0 {
            let units = module.iter().copied().chain(std::iter::repeat(0));
            page.crash_module.iter().zip(units).for_each(|(cell, unit)| cell.store(unit, Relaxed));
            page.crash_offset.store(offset, Release);
        }
    }

    /// Such as "at libffi-8.dll+0x1a2b". It holds no address, so it reads the same on every run.
    pub fn crash_site(&self) -> Option<String> {
        let page = Some(self.page()).filter(|page| page.has_crashed.load(Acquire) != 0)?;
        let units: Vec<u16> =
            page.crash_module.iter().map(|cell| cell.load(Relaxed)).take_while(|it| *it != 0).collect();
        Some(match String::from_utf16_lossy(&units) {
            module if module.is_empty() => "outside every module, in generated code or after a wild jump".into(),
            module => format!("at {module}+{:#x}", page.crash_offset.load(Acquire)),
        })
    }

    /// Says why the worker is about to end.
    pub fn set_death(&self, death: Death) {
        let code = match death {
            Death::Hang => u32::MAX,
            Death::Exception(code) => code,
        };
        self.page().death.store(code, Release);
    }

    /// Why the worker ended, if it could say.
    pub fn death(&self) -> Option<Death> {
        match self.page().death.load(Acquire) {
            0 => None,
            u32::MAX => Some(Death::Hang),
            code => Some(Death::Exception(code)),
        }
    }
}
