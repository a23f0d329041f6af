//! Tests of the planner. Each gives a text [`fixture`] to [`check`] and compares the plans, which
//! are in plain words.
//!
//! Only `fixture` and `render` know how the types are laid out, so a change of layout leaves the
//! snapshots alone.

mod approvals;
mod budgets;
mod closing;
mod dependencies;
mod fixture;
mod flows;
mod jobs;
mod launching;
mod markers;
mod needs;
mod placement;
mod render;
mod stopping;
mod sync;
mod transitions;
mod verdicts;

use fixture::Fixture;

/// The plan after each phase of a fixture, then the effects of the plans that follow once it has
/// been carried out.
///
/// It also checks that the same input gives the same plan, that no effect is planned again after it
/// has been carried out, and that a plan with no effects is reached.
fn check(text: &str) -> String {
    let mut fixture = Fixture::default();
    let mut output = Vec::new();
    for phase in crate::gate::tests::fixture::phases(text) {
        fixture.read(phase);
        output.push(plan_until_done(&mut fixture).join("\n"));
    }
    output.join("\n---\n")
}

fn plan_until_done(fixture: &mut Fixture) -> Vec<String> {
    let mut output = Vec::new();
    let mut carried_out = Vec::new();
    for pass in 0..10 {
        let plan = fixture.plan();
        let lines = render::plan(fixture, &plan);
        assert_eq!(
            lines,
            render::plan(fixture, &fixture.plan()),
            "the same input gave another plan"
        );
        let effects = render::effects(fixture, &plan);
        if pass == 0 {
            output = lines;
        } else {
            output.extend(effects.iter().map(|effect| format!("then {effect}")));
        }
        fixture.carry_out(plan);
        if effects.is_empty() {
            return output;
        }
        for effect in effects {
            assert!(
                !carried_out.contains(&effect),
                "`{effect}` was planned twice:\n{}",
                output.join("\n")
            );
            carried_out.push(effect);
        }
    }
    panic!("the effects never end:\n{}", output.join("\n"));
}
