/* libffi as a callconv adapter. It uses libffi as its manual says, and builds against any version:
 *     i686-w64-mingw32-gcc -shared -I<callconv.h> -I<ffi.h> libffi.c libffi.a -o libffi-adapter.dll
 *     gcc -m32 -fPIC -shared -I<callconv.h> -I<ffi.h> libffi.c -lffi -o libffi-adapter.so */
#include <stdlib.h>

#include <ffi.h>

#include "callconv.h"

#ifndef LIBFFI_VERSION
#define LIBFFI_VERSION "(version unknown)"
#endif

/* libffi's manual rules out bitfields, packing, vectors and variadic closures, and leaves promotion to the caller.
 * It has no notion of a method, a last error or a symbol. A call's result needs room for an ffi_arg. */
#define FEATURES "cdecl stdcall fastcall thiscall register pascal safecall " \
                 "bool enum int64 float long-double struct union array nested threads"

const char *callconv_describe(void)
{
    return CALLCONV_VERSION_LINE "name libffi " LIBFFI_VERSION "\n"
           "calls " FEATURES " variadic variadic-struct reuse\n"
           "callbacks " FEATURES "\n"
           "room word\n";
}

/* A prepared signature, and the memory behind it. */
struct prepared {
    ffi_cif cif;
    ffi_abi abi;
    struct block { struct block *next; } *blocks;
    /* Most signatures fit here, which spares them the heap. */
    size_t used;
    void *room[256];
    /* A struct that is used twice is one ffi_type, as it would be in any program. */
    struct record { const callconv_type *source; ffi_type *type; struct record *next; } *records;
};

static void *allocate(struct prepared *prepared, size_t size)
{
    size_t words = (size + sizeof(void *) - 1) / sizeof(void *);
    if (prepared->used + words <= sizeof prepared->room / sizeof(void *)) {
        prepared->used += words;
        return prepared->room + prepared->used - words;
    }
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

/* A struct type whose elements are still to be filled in. */
static ffi_type *new_struct(struct prepared *prepared, unsigned count)
{
    ffi_type *type = allocate(prepared, sizeof *type + (count + 1) * sizeof(ffi_type *));
    type->type = FFI_TYPE_STRUCT;
    type->elements = (ffi_type **)(type + 1);
    return type;
}

static ffi_type *convert(struct prepared *prepared, const callconv_type *type);

/* The manual has an array as a struct type of its own, with a member for each element. */
static ffi_type *convert_member(struct prepared *prepared, const callconv_member *member)
{
    ffi_type *element = convert(prepared, member->type);
    if (!member->count)
        return element;
    ffi_type *array = new_struct(prepared, member->count);
    for (unsigned e = 0; e < member->count; e++)
        array->elements[e] = element;
    return array;
}

static ffi_type *convert_struct(struct prepared *prepared, const callconv_type *type)
{
    ffi_type *record = new_struct(prepared, type->member_count);
    for (unsigned m = 0; m < type->member_count; m++)
        record->elements[m] = convert_member(prepared, &type->members[m]);
    return record;
}

/* The manual has a union as a struct of one element, with the largest size and alignment among its members.
 * ffi_prep_cif lays each of those out. If it cannot, the size stays 0 and it refuses the union in turn. */
static ffi_type *convert_union(struct prepared *prepared, const callconv_type *type)
{
    ffi_type *record = new_struct(prepared, 1);
    record->elements[0] = &ffi_type_uint8; /* x86 passes every union as integers */
    for (unsigned m = 0; m < type->member_count; m++) {
        ffi_type *member = convert_member(prepared, &type->members[m]);
        ffi_cif layout;
        if (ffi_prep_cif(&layout, prepared->abi, 0, member, NULL) != FFI_OK)
            return new_struct(prepared, 0);
        if (member->size > record->size)
            record->size = member->size;
        if (member->alignment > record->alignment)
            record->alignment = member->alignment;
    }
    record->size = (record->size + record->alignment - 1) / record->alignment * record->alignment;
    return record;
}

static ffi_type *convert_record(struct prepared *prepared, const callconv_type *type)
{
    for (struct record *earlier = prepared->records; earlier; earlier = earlier->next)
        if (earlier->source == type)
            return earlier->type;
    struct record *record = allocate(prepared, sizeof *record);
    record->source = type;
    record->type = type->kind == CALLCONV_UNION ? convert_union(prepared, type) : convert_struct(prepared, type);
    record->next = prepared->records;
    prepared->records = record;
    return record->type;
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
    default: return convert_record(prepared, type);
    }
}

/* The manual has a narrow integer result widened to a whole ffi_arg, by ffi_call and by a closure's body. */
static int widen(const ffi_type *type, const void *narrow, ffi_arg *wide)
{
    switch (type->type) {
    case FFI_TYPE_SINT8: *wide = *(const signed char *)narrow; return 1;
    case FFI_TYPE_UINT8: *wide = *(const unsigned char *)narrow; return 1;
    case FFI_TYPE_SINT16: *wide = *(const short *)narrow; return 1;
    case FFI_TYPE_UINT16: *wide = *(const unsigned short *)narrow; return 1;
    default: return 0;
    }
}

