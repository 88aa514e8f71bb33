//! Calls the hand-written fixtures from their C prototypes.

use std::any::Any;
use std::mem::MaybeUninit;

use callconv_abi::{Dialect, Signature, parse_in};
use callconv_cases::fixtures;
use callconv_thunk::system::PLATFORM;
use callconv_thunk::{Address, Callback, Crash, Guarded, Invocation, Library, Plan, Returned, WrongPop};

/// The structs of `fixtures-c/hand`.
const TYPES: &str = "
    struct Pair { int low, high; };
    struct Triple { int x, y, z; };
    struct Boxed { float value; };
    struct Mixed { char tag; int count; double ratio; };
    struct Point { float x, y; };
";

/// A fixture DLL, which stays loaded.
pub fn fixture(file: &str) -> &'static Library {
    library(callconv_fixtures::folder().join(file))
}

/// A fixture or system DLL, which stays loaded.
pub fn library(path: impl AsRef<std::path::Path>) -> &'static Library {
    // SAFETY: the fixtures have no start-up code, and that of the system's DLLs is sound.
    Box::leak(Box::new(unsafe { Library::open(path) }.unwrap()))
}

/// One dialect's fixtures, and one of the two ways to call.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    pub dialect: Dialect,
    pub guarded: bool,
    pub library: &'static Library,
}

/// Each built dialect, with the guarded call.
pub fn guarded_callers() -> impl Iterator<Item = Caller> {
    let caller = |dialect| Caller { dialect, guarded: true, library: fixture(&fixtures::library("hand", dialect)) };
    callconv_fixtures::dialects(PLATFORM).map(caller)
}

/// Each built dialect, with each way to call. The output of a failed test ends with the caller that it failed on.
pub fn callers() -> impl Iterator<Item = Caller> {
    let both = guarded_callers().flat_map(|caller| [Caller { guarded: false, ..caller }, caller]);
    both.inspect(|caller| println!("{}, guarded: {}", caller.dialect, caller.guarded))
}

/// A function of the system's. It is placed alike in each of the platform's dialects, so every caller must manage it.
pub fn exports(dll: &str, declaration: &str) -> impl Iterator<Item = Function> {
    let library = library(dll);
    callers().map(move |caller| Caller { library, ..caller }.function(declaration))
}

impl Caller {
    pub fn signature(self, declaration: &str) -> Signature {
        parse_in(self.dialect, &format!("{TYPES}{declaration};")).unwrap().signature
    }

    /// The export that `declaration` declares.
    pub fn function(self, declaration: &str) -> Function {
        let name = parse_in(self.dialect, &format!("{TYPES}{declaration};")).unwrap().name;
        self.function_at(self.library.find(&name, &self.signature(declaration), self.dialect).unwrap(), declaration)
    }

    pub fn function_at(self, address: Address, declaration: &str) -> Function {
        self.with_signature(address, self.signature(declaration))
    }

    pub fn with_signature(self, address: Address, signature: Signature) -> Function {
        Function { plan: Plan::new(&signature, self.dialect).unwrap(), address, signature, caller: self }
    }

    pub fn callback<'a>(self, declaration: &str, handler: impl Fn(&Invocation<'_>) + Send + Sync + 'a) -> Callback<'a> {
        Callback::new(Plan::new(&self.signature(declaration), self.dialect).unwrap(), handler).unwrap()
    }
}

/// A function with its plan. The tests vouch for its signature, and this checks the sizes of their values.
pub struct Function {
    pub plan: Plan,
    pub address: Address,
    signature: Signature,
    caller: Caller,
}

impl Function {
    /// Calls it in the caller's way, and insists that it conforms.
    pub fn call<R: Copy>(&self, arguments: &[&dyn Any]) -> R {
        self.call_for_error(arguments).0
    }

    /// Like [`Self::call`], with the last error.
    pub fn call_for_error<R: Copy>(&self, arguments: &[&dyn Any]) -> (R, u32) {
        assert_eq!(self.signature.result.as_ref().map_or(0, |ty| ty.size(self.caller.dialect)), size_of::<R>() as u32);
        let mut result = MaybeUninit::<R>::zeroed();
        // SAFETY: the sizes fit, and the tests' results are numbers.
        unsafe {
            let last_error = self.call_into(&self.pointers(arguments), result.as_mut_ptr().cast());
            (result.assume_init(), last_error)
        }
    }

    /// Like [`Self::call_for_error`], with no allocation.
    ///
    /// # Safety
    /// As for [`Plan::call`].
    pub unsafe fn call_into(&self, arguments: &[*const u8], result: *mut u8) -> u32 {
        // SAFETY: the caller vouches for the pointers.
        unsafe {
            if !self.caller.guarded {
                return self.plan.call(self.address, arguments, result).unwrap().last_error;
            }
            let seen = self.plan.call_guarded(self.address, arguments, result).unwrap();
            assert_eq!(seen.faults(self.plan.placement()), []);
            seen.last_error
        }
    }

    pub fn plain(&self, arguments: &[&dyn Any], result: *mut u8) -> Result<Returned, WrongPop> {
        // SAFETY: see the type's comment.
        unsafe { self.plan.call(self.address, &self.pointers(arguments), result) }
    }

    pub fn guarded(&self, arguments: &[&dyn Any], result: *mut u8) -> Result<Guarded, Crash> {
        // SAFETY: see the type's comment.
        unsafe { self.plan.call_guarded(self.address, &self.pointers(arguments), result) }
    }

    fn pointers(&self, arguments: &[&dyn Any]) -> Vec<*const u8> {
        let sizes = self.signature.arguments.iter().map(|ty| ty.size(self.caller.dialect) as usize);
        assert!(sizes.eq(arguments.iter().map(|value| size_of_val(*value))), "the values do not fit the signature");
        arguments.iter().map(|value| std::ptr::from_ref(*value).cast()).collect()
    }
}

/// An argument of a callback. The tests vouch for its type.
pub fn get<T: Copy>(call: &Invocation<'_>, index: usize) -> T {
    // SAFETY: see above.
    unsafe { call.get(index) }
}

/// Sets the result of a callback. The tests vouch for its type.
pub fn give<T: Copy>(call: &Invocation<'_>, result: T) {
    // SAFETY: see above.
    unsafe { call.set_result(result) }
}
