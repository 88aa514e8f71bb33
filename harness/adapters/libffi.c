/* libffi as a callconv adapter. It uses libffi as its manual says, and builds against any version:
 *     i686-w64-mingw32-gcc -shared -I<callconv.h> -I<ffi.h> libffi.c libffi.a -o libffi-adapter.dll */
#include <stdlib.h>

#include <ffi.h>

#include "callconv.h"

#ifndef LIBFFI_VERSION
#define LIBFFI_VERSION "(version unknown)"
#endif

/* libffi's manual rules out unions, bitfields, packing and vectors, and leaves promotion to the caller. It has no
 * notion of a method, a last error or a symbol. */
#define FEATURES "cdecl stdcall fastcall thiscall bool enum int64 float long-double struct array" \
                 " variadic variadic-struct nested threads\n"

const char *callconv_describe(void)
{
    return CALLCONV_VERSION_LINE "name libffi " LIBFFI_VERSION "\n" "calls " FEATURES "callbacks " FEATURES;
}

/* A prepared signature, and the memory behind it. */
struct prepared {
    ffi_cif cif;
    struct block { struct block *next; } *blocks;
};

static void *allocate(struct prepared *prepared, size_t size)
{
    struct block *block = calloc(1, sizeof *block + size);
    if (!block)
        abort();
    block->next = prepared->blocks;
    prepared->blocks = block;
    return block + 1;
}

static enum callconv_status release(struct prepared *prepared, enum callconv_status status)
{
    for (struct block *block = prepared->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    return status;
}

/* As the manual advises, an array is as many members as it has elements. */
static unsigned element_count(const callconv_member *member)
{
    return member->count ? member->count : 1;
}

static ffi_type *convert(struct prepared *prepared, const callconv_type *type)
{
    if (!type)
        return &ffi_type_void;
    switch (type->kind) {
    case CALLCONV_INT8: return &ffi_type_sint8;
    case CALLCONV_UINT8: case CALLCONV_BOOL: return &ffi_type_uint8;
    case CALLCONV_INT16: return &ffi_type_sint16;
    case CALLCONV_UINT16: return &ffi_type_uint16;
    case CALLCONV_INT32: case CALLCONV_ENUM: return &ffi_type_sint32;
    case CALLCONV_UINT32: return &ffi_type_uint32;
    case CALLCONV_INT64: return &ffi_type_sint64;
    case CALLCONV_UINT64: return &ffi_type_uint64;
    case CALLCONV_POINTER: return &ffi_type_pointer;
    case CALLCONV_FLOAT: return &ffi_type_float;
    case CALLCONV_DOUBLE: return &ffi_type_double;
    case CALLCONV_LONG_DOUBLE: return type->size == sizeof(double) ? &ffi_type_double : &ffi_type_longdouble;
    default: break;
    }
    unsigned count = 0;
    for (unsigned m = 0; m < type->member_count; m++)
        count += element_count(&type->members[m]);
    ffi_type *record = allocate(prepared, sizeof *record + (count + 1) * sizeof(ffi_type *));
    ffi_type **next = record->elements = (ffi_type **)(record + 1);
    record->type = FFI_TYPE_STRUCT;
    for (unsigned m = 0; m < type->member_count; m++) {
        ffi_type *element = convert(prepared, type->members[m].type);
        for (unsigned e = 0; e < element_count(&type->members[m]); e++)
            *next++ = element;
    }
    return record;
}

static int prepare(struct prepared *prepared, callconv_request *request)
{
    static const ffi_abi abis[] = {FFI_DEFAULT_ABI, FFI_STDCALL, FFI_FASTCALL, FFI_THISCALL};
    const callconv_signature *signature = &request->signature;
    ffi_abi abi = abis[signature->convention];
    ffi_type *result = convert(prepared, signature->result);
    ffi_type **arguments = allocate(prepared, signature->count * sizeof *arguments);
    for (unsigned a = 0; a < signature->count; a++)
        arguments[a] = convert(prepared, signature->arguments[a]);
    request->message = "ffi_prep_cif refuses it";
    if (signature->fixed_count < 0)
        return ffi_prep_cif(&prepared->cif, abi, signature->count, result, arguments) == FFI_OK;
    return ffi_prep_cif_var(&prepared->cif, abi, signature->fixed_count, signature->count, result, arguments) == FFI_OK;
}

enum callconv_status callconv_call(callconv_request *request)
{
    struct prepared prepared = {0};
    if (!prepare(&prepared, request))
        return release(&prepared, CALLCONV_DECLINED);
    ffi_call(&prepared.cif, request->target, request->result, request->arguments);
    return release(&prepared, CALLCONV_DONE);
}

static void on_callback(ffi_cif *cif, void *result, void **arguments, void *data)
{
    callconv_request *request = data;
    request->handle(request, arguments, result);
    /* The manual has a closure widen a narrow integer result to a whole ffi_arg. */
    switch (cif->rtype->type) {
    case FFI_TYPE_SINT8: *(ffi_sarg *)result = *(signed char *)result; break;
    case FFI_TYPE_UINT8: *(ffi_arg *)result = *(unsigned char *)result; break;
    case FFI_TYPE_SINT16: *(ffi_sarg *)result = *(short *)result; break;
    case FFI_TYPE_UINT16: *(ffi_arg *)result = *(unsigned short *)result; break;
    }
}

enum callconv_status callconv_callback(callconv_request *request)
{
    struct prepared prepared = {0};
    if (!prepare(&prepared, request))
        return release(&prepared, CALLCONV_DECLINED);
    void *code;
    ffi_closure *closure = ffi_closure_alloc(sizeof *closure, &code);
    request->message = "ffi_closure_alloc failed";
    if (!closure)
        return release(&prepared, CALLCONV_ERROR);
    request->message = "ffi_prep_closure_loc refuses it";
    int accepted = ffi_prep_closure_loc(closure, &prepared.cif, on_callback, request, code) == FFI_OK;
    if (accepted)
        request->use(request, (callconv_code)code);
    ffi_closure_free(closure);
    return release(&prepared, accepted ? CALLCONV_DONE : CALLCONV_DECLINED);
}
