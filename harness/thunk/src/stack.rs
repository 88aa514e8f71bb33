//! Makes sure that a large frame has stack to lie in.

use std::hint::black_box;
use std::mem::MaybeUninit;

use crate::system::PAGE;

/// So much stack can be taken in one step with no fear of skipping the guard page.
const UNPROBED_STACK: u32 = PAGE as u32 / 2;

/// Touches in order the stack that a frame of this size and alignment may take. Windows grows a stack only one page
/// at a time, and on any system a larger step could land beyond its end.
#[inline]
pub(crate) fn commit_stack(frame_bytes: u32, align_mask: u32) {
    #[cold]
    #[inline(never)]
    fn touch(pages: usize) {
        let mut page = MaybeUninit::<[u8; PAGE]>::uninit();
        if pages > 0 {
            touch(pages - 1);
        }
        black_box(&mut page);
    }
    let bytes = frame_bytes.saturating_add(!align_mask);
    if bytes > UNPROBED_STACK {
        touch(bytes as usize / PAGE + 1);
    }
}
