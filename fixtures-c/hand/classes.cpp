// A C++ class, whose methods are thiscall on Windows, and a COM-style interface, whose methods are stdcall.
// Both are called through their tables of virtual functions, in the order of declaration.
#include "prelude.h"

struct Span { int first, last; };

struct Counter {
    int total;
    virtual int add(int a, int b) { return total += a * 10 + b; }
    virtual Span span(int length) { return Span{total, total + length}; }
};

struct Point { float x, y; };

struct Shape {
    int references;
    virtual int __stdcall AddRef() { return ++references; }
    // A free function would return this in EDX:EAX. An msvc method uses a hidden pointer, after `this`.
    virtual Point __stdcall Scale(float factor) { return Point{factor * references, factor}; }
};

// There is no C++ runtime here, so the caller brings the memory: 8 bytes.
inline void *operator new(decltype(sizeof 0), Counter *memory) { return memory; }
inline void *operator new(decltype(sizeof 0), Shape *memory) { return memory; }

EXPORT void make_counter(Counter *memory, int total) { (new (memory) Counter)->total = total; }
EXPORT void make_shape(Shape *memory) { (new (memory) Shape)->references = 1; }

// Calls a method that the other side provides, as C++ does.
EXPORT int add_twice(Counter *counter) { return counter->add(1, 2) + counter->add(3, 4) * 1000; }

#ifndef _MSC_VER
// gcc's type information points into the C++ runtime. Nothing here reads it.
void *class_type_info_table[3] __asm__(SYMBOL(_ZTVN10__cxxabiv117__class_type_infoE));
#endif
