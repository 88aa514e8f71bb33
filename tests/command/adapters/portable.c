/* An adapter for 32-bit Linux that can call `int f(void)` and look names up. As a program, it speaks the protocol and
 * calls by name. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "callconv.h"

const char *callconv_describe(void)
{
    return CALLCONV_VERSION_LINE "name portable\ncalls cdecl last-error\nlookup cdecl stdcall\n";
}

enum callconv_status callconv_call(callconv_request *request)
{
    const callconv_signature *signature = &request->signature;
    request->message = "only int f(void)";
    if (signature->count || !signature->result || signature->result->size != 4)
        return CALLCONV_DECLINED;
    *(int *)request->result = ((int (*)(void))request->target)();
#ifdef LOSES_ERRNO
    errno = 0;
#endif
    request->last_error = errno;
    return CALLCONV_DONE;
}

enum callconv_status callconv_lookup(callconv_request *request)
{
    void *library = dlopen(request->library_path, RTLD_NOW);
    request->message = "it is not there";
    request->target = library ? (callconv_code)dlsym(library, request->name) : NULL;
    return request->target ? CALLCONV_DONE : CALLCONV_ERROR;
}

int main(void)
{
    void *suite = dlopen(getenv("CALLCONV_DLL"), RTLD_NOW);
    const char *(*exchange)(const char *) = dlsym(suite, "callconv_exchange");
    void (*by_name)(void) = dlsym(suite, "callconv_target");
    for (const char *answer = CALLCONV_VERSION_LINE "name portable\ncalls cdecl\n";;) {
        const char *request = exchange(answer);
        answer = "decline only void f(void)";
        if (strstr(request, "\nargument ") || !strstr(request, "\nresult void "))
            continue;
        for (int left = atoi(strstr(request, "\nrepeat ") + 8); left > 0; left--)
            by_name();
        answer = "ok";
    }
}
