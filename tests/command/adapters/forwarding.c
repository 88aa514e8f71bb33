/* Forwards to the thunk core, after a bad habit that -DHABIT=NAME picks. The environment can replace its description. */
#define WIN32_LEAN_AND_MEAN
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#include "callconv.h"

/* A habit that gives anything but CALLCONV_DONE ends the job with that status. */
int none(void) { return CALLCONV_DONE; }
int decline(void) { return CALLCONV_DECLINED; }
int babble(void) { return 77; }
int crash(void) { return *(volatile int *)(size_t)GetCurrentProcess(); }
int quit(void) { ExitProcess(0); }
int spin(void) { for (;;) {} }
int block(void) { return SleepEx(INFINITE, FALSE); }
int drip(void) { return VirtualAlloc(NULL, 4096, MEM_COMMIT, PAGE_READWRITE) ? CALLCONV_DONE : CALLCONV_ERROR; }

/* Uses up the address space in a few hundred calls, and no real memory. */
int gush(void) { return VirtualAlloc(NULL, 4 << 20, MEM_RESERVE, PAGE_NOACCESS) ? CALLCONV_DONE : CALLCONV_ERROR; }

int flood(void)
{
    static const char noise[1 << 16] = "noise\n";
    DWORD written;
    WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), noise, sizeof noise, &written, NULL);
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), noise, sizeof noise, &written, NULL);
    return CALLCONV_DONE;
}

int flood_for_ever(void) { for (;;) flood(); }

/* The one call that finds the file `hold` renames it to `held`, and waits until that is gone. */
int hold(void)
{
    static int has_looked;
    if (!has_looked++ && MoveFileA("hold", "held"))
        while (GetFileAttributesA("held") != INVALID_FILE_ATTRIBUTES)
            Sleep(5);
    return CALLCONV_DONE;
}

/* Makes the file `busy` once a worker has done more calls than the first chunk of a run holds. */
int announce(void)
{
    static int calls;
    if (++calls == 2000)
        fclose(fopen("busy", "w"));
    return CALLCONV_DONE;
}

static enum callconv_status (*core_call)(callconv_request *), (*core_callback)(callconv_request *);

static void *core(const char *name) { return GetProcAddress(LoadLibraryW(_wgetenv(L"CALLCONV_DLL")), name); }

const char *callconv_describe(void)
{
    const char *description = getenv("DESCRIPTION");
    core_call = core("callconv_call");
    core_callback = core("callconv_callback");
    return description ? description : CALLCONV_VERSION_LINE "name forwarding\ndialect msvc\n"
                                       "calls cdecl stdcall int64 float\ncallbacks cdecl stdcall int64 float\n";
}

static enum callconv_status forward(enum callconv_status (*job)(callconv_request *), callconv_request *request)
{
    int status = HABIT();
    if (status == CALLCONV_DONE)
        return job(request);
    request->message = "out of habit";
    return status;
}

enum callconv_status callconv_call(callconv_request *request) { return forward(core_call, request); }
enum callconv_status callconv_callback(callconv_request *request) { return forward(core_callback, request); }
