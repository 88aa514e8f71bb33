/* The inner loop of a broken runtime: it calls int __cdecl f(int) and never takes the argument and its padding off the
 * stack, so ESP sinks with every call. Its frame pointer hides that from everyone but the callee. */
#include "naked.h"

/* int f(target, argument, count): gives the last result. */
NAKED(call_and_drift,
    I(push ebp) I(mov ebp, esp) I(and esp, -16)
    I(again:)
    I(sub esp, 12) I(push dword ptr [ebp + 12]) I(call dword ptr [ebp + 8])
    I(dec dword ptr [ebp + 16]) I(jnz again)
    I(leave) I(ret))
