//! Reads through pointers that a DLL gave, which may be wild.

use callconv_thunk::Address;
use callconv_thunk::raw::guard_closure;

/// The longest string that is read, in bytes.
const MAX_STRING: usize = 1 << 20;

/// Reads units of `unit` bytes until one is `last`, or `most` bytes are read. None if the memory cannot be read.
fn read_until(address: Address, unit: usize, most: usize, is_last: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let copy = || {
        while bytes.len() < most {
            for _ in 0..unit {
                // SAFETY: a volatile read may touch memory that is not Rust's, and the guard catches a fault.
                bytes.push(unsafe { (address.wrapping_add(bytes.len()) as *const u8).read_volatile() });
            }
            if is_last(&bytes[bytes.len() - unit..]) {
                break;
            }
        }
    };
    // SAFETY: the closure owns nothing, and it faults only between changes to the vector.
    (address != 0 && unsafe { guard_closure(copy) }.is_ok()).then_some(bytes)
}

pub(super) fn bytes(address: Address, length: usize) -> Option<Vec<u8>> {
    read_until(address, 1, length, |_| false)
}

/// A string with characters of `unit` bytes, and its terminator. None too if it has none within the limit.
pub(super) fn string(address: Address, unit: usize) -> Option<Vec<u8>> {
    let is_zero = |character: &[u8]| character.iter().all(|byte| *byte == 0);
    read_until(address, unit, MAX_STRING, is_zero).filter(|bytes| is_zero(&bytes[bytes.len() - unit..]))
}
