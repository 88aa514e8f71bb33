/* What the samples share with observer.c. */
typedef void *(*Getter)(void);

extern "C" {
extern int seen[3];
extern char ones[];
extern Getter getters[];
}

template <class T> struct Unreferenced { typedef T Type; };
template <class T> struct Unreferenced<T &> { typedef T Type; };

/* A pointer to a function, or to a plain method, starts with its address. */
#define ADD(number, pointer) \
    static void *address##number(void) \
    { \
        union { decltype(pointer) typed; void *address; } both = {pointer}; \
        return both.address; \
    }
