/* The interface between callconv and an FFI written in C. Build a 32-bit DLL or shared object that defines
 * callconv_describe and the jobs that it declares, then run `callconv run --ffi your.dll`. docs/adapters.md has the
 * details. No number in this file ever changes, and an adapter is given only what it has declared. */
#ifndef CALLCONV_H
#define CALLCONV_H

#include <stddef.h>

/* The first line of every description. It is the version of this header. */
#define CALLCONV_VERSION_LINE "callconv 1\n"

#ifdef _WIN32
#define CALLCONV_VISIBLE __declspec(dllexport)
#else
#define CALLCONV_VISIBLE __attribute__((visibility("default")))
#ifndef __cdecl
#define __cdecl __attribute__((cdecl))
#endif
#endif

#ifdef __cplusplus
#define CALLCONV_EXPORT extern "C" CALLCONV_VISIBLE
#else
#define CALLCONV_EXPORT CALLCONV_VISIBLE
#endif

enum callconv_kind {
    CALLCONV_INT32 = 0, CALLCONV_UINT32 = 1, CALLCONV_POINTER = 2, CALLCONV_ENUM = 3,
    CALLCONV_INT16 = 4, CALLCONV_UINT16 = 5, CALLCONV_INT8 = 6, CALLCONV_UINT8 = 7, CALLCONV_BOOL = 8,
    CALLCONV_FLOAT = 9, CALLCONV_DOUBLE = 10, CALLCONV_INT64 = 11, CALLCONV_UINT64 = 12,
    CALLCONV_LONG_DOUBLE = 13, /* its size is 8 in the msvc dialect, and otherwise 12 */
    CALLCONV_M128 = 14, CALLCONV_STRUCT = 15, CALLCONV_UNION = 16
};

enum callconv_convention {
    CALLCONV_CDECL = 0, CALLCONV_STDCALL = 1, CALLCONV_FASTCALL = 2, CALLCONV_THISCALL = 3, CALLCONV_VECTORCALL = 4,
    CALLCONV_REGPARM1 = 5, CALLCONV_REGPARM2 = 6, CALLCONV_REGPARM3 = 7,
    CALLCONV_REGISTER = 8, CALLCONV_PASCAL = 9, CALLCONV_SAFECALL = 10
};

enum callconv_dialect { CALLCONV_GNU = 0, CALLCONV_MSVC = 1, CALLCONV_SYSV = 2, CALLCONV_FPC = 3 };

/* What a job returns. With the last two, set request->message. */
enum callconv_status {
    CALLCONV_DONE = 0,
    CALLCONV_DECLINED = 1, /* the FFI does not support this case; it is counted, and is not a finding */
    CALLCONV_ERROR = 2     /* the FFI reported an error */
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
    unsigned last_error;  /* out, if you declared last-error: GetLastError(), or errno on Linux */

    /* callconv_callback */
    void (__cdecl *handle)(struct callconv_request *request, void *const *arguments, void *result);
    void (__cdecl *use)(struct callconv_request *request, callconv_code callback);

    /* callconv_lookup */
    const wchar_t *library;
    const char *name;

    /* callconv_call: 1, unless you declared reuse. Prepare the call once and make it this many times. Read the
     * arguments afresh and store the result each time. */
    unsigned repeat;

    /* callconv_lookup: the same path as library, in UTF-8, as dlopen takes it */
    const char *library_path;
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
