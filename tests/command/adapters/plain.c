/* An ordinary DLL, which is no adapter. */
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

__declspec(dllexport) const char *version(void) { return "callconv 1\ncalls cdecl\n"; }
__declspec(dllexport) int quit(void) { ExitProcess(0); }
__declspec(dllexport) int spin(void) { for (;;) {} }

/* Makes the file `held`, and never returns. */
__declspec(dllexport) int hold(void)
{
    CloseHandle(CreateFileA("held", GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL));
    return SleepEx(INFINITE, FALSE);
}
