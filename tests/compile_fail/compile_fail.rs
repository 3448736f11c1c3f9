//! What the compiler says of each kind of mistake. `TRYBUILD=overwrite` rewrites what is expected.

#[test]
fn bad_descriptions_and_ill_typed_instructions_do_not_compile() {
    trybuild::TestCases::new().compile_fail("cases/*.rs");
}
