//! Finds out what an installed compiler cannot express, by having it build the plainest use of each feature.

use callconv_abi::{Convention, Signature, parse_in};
use callconv_cases::{Feature, Features};
use rayon::prelude::*;

use crate::shapes::Shape;
use crate::{Compiler, Error, Halves, Lack};

/// The plainest use of each, where `@` stands for a convention.
const SPECIMENS: [(Lack, &str); 28] = {
    use Feature::*;
    use Lack::Feature as Of;
    [
        (Of(Bool), "bool @ f(bool a)"),
        (Of(Enum), "enum E { A }; enum E @ f(enum E a)"),
        (Of(Int64), "long long @ f(unsigned long long a)"),
        (Of(Float), "float @ f(double a)"),
        (Of(LongDouble), "long double @ f(long double a)"),
        (Of(M128), "__m128 @ f(__m128 a)"),
        (Of(Struct), "struct S { int a; }; struct S @ f(struct S a)"),
        (Of(Union), "union S { int a; short b; }; union S @ f(union S a)"),
        (Of(Array), "struct S { int a[2]; }; void @ f(struct S a)"),
        (Of(Packed), "__pragma(pack(1)) struct S { short a; int b; }; void @ f(struct S a)"),
        (Of(Aligned), "struct alignas(16) S { int a; }; void @ f(struct S a)"),
        (Of(Bitfield), "struct S { int a:3; }; void @ f(struct S a)"),
        (Of(Method), "struct K { int @ f(int a); };"),
        (Of(Variadic), "void f(int a, ... /* passing: int b */)"),
        (Of(VariadicStruct), "struct S { int a; }; void f(int a, ... /* passing: struct S b */)"),
        (Of(Promotion), "void f(int a, ... /* passing: short b */)"),
        (Of(Class), "struct B {}; struct S : B { int a; S(const S &); ~S(); }; S @ f(S a)"),
        (Of(Complex), "float _Complex @ f(double _Complex a)"),
        (Of(M64), "__m64 @ f(__m64 a)"),
        (Of(M128i), "__m128i @ f(__m128i a)"),
        (Of(M128d), "__m128d @ f(__m128d a)"),
        (Of(VariadicM128), "void f(int a, ... /* passing: __m128 b */)"),
        (Of(FlexibleArray), "struct S { int a; int b[]; }; struct S @ f(struct S a)"),
        (Of(ZeroLengthArray), "struct S { int a[0]; int b; }; void @ f(struct S a)"),
        (Of(UnnamedBitfield), "struct S { int :3; int :0; int c; }; void @ f(struct S a)"),
        (Lack::Shape(Shape::FreeThiscall), "int __thiscall f(void *a)"),
        (Lack::Shape(Shape::VectorMember), "struct S { __m128 a; }; void @ f(struct S a)"),
        (
            Lack::Shape(Shape::PackedOverAligned),
            "struct alignas(8) I { int a; }; __pragma(pack(1)) struct S { struct I a; }; void @ f(struct S a)",
        ),
    ]
};

impl Compiler {
    /// The same compiler, once it has been asked what it lacks. A crash is no lack, and is left for a run to find.
    pub fn examined(&self, level: u32) -> Result<Self, Error> {
        let specimens = self.specimens();
        let all: Vec<(u64, Signature)> = (0..).zip(specimens.iter().map(|(_, it)| it.clone())).collect();
        if self.try_building(&all, level).is_ok() {
            return Ok(self.clone());
        }
        // If even nothing fails to build, the cause is the flags, the linker or the disk.
        self.try_building(&[], level)?;
        let try_one = |(lack, signature): (Lack, Signature)| match self.try_building(&[(0, signature)], level) {
            Ok(()) | Err(Error::Failed { has_crashed: true, .. }) => None,
            Err(error) => Some(error.complaint().map(str::to_owned).map(|complaint| (lack, complaint)).ok_or(error)),
        };
        let mut examined = self.clone();
        examined.lacks = specimens.into_par_iter().filter_map(try_one).collect::<Result<_, _>>()?;
        Ok(examined)
    }

    /// The features that its toolchain has, less those that it was found to lack.
    pub fn features(&self) -> Features {
        let lacks = |lack: Lack| self.lacks.iter().any(|(own, _)| *own == lack);
        let mut features: Features = self.toolchain.features().iter().filter(|it| !lacks(Lack::Feature(*it))).collect();
        if lacks(Lack::Shape(Shape::FreeThiscall)) && !features.contains(Feature::Method) {
            features -= Feature::Thiscall;
        }
        features
    }

    fn specimens(&self) -> Vec<(Lack, Signature)> {
        let conventions = Feature::conventions_in(self.toolchain.features());
        let plainest = conventions.clone().next().unwrap_or(Convention::Cdecl).keyword();
        // thiscall is tried as a shape, since methods may have it where free functions do not.
        let of_conventions = conventions
            .filter(|convention| *convention != Convention::Thiscall)
            .map(|convention| (Lack::Feature(convention.into()), format!("int {} f(int a)", convention.keyword())));
        let texts = of_conventions.chain(SPECIMENS.map(|(lack, text)| (lack, text.replace('@', &plainest))));
        let read = |(lack, text): (Lack, String)| {
            (lack, parse_in(self.dialect(), &text).expect("a test reads every specimen").signature)
        };
        texts.map(read).filter(|(_, signature)| self.toolchain.can_express(signature)).collect()
    }

    fn try_building(&self, signatures: &[(u64, Signature)], level: u32) -> Result<(), Error> {
        let folder = tempfile::TempDir::with_prefix("callconv-build-")
            .map_err(|source| Error::Write { path: std::env::temp_dir(), source })?;
        let library = self.dialect().platform().library_file("specimens");
        self.build_recorders(folder.path(), &library, signatures, level, Halves::Both)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_specimen_has_what_it_stands_for_and_every_type_has_one() {
        for (lack, text) in SPECIMENS {
            let signature = callconv_abi::parse(&text.replace('@', "__cdecl")).unwrap().signature;
            assert!(lack.is_in(&signature), "{lack}");
        }
        for feature in !Feature::CONVENTIONS - Feature::OF_RUNTIMES {
            assert!(SPECIMENS.iter().any(|(lack, _)| *lack == Lack::Feature(feature)), "{feature}");
        }
    }
}
