/* What every text may use without defining it. A text's own definitions take precedence.
   For any type X, the parser also knows PX, PCX, LPX and LPCX. */

/* The compiler that a header's conditions see. */
#define _WIN32 1
#define WIN32 1
#define _X86_ 1
#define __i386__ 1
#define _M_IX86 600
#define _MSC_VER 1930
#define __cplusplus 201703

/* Conventions. In 32-bit Windows, PASCAL is stdcall. */
#define WINAPI __stdcall
#define CALLBACK __stdcall
#define NTAPI __stdcall
#define APIENTRY __stdcall
#define APIPRIVATE __stdcall
#define PASCAL __stdcall
#define pascal __stdcall
#define STDCALL __stdcall
#define STDMETHODCALLTYPE __stdcall
#define STDAPICALLTYPE __stdcall
#define WSAAPI __stdcall
#define AFXAPI __stdcall
#define RPC_ENTRY __stdcall
#define __RPC_API __stdcall
#define __RPC_USER __stdcall
#define __RPC_STUB __stdcall
#define NET_API_FUNCTION __stdcall
#define SEC_ENTRY __stdcall
#define IMAGEAPI __stdcall
#define SQL_API __stdcall
#define WINGDIPAPI __stdcall
#define GLAPIENTRY __stdcall
#define JNICALL __stdcall
#define WINAPIV __cdecl
#define CDECL __cdecl
#define cdecl __cdecl
#define STDMETHODVCALLTYPE __cdecl
#define STDAPIVCALLTYPE __cdecl
#define __CRTDECL __cdecl
#define FASTCALL __fastcall
#define THISCALL __thiscall

/* COM. */
#define STDAPI HRESULT __stdcall
#define WINOLEAPI HRESULT __stdcall
#define WINOLEAUTAPI HRESULT __stdcall
#define SHSTDAPI HRESULT __stdcall
#define LWSTDAPI HRESULT __stdcall
#define STDMETHODIMP HRESULT __stdcall
#define IFACEMETHODIMP HRESULT __stdcall
#define STDAPI_(type) type __stdcall
#define WINOLEAPI_(type) type __stdcall
#define WINOLEAUTAPI_(type) type __stdcall
#define SHSTDAPI_(type) type __stdcall
#define LWSTDAPI_(type) type __stdcall
#define STDMETHODIMP_(type) type __stdcall
#define IFACEMETHODIMP_(type) type __stdcall
#define STDMETHOD(name) virtual HRESULT __stdcall name
#define STDMETHOD_(type, name) virtual type __stdcall name
#define MIDL_INTERFACE(id) struct
#define DECLARE_INTERFACE(name) struct name
#define DECLARE_INTERFACE_(name, base) struct name : base
#define interface struct
#define PURE = 0
#define THIS void
#define THIS_

/* Words that have no bearing on a call. */
#define WINBASEAPI
#define WINUSERAPI
#define WINGDIAPI
#define WINADVAPI
#define NTSYSAPI
#define NTSYSCALLAPI
#define NTKERNELAPI
#define WINSOCK_API_LINKAGE
#define _CRTIMP
#define _ACRTIMP
#define JNIEXPORT
#define DECLSPEC_IMPORT
#define DECLSPEC_EXPORT
#define DECLSPEC_NORETURN
#define DECLSPEC_NOTHROW
#define DECLSPEC_NOINLINE
#define DECLSPEC_NOVTABLE
#define DECLSPEC_ALLOCATOR
#define DECLSPEC_DEPRECATED
#define DECLSPEC_UUID(id)
#define FORCEINLINE
#define __forceinline
#define __inline
#define __inline__
#define _inline
#define _Noreturn
#define __extension__
#define __MINGW_NOTHROW
#define FAR
#define NEAR
#define HUGEP
#define far
#define near
#define _far
#define __far
#define __RPC_FAR
#define _export
#define __export
#define __ptr32
#define __w64
#define __unaligned
#define UNALIGNED
#define IN
#define OUT
#define OPTIONAL
#define BEGIN_INTERFACE
#define END_INTERFACE
#define DUMMYUNIONNAME
#define DUMMYSTRUCTNAME

#define CONST const
#define __LONG32 long
#define EXTERN_C extern "C"
#define DECLSPEC_ALIGN(bytes) __declspec(align(bytes))
#define DECLARE_HANDLE(name) typedef void *name
#define MAX_PATH 260
#define ANYSIZE_ARRAY 1

/* The vector types. */
typedef float __m128 __attribute__((vector_size(16)));
typedef long long __m128i __attribute__((vector_size(16)));
typedef double __m128d __attribute__((vector_size(16)));
typedef int __m64 __attribute__((vector_size(8)));

/* The headers that change the packing. */
#define __include_pshpack1 __pragma(pack(push, 1))
#define __include_pshpack2 __pragma(pack(push, 2))
#define __include_pshpack4 __pragma(pack(push, 4))
#define __include_pshpack8 __pragma(pack(push, 8))
#define __include_poppack __pragma(pack(pop))

