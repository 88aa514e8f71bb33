/* The records through which Magic finds the functions of a Magic DLL. */
#ifndef MAGIC_H
#define MAGIC_H

#define EXPORT __declspec(dllexport)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef unsigned short wide;
typedef void (*code)(void);

#pragma pack(push, 1)
struct function_record {
    const char *name;
    code address;
    unsigned short argument_count;
    const char *attributes; /* a letter for each argument, then one for the result */
};

struct module_record {
    unsigned short use_count;
    code init;
    code term;
    unsigned short function_count;
    const struct function_record *functions;
    const char *name;
    unsigned short context;
};
#pragma pack(pop)

typedef char a_module_record_has_22_bytes[sizeof(struct module_record) == 22 ? 1 : -1];
typedef char a_function_record_has_14_bytes[sizeof(struct function_record) == 14 ? 1 : -1];

/* Exports MAGIC_BIND, which returns a module record with these fields. */
#define MAGIC_MODULE(name, init, term, count, functions)                             \
    static struct module_record module = {0, init, term, count, functions, name, 0}; \
    EXPORT struct module_record *MAGIC_BIND(void) { return &module; }

#endif
