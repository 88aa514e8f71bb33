/* libffi's side of the benchmark. Its loop is here so that nothing stands between the loop and ffi_call. */
#include <ffi.h>
#include <stdlib.h>
#include <string.h>

#include "export.h"

static ffi_type **read_types(const char **text, unsigned *count);

/* A letter for a scalar, or a struct's members in braces. */
static ffi_type *read_type(const char **text)
{
    static const char letters[] = "vbBhHiIqQpfdD";
    ffi_type *const scalars[] = {
        &ffi_type_void, &ffi_type_sint8, &ffi_type_uint8, &ffi_type_sint16, &ffi_type_uint16,
        &ffi_type_sint32, &ffi_type_uint32, &ffi_type_sint64, &ffi_type_uint64, &ffi_type_pointer,
        &ffi_type_float, &ffi_type_double, &ffi_type_longdouble,
    };
    char letter = *(*text)++;
    if (letter != '{')
        return scalars[strchr(letters, letter) - letters];
    unsigned count;
    ffi_type *record = calloc(1, sizeof *record);
    record->type = FFI_TYPE_STRUCT;
    record->elements = read_types(text, &count);
    return record;
}

/* The types up to the next closing brace. */
static ffi_type **read_types(const char **text, unsigned *count)
{
    ffi_type **types = calloc(strlen(*text), sizeof *types);
    for (*count = 0; **text != '}'; ++*count)
        types[*count] = read_type(text);
    ++*text;
    return types;
}

/* The text is the result, the arguments and a closing brace. Gives null if libffi refuses. Nothing is ever freed. */
EXPORT ffi_cif *peer_prepare(unsigned convention, const char *text, int fixed)
{
    static const ffi_abi conventions[] = {FFI_DEFAULT_ABI, FFI_STDCALL, FFI_FASTCALL, FFI_THISCALL};
    unsigned count;
    ffi_cif *cif = malloc(sizeof *cif);
    ffi_type *result = read_type(&text), **arguments = read_types(&text, &count);
    ffi_status status = fixed < 0 ? ffi_prep_cif(cif, conventions[convention], count, result, arguments)
                                  : ffi_prep_cif_var(cif, conventions[convention], fixed, count, result, arguments);
    return status == FFI_OK ? cif : NULL;
}

EXPORT unsigned peer_repeat(ffi_cif *cif, void (*target)(void), void **arguments, unsigned char *result, unsigned count)
{
    unsigned sum = 0;
    while (count--) {
        ffi_call(cif, target, result, arguments);
        sum += *result;
    }
    return sum;
}

#define ARGUMENT(type, index) (*(type *)arguments[index])

EXPORT void handle_two_ints(ffi_cif *cif, void *result, void **arguments, void *data)
{
    (void)cif, (void)data;
    *(int *)result = ARGUMENT(int, 0) - ARGUMENT(int, 1);
}

EXPORT void handle_eight_mixed(ffi_cif *cif, void *result, void **arguments, void *data)
{
    (void)cif, (void)data;
    int whole = ARGUMENT(int, 0) + ARGUMENT(signed char, 2) + (int)(ARGUMENT(long long, 3) >> 32)
        + ARGUMENT(short, 5) + ARGUMENT(int, 6) + ARGUMENT(int, 7);
    *(double *)result = whole + ARGUMENT(double, 1) + ARGUMENT(float, 4);
}

/* The address of a new closure, or null. */
EXPORT void *peer_closure(ffi_cif *cif, void (*handler)(ffi_cif *, void *, void **, void *))
{
    void *code;
    ffi_closure *closure = ffi_closure_alloc(sizeof *closure, &code);
    return closure && ffi_prep_closure_loc(closure, cif, handler, NULL, code) == FFI_OK ? code : NULL;
}
