/* Calls each sample with another address in every register and stack word, and prints which of them it used.
 * Places 0 to 2 are EAX, EDX and ECX, and the stack's words follow. */
#include <stdio.h>
#include <string.h>

enum { PLACES = 128, ROOM = 128, ST0_IS_EMPTY = 0x4100, CLASS_BITS = 0x4500, TOP_BITS = 0x3800 };

#ifdef _WIN32
int float_marker __asm__("__fltused"); /* objects in the msvc dialect refer to it */
#endif

int seen[3];
char ones[ROOM] __attribute__((aligned(64)));
extern void *(*getters[])(void);

static char rooms[PLACES][ROOM] __attribute__((aligned(64)));

struct call { void *target; int popped; unsigned status; };

static void make(struct call *call)
{
    char *first = rooms[0];
    __asm__ volatile("push %%ebp; mov %%esp, %%ebp; and $-64, %%esp; sub $12, %%esp\n"
                     "lea %c[last](%%eax), %%edx\n"
                     "lea %c[two](%%eax), %%ecx\n"
                     "1: push %%edx; sub %[room], %%edx; cmp %%ecx, %%edx; jne 1b\n"
                     "sub %[room], %%edx; mov %%esp, %%edi\n"
                     "call *(%%esi)\n"
                     "sub %%esp, %%edi; neg %%edi; mov %%edi, 4(%%esi)\n"
                     "fxam; fnstsw 8(%%esi); fninit\n"
                     "mov %%ebp, %%esp; pop %%ebp"
                     : "+a"(first)
                     : "S"(call), [room] "i"(ROOM), [two] "i"(2 * ROOM), [last] "i"((PLACES - 1) * ROOM)
                     : "ecx", "edx", "edi", "memory");
}

int main(void)
{
    memset(ones, 1, sizeof ones);
    for (int sample = 0; getters[sample]; sample++) {
        struct call call = {getters[sample](), 0, 0};
        memset(rooms, 0, sizeof rooms);
        memset(seen, 0, sizeof seen);
        make(&call);
        int written = 0;
        while (written < PLACES && !memchr(rooms[written], 1, ROOM))
            written++;
        printf("popped %d result ", call.popped);
        /* MMX code fills the x87's registers too, but leaves its top at 0. */
        if ((call.status & CLASS_BITS) != ST0_IS_EMPTY && call.status & TOP_BITS)
            printf("st0");
        else if (written < PLACES)
            printf("%d", written);
        else
            printf("other");
        printf(" ints");
        for (int index = 0; index < 3 && seen[index]; index++)
            printf(" %d", (seen[index] - (int)rooms) / ROOM);
        printf("\n");
    }
    return 0;
}
