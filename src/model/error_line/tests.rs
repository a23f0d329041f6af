//! The files in `tests/fixtures/failures/` are what the real programs printed, with shorter paths.

use super::{error_line, tail_with_error};

macro_rules! output_of {
    ($name:literal) => {
        include_str!(concat!("../../../tests/fixtures/failures/", $name, ".txt"))
    };
}

#[test]
fn the_error_line_of_real_programs_is_found() {
    let cases = [
        (
            output_of!("node-missing-module"),
            "Error: Cannot find module 'left-pad'",
        ),
        (output_of!("node-test"), "not ok 2 - totals the cart"),
        (
            output_of!("npm-test"),
            "AssertionError [ERR_ASSERTION]: Expected values to be strictly equal: 2 !== 3",
        ),
        (
            output_of!("npm-missing-script"),
            r#"npm error Missing script: "lint""#,
        ),
        (
            output_of!("jest"),
            "● totals the cart: expect(received).toBe(expected) // Object.is equality",
        ),
        (
            output_of!("vitest"),
            "FAIL  cart.test.js > totals the cart: AssertionError: expected 2 to be 3 // Object.is equality",
        ),
        (
            output_of!("tsc"),
            "cart.ts(1,7): error TS2322: Type 'string' is not assignable to type 'number'.",
        ),
        (output_of!("cargo-build"), "error[E0308]: mismatched types"),
        (
            output_of!("cargo-test"),
            "thread 'totals' (25414) panicked at src/lib.rs:2:31: assertion `left == right` failed",
        ),
        (
            output_of!("pytest"),
            "FAILED test_cart.py::test_total - assert (1 + 1) == 3",
        ),
        (
            output_of!("pytest-import"),
            "E   ModuleNotFoundError: No module named 'stripe'",
        ),
        (
            output_of!("python"),
            "ModuleNotFoundError: No module named 'stripe'",
        ),
        (output_of!("go-build"), "./cart.go:2:27: undefined: price"),
        (
            output_of!("go-test"),
            "--- FAIL: TestTotal (0.00s): cart_test.go:3: got 2, want 3",
        ),
        (
            output_of!("make-cc"),
            "cart.c:1:26: error: ‘price’ undeclared (first use in this function)",
        ),
        (output_of!("make-recipe"), "cart.c has a tab"),
        (output_of!("shell"), "check.sh: 2: frobnicate: not found"),
    ];
    for (output, expected) in cases {
        assert_eq!(error_line(output).as_deref(), Some(expected));
    }
    let line = error_line(output_of!("npm-ci")).unwrap();
    assert!(
        line.starts_with("npm error `npm ci` can only install"),
        "{line}"
    );
}

#[test]
fn without_a_known_error_the_last_line_that_says_anything_is_taken() {
    assert_eq!(error_line("one\ntwo\n\n").as_deref(), Some("two"));
    assert_eq!(
        error_line("upload failed\nbye\n").as_deref(),
        Some("upload failed")
    );
    assert_eq!(
        error_line("Node.js v20.20.2\n").as_deref(),
        Some("Node.js v20.20.2")
    );
    assert_eq!(error_line(" \n"), None);
}

#[test]
fn colours_and_progress_bars_hide_no_error() {
    let output = "Building 10%\r\u{1b}[31merror\u{1b}[0m: no linker\r\ndone\r\n";
    assert_eq!(error_line(output).as_deref(), Some("error: no linker"));
}

#[test]
fn a_tail_is_given_the_error_line_only_if_it_lacks_it() {
    let output = format!(
        "{}{}",
        output_of!("cargo-build"),
        "cleaning up\n".repeat(1_000)
    );
    let tail = &output[output.len() - 100..];
    let longer = tail_with_error(&output, tail);
    assert!(longer.starts_with("error[E0308]: mismatched types\n --> src/lib.rs"));
    assert!(longer.ends_with(tail));

    let output = format!(
        "{}{}",
        "building\n".repeat(1_000),
        output_of!("cargo-build")
    );
    let tail = &output[output.len() - 1_000..];
    assert_eq!(tail_with_error(&output, tail), tail);
}
