/* All that compiled code may assume of a C runtime. The volatile keeps each loop from becoming a call to itself. */
int _fltused;

void *memcpy(void *to, const void *from, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}

void *memset(void *to, int byte, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        ((volatile char *)to)[i] = (char)byte;
    return to;
}
