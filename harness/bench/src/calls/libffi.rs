//! The functions of `c/peer.c`.

use std::ffi::{CString, c_char, c_void};
use std::ptr::NonNull;

use callconv_abi::{Scalar, Signature, Type};
use callconv_thunk::{Address, Library};

use super::Outcome;

/// A prepared `ffi_cif`.
pub type Cif = NonNull<c_void>;

#[derive(Clone, Copy)]
pub struct Libffi {
    prepare: unsafe extern "C" fn(u32, *const c_char, i32) -> Option<Cif>,
    pub repeat: unsafe extern "C" fn(Cif, Address, *const *const u8, *mut u8, u32) -> u32,
    pub closure: unsafe extern "C" fn(Cif, Address) -> Address,
}

/// An export as a function pointer.
///
/// # Safety
/// `F` is the export's type.
pub unsafe fn function<F>(dll: &Library, name: &str) -> Outcome<F> {
    // SAFETY: a function pointer is an address.
    Ok(unsafe { std::mem::transmute_copy(&dll.export(name)?) })
}

impl Libffi {
    pub fn find_in(dll: &Library) -> Outcome<Self> {
        // SAFETY: the fields' types are those in peer.c.
        unsafe {
            Ok(Self {
                prepare: function(dll, "peer_prepare")?,
                repeat: function(dll, "peer_repeat")?,
                closure: function(dll, "peer_closure")?,
            })
        }
    }

    pub fn prepare(&self, signature: &Signature) -> Outcome<Cif> {
        let result = signature.result.as_ref().map_or_else(|| "v".to_owned(), spell);
        let text = CString::new(format!("{result}{}}}", signature.arguments.iter().map(spell).collect::<String>()))?;
        let fixed = signature.fixed.map_or(-1, |fixed| fixed as i32);
        // SAFETY: the text is well formed, and peer.c lists the conventions in the order of their numbers.
        let cif = unsafe { (self.prepare)(signature.convention.number(), text.as_ptr(), fixed) };
        Ok(cif.ok_or_else(|| format!("libffi refuses {}", signature.prototype()))?)
    }
}

/// A type as peer.c reads it. libffi takes an array as that many members.
fn spell(ty: &Type) -> String {
    use Scalar::*;
    match ty {
        Type::Record(record) => {
            let members =
                record.members().iter().map(|member| spell(&member.ty).repeat(member.extent.count() as usize));
            format!("{{{}}}", members.collect::<String>())
        }
        Type::Scalar(scalar) => String::from(match scalar {
            I8 => 'b',
            U8 | Bool => 'B',
            I16 => 'h',
            U16 => 'H',
            I32 | Enum => 'i',
            U32 => 'I',
            I64 => 'q',
            U64 => 'Q',
            Pointer => 'p',
            Float => 'f',
            Double => 'd',
            LongDouble => 'D',
            M128 | M128i | M128d | M64 => unreachable!("the benchmark draws no vectors"),
        }),
    }
}
