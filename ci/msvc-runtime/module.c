#include "module.h"

typedef int (*initializer)(void);
typedef void (*procedure)(void);
typedef struct {
    procedure *first, *last, *end;
} onexit_table;

int _initterm_e(const initializer *first, const initializer *last);
void _initterm(const procedure *first, const procedure *last);
int _initialize_onexit_table(onexit_table *table);
int _register_onexit_function(onexit_table *table, procedure function);
int _execute_onexit_table(onexit_table *table);

/* The linker sorts sections by the text after "$", so A and Z enclose everyone's entries. */
__attribute__((section(".CRT$XIA"))) const initializer __xi_a[1] = {0};
__attribute__((section(".CRT$XIZ"))) const initializer __xi_z[1] = {0};
__attribute__((section(".CRT$XCA"))) const procedure __xc_a[1] = {0};
__attribute__((section(".CRT$XCZ"))) const procedure __xc_z[1] = {0};

/* One table a module: a DLL's functions must run before its code is unmapped. */
static onexit_table at_exit;

int atexit(procedure function)
{
    return _register_onexit_function(&at_exit, function);
}

int callconv_start_module(void)
{
    _initialize_onexit_table(&at_exit);
    int status = _initterm_e(__xi_a, __xi_z);
    if (status == 0)
        _initterm(__xc_a, __xc_z);
    return status;
}

void callconv_end_module(void)
{
    _execute_onexit_table(&at_exit);
}
