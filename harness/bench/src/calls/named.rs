//! The four signatures of `c/named.c`.

use callconv_abi::Convention::{Cdecl, Fastcall, Stdcall};
use callconv_abi::Scalar::{Double, Float, I8, I16, I32, I64, Pointer, U32};
use callconv_abi::{Signature, Type};
use callconv_thunk::{Address, Callback, Invocation, Library, Plan};

use super::libffi::{Libffi, function};
use super::subject::Subject;
use super::timing::Loop;
use super::{DIALECT, Outcome};

pub struct Named {
    pub title: &'static str,
    pub subject: Subject,
    name: &'static str,
    repeat: unsafe extern "C" fn(Address, u32) -> u32,
}

macro_rules! images {
    ($($value:expr),*) => { vec![$($value.to_le_bytes().to_vec()),*] };
}

pub fn all(dll: &Library, libffi: &Libffi) -> Outcome<[Named; 4]> {
    let named = |title, name, signature: Signature, values| -> Outcome<Named> {
        let target = dll.find(name, &signature, DIALECT)?;
        // SAFETY: the signatures and values are those in named.c.
        unsafe {
            let repeat: unsafe extern "C" fn(Address, u32) -> u32 = function(dll, &format!("repeat_{name}"))?;
            let subject = Subject::new(libffi, signature, target, values, repeat(target, 1) as u8)?;
            Ok(Named { title, subject, name, repeat })
        }
    };
    let mixed = Signature::new(Cdecl, Double, [I32, Double, I8, I64, Float, I16, Pointer, U32]);
    let mixed_values = images![1_i32, 1.0 + 0.5_f64.powi(44), -3_i8, 4_i64 << 32, 5.5_f32, -6_i16, 7_usize, 8_u32];
    let four_values = || images![50_i32, 8_i32, 4_i32, 1_i32];
    let quad = Type::structure([I32; 4]);
    let quad = Signature::new(Cdecl, quad.clone(), [quad]);
    Ok([
        named("stdcall, 2 ints", "two_ints", Signature::new(Stdcall, I32, [I32; 2]), images![50_i32, 8_i32])?,
        named("cdecl, 8 mixed scalars", "eight_mixed", mixed, mixed_values)?,
        named("fastcall, 4 ints", "four_ints", Signature::new(Fastcall, I32, [I32; 4]), four_values())?,
        named("16-byte struct in and out", "quad", quad, vec![four_values().concat()])?,
    ])
}

impl Named {
    /// Compiled C's call, then those of [`Subject::loops`].
    pub fn loops(&self) -> [Loop<'_>; 4] {
        let [libffi, plain, guarded] = self.subject.loops();
        [self.compiled_loop(self.subject.target), libffi, plain, guarded]
    }

    /// Compiled C calls `target`, which stands in for the callee.
    pub fn compiled_loop(&self, target: Address) -> Loop<'_> {
        // SAFETY: the targets are the callee itself and the callbacks below.
        Loop::new(self.subject.first_byte, move |count| unsafe { (self.repeat)(target, count) })
    }

    /// Our callback and libffi's closure that do the callee's work, if it has such handlers.
    pub fn callbacks(&self, dll: &Library, libffi: &Libffi) -> Outcome<Option<(Callback<'static>, Address)>> {
        let plan = Plan::new(&self.subject.signature, DIALECT)?;
        let ours = match self.name {
            "two_ints" => Callback::new(plan, two_ints)?,
            "eight_mixed" => Callback::new(plan, eight_mixed)?,
            _ => return Ok(None),
        };
        // SAFETY: the handler is the one for this signature.
        match unsafe { (libffi.closure)(self.subject.cif, dll.export(&format!("handle_{}", self.name))?) } {
            0 => Err("libffi could not make a closure".into()),
            theirs => Ok(Some((ours, theirs))),
        }
    }
}

fn two_ints(call: &Invocation<'_>) {
    // SAFETY: the types are the signature's.
    unsafe { call.set_result(call.get::<i32>(0) - call.get::<i32>(1)) }
}

fn eight_mixed(call: &Invocation<'_>) {
    // SAFETY: the types are the signature's.
    unsafe {
        let narrow = i32::from(call.get::<i8>(2)) + i32::from(call.get::<i16>(5));
        let whole = call.get::<i32>(0) + (call.get::<i64>(3) >> 32) as i32 + call.get::<i32>(6) + call.get::<i32>(7);
        call.set_result(f64::from(narrow + whole) + call.get::<f64>(1) + f64::from(call.get::<f32>(4)));
    }
}
