/* Forwards to the thunk core, after a fault that -DBEHAVIOUR=NAME picks. The environment can replace its description. */
#define WIN32_LEAN_AND_MEAN
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include "callconv.h"

/* The job in hand. */
static callconv_request *current;

/* A behaviour that gives anything but CALLCONV_DONE ends the job with that status. */
int none(void) { return CALLCONV_DONE; }
int decline(void) { return CALLCONV_DECLINED; }
int babble(void) { return 77; }
int crash(void) { return *(volatile int *)(size_t)GetCurrentProcess(); }
int quit(void) { ExitProcess(0); }
int spin(void) { for (;;) {} }
int block(void) { return SleepEx(INFINITE, FALSE); }
int drip(void) { return VirtualAlloc(NULL, 4096, MEM_COMMIT, PAGE_READWRITE) ? CALLCONV_DONE : CALLCONV_ERROR; }

static DWORD WINAPI crash_there(void *unused) { return (void)unused, crash(); }
int crash_on_another_thread(void) { return WaitForSingleObject(CreateThread(NULL, 0, crash_there, NULL, 0, NULL), INFINITE); }

/* Ends as Go does: the reason, and then a long traceback. */
int panic(void)
{
    fputs("panic: bad frame\n\n", stderr);
    for (int frame = 0; frame < 100; frame++)
        fprintf(stderr, "frame %d\n", frame);
    fflush(stderr);
    ExitProcess(2);
}

/* As Rust's abort and a failed /GS check do. */
int fail_fast(void)
{
#ifdef __GNUC__
    __asm__ volatile("int $0x29" : : "c"(7));
#else
    __fastfail(7);
#endif
    return CALLCONV_DONE;
}

int want_no_dialogs(void)
{
    UINT wanted = SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX;
    return (SetErrorMode(wanted) & wanted) == wanted ? CALLCONV_DONE : CALLCONV_ERROR;
}

int use_the_standard_streams(void)
{
    static int has_used;
    char text[64];
    DWORD length;
    if (!has_used++) {
        HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
        PeekNamedPipe(input, NULL, 0, NULL, &length, NULL);
        ReadFile(input, text, sizeof text, &length, NULL);
        CloseHandle(input);
        CloseHandle(GetStdHandle(STD_OUTPUT_HANDLE));
    }
    return CALLCONV_DONE;
}

/* Uses up the address space in a few hundred calls, and no real memory. */
int gush(void) { return VirtualAlloc(NULL, 4 << 20, MEM_RESERVE, PAGE_NOACCESS) ? CALLCONV_DONE : CALLCONV_ERROR; }

/* Aborts in the 3,000th call of the one worker that gets to delete the file `abort`. */
int abort_once(void)
{
    static int calls;
    if (++calls == 3000 && DeleteFileA("abort"))
        abort();
    return CALLCONV_DONE;
}

/* Crashes in stdcall. The one such call with arguments that gets to delete the file `hang` never returns instead. */
int crash_or_hang_once(void)
{
    if (current->signature.convention != CALLCONV_STDCALL)
        return CALLCONV_DONE;
    return current->signature.count > 0 && DeleteFileA("hang") ? spin() : crash();
}

/* Its first call takes 600 ms, as a runtime's may. */
int start_slowly(void)
{
    static int has_started;
    if (!has_started++)
        Sleep(600);
    return CALLCONV_DONE;
}

/* Fails a stdcall call, but only if the callee was compiled for the occasion. */
int dislike_compiled_code(void)
{
    int is_stdcall = current->signature.convention == CALLCONV_STDCALL;
    return is_stdcall && GetModuleHandleA("first.dll") ? CALLCONV_ERROR : CALLCONV_DONE;
}

int decline_doubles(void)
{
    for (unsigned a = 0; a < current->signature.count; a++)
        if (current->signature.arguments[a]->kind == CALLCONV_DOUBLE)
            return CALLCONV_DECLINED;
    return CALLCONV_DONE;
}

/* Stores a result such as `{char[3]; char}` in the wrong place, which no answer to the disputed rule does. */
int spoil_odd_members(void)
{
    const callconv_type *result = current->signature.result;
    int is_odd = result && result->size == 4 && result->member_count == 2 && result->members[0].count == 3;
    if (is_odd)
        current->result = malloc(4);
    return CALLCONV_DONE;
}

/* Fails whatever is beyond the limits that its test has it state. */
int want_pack_1_and_align_8(void)
{
    for (unsigned a = 0; a < current->signature.count; a++) {
        const callconv_type *type = current->signature.arguments[a];
        if (type->pack > 1 || (type->asked_align && type->asked_align != 8))
            return CALLCONV_ERROR;
    }
    return CALLCONV_DONE;
}

/* Fails a stdcall call, but only where the environment has FFI_PATH and FFI_MODE. */
int heed_the_environment(void)
{
    int is_stdcall = current->signature.convention == CALLCONV_STDCALL;
    return is_stdcall && getenv("FFI_PATH") && getenv("FFI_MODE") ? CALLCONV_ERROR : CALLCONV_DONE;
}

/* Clears the result and the bytes after it, as the first release's header allowed. */
static int clear_result(unsigned least, unsigned spare)
{
    unsigned size = current->signature.result ? current->signature.result->size : 0;
    if (current->result && size)
        memset(current->result, 0, (size < least ? least : size) + spare);
    return CALLCONV_DONE;
}

int use_a_word(void) { return clear_result(4, 0); }
int use_spare_bytes(void) { return clear_result(0, 16); }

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
    current = request;
    int status = BEHAVIOUR();
    if (status == CALLCONV_DONE)
        return job(request);
    request->message = "out of behaviour";
    return status;
}

enum callconv_status callconv_call(callconv_request *request) { return forward(core_call, request); }
enum callconv_status callconv_callback(callconv_request *request) { return forward(core_callback, request); }
