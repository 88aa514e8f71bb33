//! `callconv.h` and the tables of conventions and dialects say the same.

use callconv_abi::{Convention, Dialect};

use crate::sandbox::{assert_holds, source};

#[test]
fn the_header_has_the_number_of_each_convention_and_dialect() {
    let header = std::fs::read_to_string(source("harness/include/callconv.h")).unwrap().replace([',', '}', '\n'], " ");
    let conventions = Convention::ALL.map(|convention| (convention.name(), convention.number()));
    let dialects = Dialect::ALL.map(|dialect| (dialect.name(), dialect.number()));
    for table in [&conventions[..], &dialects] {
        for (name, number) in table {
            assert_holds(&header, &format!("CALLCONV_{} = {number} ", name.to_uppercase().replace('-', "_")));
            assert_eq!(table.iter().filter(|other| other.1 == *number).count(), 1, "{number} is taken");
        }
    }
}
