/* Callees that each break one rule. All are declared to the harness as int __stdcall f(int, int). */
#include "naked.h"

NAKED(pops_too_much, I(ret 12))
NAKED(pops_too_little, I(ret 4))
NAKED(pops_nothing, I(ret))
/* The wild ESP is far from the stack on both systems. On Linux, 0 lies just above it. */
NAKED(returns_with_wild_esp, I(pop ecx) I(mov esp, 0xA0A0A0A0) I(jmp ecx))
NAKED(overwrites_ebx, I(not ebx) I(ret 8))
NAKED(overwrites_esi, I(not esi) I(ret 8))
NAKED(overwrites_edi, I(not edi) I(ret 8))
NAKED(overwrites_ebp, I(not ebp) I(ret 8))
NAKED(ruins_every_register, I(pop ecx) I(xor ebx, ebx) I(xor esi, esi) I(xor edi, edi) I(xor ebp, ebp) I(mov esp, 0xA0A0A0A0) I(std) I(jmp ecx))
NAKED(sets_direction_flag, I(std) I(ret 8))
NAKED(leaks_x87_value, I(fld1) I(ret 8))
NAKED(leaves_mmx_mode_on, I(movd mm0, eax) I(ret 8))
NAKED(changes_x87_rounding, I(push eax) I(fnstcw word ptr [esp]) I(xor dword ptr [esp], 0xC00) I(fldcw word ptr [esp]) I(pop eax) I(ret 8))
NAKED(changes_mxcsr, I(push eax) I(stmxcsr dword ptr [esp]) I(xor dword ptr [esp], 0x6000) I(ldmxcsr dword ptr [esp]) I(pop eax) I(ret 8))
NAKED(writes_above_its_arguments, I(not dword ptr [esp + 16]) I(ret 8))
#ifdef _WIN32
NAKED(leaves_a_handler_linked, I(push 0) I(push dword ptr fs:[0]) I(mov dword ptr fs:[0], esp) I(add esp, 8) I(ret 8))
#endif
NAKED(writes_through_null, I(xor eax, eax) I(mov dword ptr [eax], eax) I(ret 8))
NAKED(runs_an_illegal_instruction, I(ud2))
/* On Windows no handler can run without a stack, so this ends the process. */
NAKED(crashes_with_wild_esp, I(mov esp, 16) I(push eax))

static volatile int forever = 1;

EXPORT int __stdcall overflows_the_stack(int a, int b)
{
    volatile int locals[64];
    locals[a & 63] = b;
    return forever ? overflows_the_stack(a + 1, b) + locals[a & 63] : 0;
}

EXPORT int __stdcall hangs(int a, int b)
{
    while (forever) {}
    return a + b;
}

/* The fixtures import nothing, so the harness passes a function that exits as the first argument. */
EXPORT int __stdcall exits_the_process(void (__stdcall *exit_process)(int), int status)
{
    exit_process(status);
    return 0;
}
