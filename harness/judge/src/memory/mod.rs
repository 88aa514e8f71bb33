//! Memory that foreign code may touch, and pointers that it hands over.

mod buffers;
mod pages;

pub use buffers::Buffers;
use callconv_thunk::system;

/// Whether `size` bytes can be read at `pointer`. It does not try, since touching a guard page has effects.
pub(crate) fn is_readable(pointer: *const u8, size: usize) -> bool {
    let Some(end) = (pointer as usize).checked_add(size) else { return false };
    let range = pointer as usize..end;
    let is_on_the_stack = (&raw const end as usize) < range.start && end <= system::stack_top();
    size == 0 || is_on_the_stack || pages::is_in_pages(&range) || system::is_readable(range)
}
