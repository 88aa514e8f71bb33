/* What gcc, clang and cl spell differently. It needs no C runtime and no SDK. */
#include <stdarg.h>
#include <stdbool.h>

#if defined _MSC_VER && !defined __clang__
#include <xmmintrin.h>
#define ALIGNED(n) __declspec(align(n))
#else
#define ALIGNED(n) __attribute__((aligned(n)))
typedef float __m128 __attribute__((vector_size(16), aligned(16)));
#endif

#ifdef __cplusplus
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT __declspec(dllexport)
#endif
