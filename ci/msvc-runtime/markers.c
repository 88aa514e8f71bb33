/* Symbols that compiled code refers to but never reads. */

/* Any object that uses floating point asks for this. */
int _fltused;

/* The type descriptor of a Rust panic points at type_info's virtual table. */
const void *const type_info_vtable[1] __asm__("??_7type_info@@6B@") = {0};
