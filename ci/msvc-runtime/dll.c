/* The entry point of a DLL. */
#include "module.h"

enum { PROCESS_DETACH, PROCESS_ATTACH };

/* Weak, because a DLL need not have one. */
__attribute__((weak)) int __stdcall DllMain(void *module, unsigned reason, void *reserved);

int __stdcall _DllMainCRTStartup(void *module, unsigned reason, void *reserved)
{
    if (reason == PROCESS_ATTACH && callconv_start_module() != 0)
        return 0;
    int ok = DllMain ? DllMain(module, reason, reserved) : 1;
    if (reason == PROCESS_DETACH)
        callconv_end_module();
    return ok;
}
