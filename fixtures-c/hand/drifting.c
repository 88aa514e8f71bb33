/* The inner loop of a broken runtime: it calls int __cdecl f(int) as if the callee popped the argument, so ESP sinks
 * with every call. Its frame pointer hides that from everyone but the callee. */
#include "naked.h"

/* int f(target, argument, count): gives the last result. */
NAKED(call_and_drift,
    I(push ebp) I(mov ebp, esp)
    I(again:)
    I(push dword ptr [ebp + 12]) I(call dword ptr [ebp + 8])
    I(dec dword ptr [ebp + 16]) I(jnz again)
    I(leave) I(ret))
