/* Rust's standard library imports ProcessPrng from bcryptprimitives.dll. Wine 8 has no such DLL,
 * so without this one every Rust program exits silently with status 53. */
#include <windows.h>
#include <winternl.h>

/* Wine fills this class of information from the host's own generator. Its RtlGenRandom does the same,
 * but to import that would load three more DLLs into every worker. */
BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T length)
{
    SYSTEM_INTERRUPT_INFORMATION random[256];
    for (SIZE_T done = 0; done < length;) {
        ULONG size = 0;
        if (NtQuerySystemInformation(SystemInterruptInformation, random, sizeof random, &size) != 0 || size == 0)
            return FALSE;
        for (ULONG taken = 0; taken < size && done < length; taken++)
            buffer[done++] = ((volatile BYTE *)random)[taken];
    }
    return TRUE;
}
