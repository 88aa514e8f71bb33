/* The entry point of a console program. */
#include "module.h"

int _configure_narrow_argv(int mode);
int *__p___argc(void);
char ***__p___argv(void);
int _crt_atexit(void (*function)(void));
_Noreturn void exit(int status);
int main(int argc, char **argv);

enum { ARGUMENTS_WITHOUT_WILDCARDS = 1 };

void mainCRTStartup(void)
{
    _configure_narrow_argv(ARGUMENTS_WITHOUT_WILDCARDS);
    _crt_atexit(callconv_end_module);
    if (callconv_start_module() != 0)
        exit(255);
    exit(main(*__p___argc(), *__p___argv()));
}