/* libffi has no safecall. A program makes one out of stdcall: the result is an HRESULT, and pointers stand for the real
 * result and for each large record. */
static int is_safecall(const callconv_signature *signature)
{
    return signature->convention == CALLCONV_SAFECALL;
}

static int goes_by_pointer(const callconv_signature *signature, unsigned index)
{
    const callconv_type *type = signature->arguments[index];
    return is_safecall(signature) && type->member_count && type->size > 4;
}

static int prepare(struct prepared *prepared, callconv_request *request)
{
    static const ffi_abi abis[] = {
        [CALLCONV_CDECL] = FFI_DEFAULT_ABI, [CALLCONV_STDCALL] = FFI_STDCALL, [CALLCONV_FASTCALL] = FFI_FASTCALL,
        [CALLCONV_THISCALL] = FFI_THISCALL, [CALLCONV_REGISTER] = FFI_REGISTER, [CALLCONV_PASCAL] = FFI_PASCAL,
        [CALLCONV_SAFECALL] = FFI_STDCALL,
    };
    const callconv_signature *signature = &request->signature;
    ffi_abi abi = prepared->abi = abis[signature->convention];
    ffi_type *result = is_safecall(signature) ? &ffi_type_sint32 : convert(prepared, signature->result);
    unsigned count = signature->count;
    ffi_type **arguments = allocate(prepared, (count + 1) * sizeof *arguments);
    for (unsigned a = 0; a < count; a++)
        arguments[a] = goes_by_pointer(signature, a) ? &ffi_type_pointer : convert(prepared, signature->arguments[a]);
    if (is_safecall(signature) && signature->result)
        arguments[count++] = &ffi_type_pointer;
    request->message = "ffi_prep_cif refuses it";
    if (signature->fixed_count < 0)
        return ffi_prep_cif(&prepared->cif, abi, count, result, arguments) == FFI_OK;
    return ffi_prep_cif_var(&prepared->cif, abi, signature->fixed_count, signature->count, result, arguments) == FFI_OK;
}

static enum callconv_status call_safecall(struct prepared *prepared, callconv_request *request)
{
    const callconv_signature *signature = &request->signature;
    void **values = allocate(prepared, (signature->count + 1) * sizeof *values);
    for (unsigned turn = 0; turn < request->repeat; turn++) {
        for (unsigned a = 0; a < signature->count; a++)
            values[a] = goes_by_pointer(signature, a) ? &request->arguments[a] : request->arguments[a];
        values[signature->count] = &request->result;
        ffi_sarg hresult;
        ffi_call(&prepared->cif, request->target, &hresult, values);
        request->message = "the HRESULT is a failure";
        if (hresult < 0)
            return CALLCONV_ERROR;
    }
    return CALLCONV_DONE;
}

enum callconv_status callconv_call(callconv_request *request)
{
    struct prepared prepared = {0};
    if (!prepare(&prepared, request))
        return release(&prepared, CALLCONV_DECLINED);
    if (is_safecall(&request->signature))
        return release(&prepared, call_safecall(&prepared, request));
    for (unsigned turn = 0; turn < request->repeat; turn++) {
        ffi_arg wide;
        ffi_call(&prepared.cif, request->target, request->result, request->arguments);
        request->message = "ffi_call did not widen the result to an ffi_arg";
        if (widen(prepared.cif.rtype, request->result, &wide) && wide != *(ffi_arg *)request->result)
            return release(&prepared, CALLCONV_ERROR);
    }
    return release(&prepared, CALLCONV_DONE);
}

static void on_callback(ffi_cif *cif, void *result, void **arguments, void *data)
{
    callconv_request *request = data;
    request->handle(request, arguments, result);
    widen(cif->rtype, result, result);
}

static void on_safecall_callback(ffi_cif *cif, void *hresult, void **arguments, void *data)
{
    callconv_request *request = data;
    const callconv_signature *signature = &request->signature;
    void *values[signature->count + 1];
    for (unsigned a = 0; a < cif->nargs; a++)
        values[a] = a == signature->count || goes_by_pointer(signature, a) ? *(void **)arguments[a] : arguments[a];
    request->handle(request, values, signature->result ? values[signature->count] : NULL);
    *(ffi_sarg *)hresult = 0;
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
    int accepted = ffi_prep_closure_loc(closure, &prepared.cif, is_safecall(&request->signature) ? on_safecall_callback : on_callback,
                                        request, code) == FFI_OK;
    if (accepted)
        request->use(request, (callconv_code)code);
    ffi_closure_free(closure);
    return release(&prepared, accepted ? CALLCONV_DONE : CALLCONV_DECLINED);
}
