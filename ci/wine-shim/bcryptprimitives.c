/* Rust's standard library imports ProcessPrng from bcryptprimitives.dll. Wine 8 has no such DLL,
 * so without this one every Rust program exits silently with status 53. */
#include <windows.h>

/* RtlGenRandom, under the name that advapi32 exports. */
BOOLEAN WINAPI SystemFunction036(PVOID buffer, ULONG length);

BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T length)
{
    return SystemFunction036(buffer, length);
}