typedef void VOID;
typedef _Bool bool;
typedef char CHAR, CCHAR, TCHAR, *PSTR, *PCSTR, *LPSTR, *LPCSTR, *PTSTR, *PCTSTR, *LPTSTR, *LPCTSTR, *LPCH, *LPCCH;
typedef __wchar_t wchar_t, char16_t, WCHAR, OLECHAR;
typedef WCHAR *PWSTR, *PCWSTR, *LPWSTR, *LPCWSTR, *LPWCH, *LPCWCH, *LPOLESTR, *LPCOLESTR, *BSTR;
typedef signed char int8_t, INT8;
typedef unsigned char uint8_t, UINT8, BYTE, UCHAR, BOOLEAN, byte, u_char;
typedef short int16_t, INT16, SHORT, VARIANT_BOOL;
typedef unsigned short uint16_t, UINT16, USHORT, WORD, ATOM, LANGID, VARTYPE, wint_t, u_short;
typedef int int32_t, intptr_t, ptrdiff_t, ssize_t, errno_t, clock_t, INT, INT32, LONG, LONG32, BOOL, WINBOOL;
typedef int INT_PTR, LONG_PTR, SSIZE_T, LPARAM, LRESULT, HRESULT, SCODE, NTSTATUS, LSTATUS, HFILE, DISPID;
typedef unsigned uint32_t, uintptr_t, size_t, rsize_t, char32_t, u_int, u_long, UINT, UINT32, ULONG, ULONG32, DWORD;
typedef unsigned DWORD32, UINT_PTR, ULONG_PTR, DWORD_PTR, SIZE_T, WPARAM, COLORREF, LCID, LCTYPE, SOCKET, MMRESULT;
typedef unsigned ACCESS_MASK, REGSAM, SECURITY_INFORMATION;
typedef long long int64_t, intmax_t, __time64_t, INT64, LONG64, LONGLONG;
typedef unsigned long long uint64_t, uintmax_t, UINT64, ULONG64, ULONGLONG, DWORD64, DWORDLONG, QWORD;
typedef float FLOAT;
typedef double DOUBLE, DATE;
typedef char *va_list;
typedef void *HANDLE, *HWND, *HINSTANCE, *HMODULE, *HKEY, *HDC, *HMENU, *HICON, *HCURSOR, *HBRUSH, *HPEN, *HFONT;
typedef void *HBITMAP, *HRGN, *HPALETTE, *HGDIOBJ, *HGLOBAL, *HLOCAL, *HRSRC, *HHOOK, *HMONITOR, *HACCEL, *HKL;
typedef void *HDESK, *HWINSTA, *HDROP, *HGLRC, *HINTERNET, *SC_HANDLE, *PSID, *PSECURITY_DESCRIPTOR;
typedef void *HMETAFILE, *HENHMETAFILE, *HCOLORSPACE, *HDWP, *HDEVNOTIFY, *HWINEVENTHOOK, *WSAEVENT;

typedef struct tagPOINT { LONG x, y; } POINT, POINTL;
typedef struct tagPOINTS { SHORT x, y; } POINTS;
typedef struct tagSIZE { LONG cx, cy; } SIZE;
typedef struct tagRECT { LONG left, top, right, bottom; } RECT, RECTL;
typedef struct _COORD { SHORT X, Y; } COORD;
typedef struct _SMALL_RECT { SHORT Left, Top, Right, Bottom; } SMALL_RECT;
typedef struct _GUID { DWORD Data1; WORD Data2, Data3; BYTE Data4[8]; } GUID, IID, CLSID, UUID;
typedef const GUID *REFGUID, *REFIID, *REFCLSID;
typedef struct _LUID { DWORD LowPart; LONG HighPart; } LUID;
typedef union _LARGE_INTEGER { LONGLONG QuadPart; struct { DWORD LowPart; LONG HighPart; }; } LARGE_INTEGER;
typedef union _ULARGE_INTEGER { ULONGLONG QuadPart; struct { DWORD LowPart, HighPart; }; } ULARGE_INTEGER;
typedef union tagCY { LONGLONG int64; struct { ULONG Lo; LONG Hi; }; } CY, CURRENCY;
typedef struct _FILETIME { DWORD dwLowDateTime, dwHighDateTime; } FILETIME;
typedef struct _SYSTEMTIME { WORD wYear, wMonth, wDayOfWeek, wDay, wHour, wMinute, wSecond, wMilliseconds; } SYSTEMTIME;
typedef struct _BLENDFUNCTION { BYTE BlendOp, BlendFlags, SourceConstantAlpha, AlphaFormat; } BLENDFUNCTION;
typedef struct tagMSG { HWND hwnd; UINT message; WPARAM wParam; LPARAM lParam; DWORD time; POINT pt; } MSG;
typedef struct _UNICODE_STRING { USHORT Length, MaximumLength; PWSTR Buffer; } UNICODE_STRING;
typedef struct _SECURITY_ATTRIBUTES {
    DWORD nLength;
    LPVOID lpSecurityDescriptor;
    BOOL bInheritHandle;
} SECURITY_ATTRIBUTES;
typedef struct tagVARIANT {
    VARTYPE vt;
    WORD wReserved1, wReserved2, wReserved3;
    union { LONGLONG llVal; LONG lVal; DOUBLE dblVal; BSTR bstrVal; PVOID byref; };
} VARIANT, VARIANTARG;
typedef struct _div_t { int quot, rem; } div_t, ldiv_t;
typedef struct _lldiv_t { long long quot, rem; } lldiv_t;
typedef struct _OVERLAPPED OVERLAPPED;
typedef struct _CONTEXT CONTEXT;
typedef struct _iobuf FILE;
typedef struct IUnknown *LPUNKNOWN;

typedef INT_PTR (WINAPI *FARPROC)(), (WINAPI *PROC)();
typedef LRESULT (CALLBACK *WNDPROC)(HWND, UINT, WPARAM, LPARAM);
typedef INT_PTR (CALLBACK *DLGPROC)(HWND, UINT, WPARAM, LPARAM);
typedef LRESULT (CALLBACK *HOOKPROC)(int, WPARAM, LPARAM);
typedef BOOL (CALLBACK *WNDENUMPROC)(HWND, LPARAM);
typedef VOID (CALLBACK *TIMERPROC)(HWND, UINT, UINT_PTR, DWORD);
typedef DWORD (WINAPI *LPTHREAD_START_ROUTINE)(LPVOID);
