/* All that compiled code may assume of a C runtime. The volatile keeps each loop from becoming a call to itself. */
int _fltused;

__attribute__((noinline)) void *memcpy(void *to, const void *from, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}

__attribute__((noinline)) void *memset(void *to, int byte, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        ((volatile char *)to)[i] = (char)byte;
    return to;
}

__attribute__((noinline)) void *memmove(void *to, const void *from, unsigned size)
{
    if (to <= from)
        return memcpy(to, from, size);
    while (size--)
        ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}
