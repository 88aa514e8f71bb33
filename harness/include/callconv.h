/* The interface between callconv and an FFI written in C. Build a 32-bit DLL that defines callconv_describe and
 * the jobs that it declares, then run `callconv run --ffi your.dll`. docs/adapters.md has the details. */
#ifndef CALLCONV_H
#define CALLCONV_H

#include <stddef.h>

/* The first line of every description. It is the version of this header. */
#define CALLCONV_VERSION_LINE "callconv 1\n"

#ifdef __cplusplus
#define CALLCONV_EXPORT extern "C" __declspec(dllexport)
#else
#define CALLCONV_EXPORT __declspec(dllexport)
#endif

enum callconv_kind {
    CALLCONV_INT32, CALLCONV_UINT32, CALLCONV_POINTER, CALLCONV_ENUM,
    CALLCONV_INT16, CALLCONV_UINT16, CALLCONV_INT8, CALLCONV_UINT8, CALLCONV_BOOL,
    CALLCONV_FLOAT, CALLCONV_DOUBLE, CALLCONV_INT64, CALLCONV_UINT64,
    CALLCONV_LONG_DOUBLE, /* its size is 12 in the gnu dialect and 8 in the msvc one */
    CALLCONV_M128, CALLCONV_STRUCT, CALLCONV_UNION
};

enum callconv_convention { CALLCONV_CDECL, CALLCONV_STDCALL, CALLCONV_FASTCALL, CALLCONV_THISCALL, CALLCONV_VECTORCALL };

enum callconv_dialect { CALLCONV_GNU, CALLCONV_MSVC };

/* What a job returns. With the last two, set request->message. */
enum callconv_status {
    CALLCONV_DONE,
    CALLCONV_DECLINED, /* the FFI does not support this case; it is counted, and is not a finding */
    CALLCONV_ERROR     /* the FFI reported an error */
};

typedef struct callconv_member {
    const struct callconv_type *type;
    unsigned count;  /* an array's length, or 0 */
    unsigned bits;   /* a bitfield's width, or 0 */
    unsigned offset; /* for a bitfield, that of its storage unit */
} callconv_member;

typedef struct callconv_type {
    enum callconv_kind kind;
    unsigned size, align;
    /* The rest is for structs and unions. */
    unsigned pack;        /* the #pragma pack in force, or 0 */
    unsigned asked_align; /* its __declspec(align), or 0 */
    unsigned member_count;
    const callconv_member *members;
} callconv_type;

typedef struct callconv_signature {
    enum callconv_dialect dialect;
    enum callconv_convention convention;
    int is_method;   /* if so, the first argument is `this` */
    int fixed_count; /* how many arguments come before the `...`, or -1 if there is none */
    unsigned count;
    const callconv_type *const *arguments;
    const callconv_type *result; /* null for void */
} callconv_signature;

typedef void (*callconv_code)(void);

/* One job. Everything that it points to lasts until the job returns. A struct that is used twice in the signature
 * has one callconv_type. The memory next to each argument and the result is guarded. */
typedef struct callconv_request {
    callconv_signature signature;
    const char *message; /* out: UTF-8 that outlasts the job, such as a literal */

    /* callconv_call */
    callconv_code target; /* for callconv_lookup: out */
    void **arguments;     /* an aligned pointer to each value; the array is yours to change */
    void *result;         /* aligned room for the result: its size, or what your `room` line asks for */
    unsigned last_error;  /* out, if you declared last-error */

    /* callconv_callback */
    void (__cdecl *handle)(struct callconv_request *request, void *const *arguments, void *result);
    void (__cdecl *use)(struct callconv_request *request, callconv_code callback);

    /* callconv_lookup */
    const wchar_t *library;
    const char *name;

    /* callconv_call: 1, unless you declared reuse. Prepare the call once and make it this many times. Read the
     * arguments afresh and store the result each time. */
    unsigned repeat;
} callconv_request;

/* Says what the FFI supports, for example:
 *     CALLCONV_VERSION_LINE "name my-ffi 1.0\n" "calls cdecl stdcall int64 float struct\n" */
CALLCONV_EXPORT const char *__cdecl callconv_describe(void);

/* Calls target with the arguments, and stores the result. */
CALLCONV_EXPORT enum callconv_status __cdecl callconv_call(callconv_request *request);

/* Makes a callback whose body calls request->handle, passes it to request->use, and frees it.
 * Unless you declare `most-callbacks 1`, use may ask for further callbacks before it returns.
 * handle reads a pointer to each argument, and writes exactly the result's size. */
CALLCONV_EXPORT enum callconv_status __cdecl callconv_callback(callconv_request *request);

/* Sets target to the function with this undecorated name, or returns CALLCONV_ERROR. */
CALLCONV_EXPORT enum callconv_status __cdecl callconv_lookup(callconv_request *request);

#endif
