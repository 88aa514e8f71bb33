/* The same words for both systems. */
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT
#define __cdecl __attribute__((cdecl))
#define __stdcall __attribute__((stdcall))
#define __fastcall __attribute__((fastcall))
#endif
