/* Callees that conform, but that need more of their caller than a plain return. */
#include "naked.h"

#ifdef _WIN32
#define CONTEXT_EAX 44 /* the index of EAX among a CONTEXT record's words */

static int readable = 42;

/* Points EAX at something readable, and has the instruction tried again. */
static int __cdecl repair(void *exception, void *frame, int **context)
{
    (void)exception, (void)frame;
    context[CONTEXT_EAX] = &readable;
    return 0;
}

/* int f(handler): reads through a null pointer with the handler linked. gcc has no __try, so it is linked by hand. */
NAKED(read_null_under,
    I(push dword ptr [esp + 4]) I(push dword ptr fs:[0]) I(mov dword ptr fs:[0], esp)
    I(xor eax, eax) I(mov eax, dword ptr [eax])
    I(pop ecx) I(mov dword ptr fs:[0], ecx) I(pop ecx) I(ret))

static void (*volatile reader)(void) = read_null_under;

/* Gives 42. */
EXPORT int handles_its_own_exception(void)
{
    return ((int (*)(int (__cdecl *)(void *, void *, int **)))reader)(repair);
}

/* void f(int code), as SetLastError. */
NAKED(sets_last_error, I(mov eax, dword ptr [esp + 4]) I(mov dword ptr fs:[0x34], eax) I(ret))
#else
#include <errno.h>
#include <signal.h>

static volatile int answer;

static void on_breakpoint(int signal) { answer = 37 + signal; }

/* Gives 42. A signal's handler is the whole process's, so only one thread may be in here. */
EXPORT int handles_its_own_exception(void)
{
    struct sigaction own = {.sa_handler = on_breakpoint}, earlier;
    answer = 0;
    sigaction(SIGTRAP, &own, &earlier);
    __asm__ volatile("int3");
    sigaction(SIGTRAP, &earlier, 0);
    return answer;
}

EXPORT void sets_last_error(int code) { errno = code; }
#endif

/* Uses that many KiB of stack, one at a time, as Windows requires. Gives the same number back. */
EXPORT int uses_stack(int kibibytes)
{
    volatile char locals[1024];
    locals[kibibytes & 1023] = 1;
    return kibibytes ? uses_stack(kibibytes - 1) + locals[kibibytes & 1023] : 0;
}
