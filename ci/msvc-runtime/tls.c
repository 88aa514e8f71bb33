/* The image's directory of thread-local storage, which the linker finds by the name _tls_used. */

typedef void(__stdcall *tls_callback)(void *module, unsigned reason, void *reserved);

__attribute__((section(".tls"))) char _tls_start = 0;
__attribute__((section(".tls$ZZZ"))) char _tls_end = 0;
unsigned _tls_index;

/* Rust runs thread-local destructors from a callback in .CRT$XLB, between these two. */
__attribute__((section(".CRT$XLA"))) const tls_callback __xl_a = 0;
__attribute__((section(".CRT$XLZ"), used)) const tls_callback __xl_z = 0;

const struct {
    char *start, *end;
    unsigned *index;
    const tls_callback *callbacks;
    unsigned zero_fill, characteristics;
} _tls_used = {&_tls_start, &_tls_end, &_tls_index, &__xl_a + 1, 0, 0};

/* The offset of ThreadLocalStoragePointer in the thread's environment block. */
__asm__(".globl __tls_array\n.set __tls_array, 0x2c");
