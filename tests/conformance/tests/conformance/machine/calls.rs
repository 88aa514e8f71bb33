//! Calls of `conventions.c` and `classes.cpp`.

use callconv_abi::{Convention, Dialect, Member, Scalar, Signature, Type};
use callconv_thunk::raw::{Entry, Probe};
use callconv_thunk::{Address, Plan, PlanError};
use rstest::rstest;

use super::caller::{Caller, Function, callers, get, give};

#[repr(C)]
struct Mixed(i8, i32, f64);

#[rstest]
#[case::no_arguments("int", "nothing(void)", |f: Function| assert_eq!(f.call::<i32>(&[]), 42))]
#[case::ints_arrive_in_order("int", "ints(int, int, int)", |f: Function| assert_eq!(f.call::<i32>(&[&1, &2, &3]), 123))]
#[case::narrow_values_keep_their_signs("int", "narrow(signed char, unsigned short, bool)", |f: Function| {
    assert_eq!(f.call::<i32>(&[&-2_i8, &40_000_u16, &true]), -119_999);
})]
#[case::a_long_long_goes_ahead_of_ints("long long", "wide(long long, int, int)", |f: Function| {
    assert_eq!(f.call::<i64>(&[&(7_i64 << 40), &2, &3]), (7 << 40) + 23);
})]
#[case::floats_go_between_ints("double", "floats(int, double, float, int)", |f: Function| {
    assert_eq!(f.call::<f64>(&[&1, &2.5, &0.25_f32, &4]), 1256.5);
})]
#[case::a_struct_goes_by_value("double", "mixed(Mixed, int)", |f: Function| {
    assert_eq!(f.call::<f64>(&[&Mixed(1, 2, 0.25), &4]), 1206.5);
})]
#[case::two_words_come_back("Pair", "pair(int, int)", |f: Function| assert_eq!(f.call::<[i32; 2]>(&[&1, &2]), [1, 2]))]
#[case::three_words_come_back("Triple", "triple(int, int, int)", |f: Function| {
    assert_eq!(f.call::<[i32; 3]>(&[&1, &2, &3]), [1, 2, 3]);
})]
#[case::a_boxed_float_comes_back("Boxed", "boxed(float)", |f: Function| assert_eq!(f.call::<f32>(&[&1.25_f32]), 2.5))]
fn in_each_convention(
    #[case] result: &str,
    #[case] declarator: &str,
    #[case] check: fn(Function),
    #[values("cdecl", "stdcall", "fastcall")] convention: &str,
) {
    callers().for_each(|caller| check(caller.function(&format!("{result} __{convention} {convention}_{declarator}"))));
}

#[test]
fn variadic_arguments_are_promoted() {
    for caller in callers() {
        let passing = "signed char a, float b, long long c, unsigned short d, double e";
        let sum = caller.function(&format!("double sum_variadic(const char *, ... /* passing: {passing} */)"));
        let kinds = c"idlid".as_ptr();
        assert_eq!(sum.call::<f64>(&[&kinds, &-1_i8, &0.5_f32, &(20_i64 << 32), &40_000_u16, &0.25]), 40_019.75);
    }
}

/// A new object of `classes.cpp`: its table of virtual functions, and one member.
type Object = [usize; 2];

fn method(caller: Caller, object: *const Object, index: usize, declaration: &str) -> Function {
    // SAFETY: the object is constructed, and both classes have two virtual functions.
    let address = unsafe { ((*object)[0] as *const Address).add(index).read() };
    caller.function_at(address, &format!("struct K {{ {declaration}; }}"))
}

#[test]
fn methods_get_this_and_return_structs() {
    for caller in callers() {
        let this = &raw mut *Box::leak(Box::<Object>::default());
        caller.function("void make_counter(void *, int)").call::<()>(&[&this, &100]);
        assert_eq!(method(caller, this, 0, "int add(int, int)").call::<i32>(&[&this, &2, &3]), 123);
        assert_eq!(method(caller, this, 1, "Pair span(int)").call::<[i32; 2]>(&[&this, &7]), [123, 130]);
    }
}

