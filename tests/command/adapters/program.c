/* A runtime that speaks the protocol and can call `void f(void)`, with the fault that its argument names. */
#define WIN32_LEAN_AND_MEAN
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

static unsigned long number(const char *request, const char *key)
{
    return strtoul(strstr(request, key) + strlen(key), NULL, 10);
}

/* With no `by_name`, it calls the request's address. */
static const char *call(const char *request, void *by_name)
{
    if (strstr(request, "\nargument ") || !strstr(request, "\nresult void "))
        return "decline only void(void)";
    for (unsigned long left = number(request, "\nrepeat "); left > 0; left--)
        ((void (*)(void))(by_name ? by_name : (void *)number(request, "\ntarget ")))();
    return "ok";
}

int main(int count, char **arguments)
{
    const char *behaviour = arguments[count - 1], *answer = "callconv 1\nname tiny\ncalls cdecl\n";
    if (!strcmp(behaviour, "stall")) {
        fopen("held", "w");
        Sleep(INFINITE);
    }
    while (!strcmp(behaviour, "read-input") && getchar() != EOF) {}
    if (!strncmp(behaviour, "want-", 5) && strcmp(behaviour + 5, GetFileType(GetStdHandle(STD_OUTPUT_HANDLE)) == FILE_TYPE_PIPE ? "pipe" : "file"))
        return 5;
    HMODULE suite = LoadLibraryW(_wgetenv(L"CALLCONV_DLL"));
    const char *(*exchange)(const char *) = (void *)GetProcAddress(suite, "callconv_exchange");
    void *by_name = !strcmp(behaviour, "by-name") ? (void *)GetProcAddress(suite, "callconv_target") : NULL;
    if (!strcmp(behaviour, "by-name") && !by_name)
        return 4;
    if (!strcmp(behaviour, "die")) {
        fputs("no module named \033[2Jffi\n", stderr);
        return 3;
    }
    if (!strcmp(behaviour, "future"))
        answer = "callconv 99\n";
    for (;;) {
        const char *request = exchange(answer);
        if (!strcmp(behaviour, "chatter")) {
            fputs("ok 0\nerror chatter\n{\"job\": null}\n\xff", stdout);
            fputs("decline chatter", stderr);
            fflush(NULL);
        }
        answer = !strcmp(behaviour, "babble") ? "fiddlesticks" : !strcmp(behaviour, "decline") ? "decline not today" : call(request, by_name);
    }
}
