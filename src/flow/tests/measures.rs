//! Checking a run's counts, findings and decisions against its contract.

use serde_json::{Value, json};

use super::*;

fn counting(planned: Value, count: Value) -> TestJob {
    let axes = [("screens".to_owned(), vec!["mismatching".to_owned()])].into();
    let mut job = TestJob::of([
        work("build", &[TASK]),
        Contract {
            axes,
            ..check("look", &["build"])
        },
    ]);
    job.report("build", &json!({"assigns": planned}).to_string());
    job.report("look", &json!({"counts": {"screens": count}}).to_string());
    job
}

#[test]
fn a_count_without_a_sound_denominator_is_a_failed_measurement_and_blames_no_work() {
    for (count, cause) in [
        (
            json!({"assigned": 0, "matching": 0, "mismatching": 0}),
            "nothing was measured",
        ),
        (
            json!({"assigned": 62, "matching": 3, "mismatching": 0}),
            "its parts add up to 3",
        ),
        (
            json!({"assigned": 62, "matching": 3, "mismatching": 0, "skipped": 59}),
            "3 of 62 matching, 0 mismatching, 59 skipped",
        ),
        (
            json!({"assigned": 3, "matching": 3, "mismatching": 0}),
            "it counted 3, and `build` assigned 62",
        ),
        (
            json!({"assigned": 62, "matching": 62}),
            "`mismatching` was not reported",
        ),
        (
            json!({"assigned": 62, "matching": 63, "mismatching": -1}),
            "`mismatching` is not a whole number",
        ),
        (
            json!({"assigned": 62, "matching": 62, "mismatching": 0, "skipped": "2"}),
            "`skipped` is not a whole number",
        ),
        (
            json!({"assigned": 62, "matching": 62, "mismatching": 0, "crashes": 4}),
            "some as `crashes`",
        ),
        (
            json!({"assigned": 62, "matching": u32::MAX, "mismatching": 63}),
            "its parts add up to 4294967358",
        ),
    ] {
        let job = counting(json!({"screens": 62}), count);
        let (code, message) = job.last_failure().unwrap();
        assert!(
            code == FailureCode::MeasurementFailed && message.contains(cause),
            "{message}"
        );
        assert_eq!(job.due_steps(), ["look"]);
    }
}

#[test]
fn a_mismatch_fails_the_work_whatever_the_exit_status() {
    assert!(
        counting(
            json!({}),
            json!({"assigned": 5, "matching": 5, "mismatching": 0})
        )
        .is_done()
    );
    let job = counting(
        json!({}),
        json!({"assigned": 5, "matching": 3, "mismatching": 2}),
    );
    assert_eq!(job.due_steps(), ["build"]);
    assert!(
        job.prompt("build")
            .contains("screens: 3 of 5 matching, 2 mismatching")
    );
}

#[test]
fn a_check_that_says_it_failed_has_failed() {
    let job = &mut TestJob::of([work("build", &[TASK]), check("test", &["build"])]);
    job.pass(&["build"])
        .report("test", r#"{"outcome": "failed", "summary": "two are red"}"#);
    assert_eq!(
        job.last_failure(),
        Some((
            FailureCode::VerificationFailed,
            "the check failed: two are red"
        ))
    );
}

#[test]
fn a_review_that_says_nothing_of_findings_has_not_passed() {
    let job = &mut TestJob::of([
        work("write", &[TASK]),
        contract("review", StepKind::Review, &["write"], Some("write")),
    ]);
    job.pass(&["write"])
        .report("review", r#"{"outcome": "done", "summary": "Looks good"}"#);
    assert_eq!(
        job.last_failure().unwrap().0,
        FailureCode::MeasurementFailed
    );
}

#[test]
fn a_build_that_is_not_named_is_not_the_same_build() {
    for (made, seen, code) in [
        (r#"{"build": "b2"}"#, "", FailureCode::MeasurementFailed),
        ("", r#"{"build": "b2"}"#, FailureCode::StaleContext),
    ] {
        let job = &mut TestJob::of([
            work("build", &[TASK]),
            Contract {
                same_build: true,
                ..check("test", &["build"])
            },
        ]);
        assert_eq!(
            job.report("build", made)
                .report("test", seen)
                .last_failure()
                .unwrap()
                .0,
            code
        );
    }
}

#[test]
fn only_declared_decisions_of_the_latest_runs_are_exported() {
    let plan = Contract {
        exports: vec!["db".into()],
        ..work("plan", &[TASK])
    };
    let job = &mut TestJob::of([plan, check("vet", &["plan"])]);
    job.report("plan", r#"{"decisions": {"db": "Use files"}}"#)
        .find("vet", &["too slow"]);
    job.report(
        "plan",
        r#"{"decisions": {"db": "Use\n## SQLite", "budget": "Double it"}}"#,
    )
    .pass(&["vet"]);
    let exported: Vec<_> = exports(&job.flow, RunHistory(&job.runs))
        .into_iter()
        .map(|export| export.decision)
        .collect();
    assert_eq!(exported, ["Use ## SQLite"]);
    // Users' logs hold this wording.
    assert_eq!(
        exports(&job.flow, RunHistory(&job.runs))[0].mark,
        "Exported by autopilot run r3 (task T1, step plan, topic db)."
    );
}

#[test]
fn a_mismatch_on_an_axis_that_the_contract_lacks_is_no_pass() {
    for (matching, passes) in [(2, true), (1, false)] {
        let job = &mut TestJob::of([work("build", &[TASK]), check("look", &["build"])]);
        let result = json!({"counts": {"screens": {"assigned": 2, "matching": matching}}});
        assert_eq!(
            job.pass(&["build"])
                .report("look", &result.to_string())
                .is_done(),
            passes
        );
    }
}
