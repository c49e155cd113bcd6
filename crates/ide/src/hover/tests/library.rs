//! Each name of the library has one declaration, whatever types a call gives it.

use crate::HoverSection;
use crate::fixture::Fixture;

fn fixture(value: &str) -> Fixture {
    Fixture::new(&format!(
        "PROGRAM p; INTERFACE CODE import \"std/math.cgish\"; import \"std/linalg.cgish\"; import \"std/random.cgish\";
         import \"std/reduce.cgish\";
         procedure f(in double3 v, in double4x4 m, in int n, out double r) {{ r = {value}; }} CONTROL"
    ))
}

fn sections(value: &str) -> Vec<HoverSection> {
    let fixture = fixture(value);
    fixture.analysis().hover(fixture.main, fixture.cursor).unwrap().sections
}

#[test]
fn a_call_shows_and_leads_to_the_public_template() {
    for (value, name, signature) in [
        ("p$0ow(v.x, n)", "pow", "pow(in F x, in F y, out F result)"),
        ("m$0od(n, 3)", "mod", "mod(in N x, in N y, out N result)"),
        ("d$0eterminant(m)", "determinant", "determinant(in M m, out M_scalar result)"),
    ] {
        let shown = sections(value);
        assert!(matches!(&shown[0], HoverSection::Code(code) if code.ends_with(signature)), "{shown:?}");
        let fixture = fixture(value);
        assert_eq!(fixture.text(fixture.analysis().definition(fixture.main, fixture.cursor).unwrap()), name);
    }
    let fixture = fixture("length($0v)");
    let help = fixture.analysis().signature_help(fixture.main, fixture.cursor).unwrap();
    assert_eq!(help.label, "length(in F v) → out F_scalar result");
}

#[test]
fn hovers_point_past_the_traps() {
    for (value, advice) in [
        ("r$0andom(n, 1)", "change the seed"),
        ("r$0andom_normal(n, 1)", "change the seed"),
        ("i$0ndexed(1, n).value", "`indexed_int`"),
    ] {
        let shown = sections(value);
        assert!(matches!(&shown[1], HoverSection::Comment(text) if text.contains(advice)), "{shown:?}");
    }
}
