/* What gcc, clang and cl spell differently. It needs no C runtime and no SDK. */
#include <stdarg.h>
#include <stdbool.h>

#if defined _MSC_VER && !defined __clang__
#include <emmintrin.h>
#define ALIGNED(n) __declspec(align(n))
#else
#define ALIGNED(n) __attribute__((aligned(n)))
#ifndef NO_VECTORS
typedef float __m128 __attribute__((vector_size(16), aligned(16)));
typedef long long __m128i __attribute__((vector_size(16), aligned(16)));
typedef double __m128d __attribute__((vector_size(16), aligned(16)));
#ifdef __clang__
typedef long long __m64 __attribute__((vector_size(8), aligned(8)));
#else
typedef int __m64 __attribute__((vector_size(8)));
#endif
/* A compiler that does not know the attribute must not make a plain float of it. */
typedef char has_vectors[sizeof(__m128) == 16 ? 1 : -1];
#endif
#endif

#ifdef _WIN32
#define VISIBLE __declspec(dllexport)
#define SYMBOL(name) "_" #name
#else
#define VISIBLE __attribute__((visibility("default")))
#define SYMBOL(name) #name
#define __cdecl __attribute__((cdecl))
#define __stdcall __attribute__((stdcall))
#define __fastcall __attribute__((fastcall))
#define __thiscall __attribute__((thiscall))
#endif

#ifdef __cplusplus
#define EXPORT extern "C" VISIBLE
#else
#define EXPORT VISIBLE
#endif
