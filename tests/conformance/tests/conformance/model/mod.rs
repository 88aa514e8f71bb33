//! The expected values in these tables were read from the output of MinGW gcc 12, for the gnu dialect, of
//! clang 19 for `i686-pc-windows-msvc`, and of gcc 12 for 32-bit Linux. They are never computed.

mod decoration;
mod layout;
mod placement;
mod properties;

use callconv_abi::{Signature, parse};

const TYPES: &str = "
    struct S1 { char a; };
    struct S4 { int a; };
    struct S8 { int a, b; };
    struct S12 { int a, b, c; };
    struct SF { float a; };
    struct SD { double a; };
    struct SV { __m128 a; };
    union UF { float a; };
    struct H2D { double a, b; };
    struct H4D { double a, b, c, d; };
    struct __declspec(align(8)) A8 { int a; };
    struct __declspec(align(16)) A16 { int a; };
    struct NA16 { struct A16 a; };
";

/// The last function in `declarations`, which may use [`TYPES`].
fn signature(declarations: &str) -> Signature {
    parse(&format!("{TYPES}{declarations};")).unwrap_or_else(|error| panic!("{error}")).signature
}