#[test]
fn com_methods_get_this_and_return_structs() {
    for caller in callers() {
        let this = &raw mut *Box::leak(Box::<Object>::default());
        caller.function("void make_shape(void *)").call::<()>(&[&this]);
        assert_eq!(method(caller, this, 0, "int __stdcall AddRef()").call::<i32>(&[&this]), 2);
        let scale = method(caller, this, 1, "Point __stdcall Scale(float)");
        assert_eq!(scale.call::<[f32; 2]>(&[&this, &1.5_f32]), [3.0, 1.5]);
    }
}

#[rstest]
#[case::words("int f(int, int, int)", &[&1 as _, &2 as _, &3 as _])]
#[case::pieces("int f(char, double)", &[&1_i8 as _, &2.0 as _])]
fn the_stack_is_aligned_to_16(#[case] declaration: &str, #[case] arguments: &[&dyn std::any::Any]) {
    let probe = Probe::new(|mut entry: Entry<'_>| entry.exit().eax = (entry.esp() as u32 + 4) % 16).unwrap();
    for caller in callers() {
        assert_eq!(caller.function_at(probe.address(), declaration).call::<u32>(arguments), 0);
    }
}

#[rstest]
#[case::a_signed_byte("signed char", &-2_i8, -2)]
#[case::an_unsigned_byte("unsigned char", &254_u8, 254)]
#[case::a_signed_short("short", &-2_i16, -2)]
#[case::an_unsigned_short("unsigned short", &65_534_u16, 65_534)]
fn narrow_arguments_fill_their_word(#[case] ty: &str, #[case] value: &dyn std::any::Any, #[case] word: i32) {
    for caller in callers() {
        let takes_ints = caller.function("int __fastcall fastcall_ints(int, int, int)").address;
        let function = caller.function_at(takes_ints, &format!("int __fastcall f({ty}, {ty}, {ty})"));
        assert_eq!(function.call::<i32>(&[value; 3]), 111 * word);
    }
}

#[test]
fn each_of_a_thousand_narrow_arguments_is_extended() {
    let declaration = format!("int __stdcall f({})", ["signed char, unsigned short"; 500].join(", "));
    let arguments = [&-1_i8 as &dyn std::any::Any, &0x8000_u16].repeat(500);
    for caller in callers() {
        // Each argument is read as the whole word that holds it.
        let sum = caller
            .callback(&declaration, |call| give(call, (0..1000).map(|index| get::<i32>(call, index)).sum::<i32>()));
        assert_eq!(caller.function_at(sum.address(), &declaration).call::<i32>(&arguments), 500 * 0x7FFF);
    }
}

#[rstest]
#[should_panic = "the number of arguments"]
fn a_wrong_number_of_arguments_is_refused(#[values(Scalar::I32, Scalar::I8)] ty: Scalar) {
    let plan = Plan::new(&Signature::new(Convention::Cdecl, None, [ty; 2]), Dialect::Msvc).unwrap();
    // SAFETY: it panics before it uses any of these.
    let _ = unsafe { plan.call(0, &[std::ptr::null()], std::ptr::null_mut()) };
}

#[rstest]
#[case::by_one_byte(65_533, None)]
#[case::by_the_hidden_pointer(65_532, Some(Type::structure([Scalar::I32; 3])))]
fn more_than_ret_can_pop_is_refused(#[case] size: u32, #[case] result: Option<Type>) {
    let ty = Type::structure([Member::array(Scalar::U8, size)]);
    let plan = Plan::new(&Signature::new(Convention::Stdcall, result, [ty]), Dialect::Msvc);
    assert_eq!(plan.unwrap_err(), PlanError::TooLarge(65_536));
}
