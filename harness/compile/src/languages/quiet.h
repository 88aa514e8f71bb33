#if defined __clang__
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#pragma clang diagnostic ignored "-Wdeprecated-copy"
#elif __GNUC__ >= 9
#pragma GCC diagnostic ignored "-Wpacked-not-aligned"
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wdeprecated-copy"
#pragma GCC diagnostic ignored "-Wextra"
#endif
#endif
