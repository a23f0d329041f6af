//! A judge that closes too much is stopped, however its closes are spread out or answered.

use crate::support::{Workspace, assert_has, judge::StandIn};

/// A list that has the given number of tasks with each title, numbered from 1.
fn list(groups: &[(usize, &str)]) -> String {
    let titles = groups
        .iter()
        .flat_map(|&(count, title)| std::iter::repeat_n(title, count));
    titles
        .zip(1..)
        .map(|(title, number)| format!("- [ ] T-{number} {title} {number}\n"))
        .collect()
}

fn closed_count(workspace: &Workspace) -> usize {
    workspace.read("tasks.md").matches("[-]").count()
}

#[test]
fn closes_in_several_waves_are_added_up_until_a_person_approves_them() {
    let judge = StandIn::new(&[
        ("Paint", "Pizza on Monday", "superseded"),
        ("Sand", "Pizza on Tuesday", "superseded"),
        ("Wax", "Pizza on Friday", "superseded"),
    ]);
    let workspace = Workspace::new(
        &list(&[(8, "Paint"), (4, "Sand"), (2, "Wax"), (2, "Dust")]),
        &judge.config(),
    );
    let decide = |day: &str| {
        workspace.write(
            &format!("decision-log/{day}.md"),
            format!("Pizza on {day}\n"),
        );
        workspace.once();
    };
    decide("Monday");
    decide("Tuesday");
    assert_eq!(closed_count(&workspace), 8);
    assert_has(
        workspace.reason("T-9"),
        "the judge would close 12 of 16 tasks within a day",
    );
    workspace.run(&["approve", "--batch"]);
    decide("Friday");
    assert_eq!(closed_count(&workspace), 14);
}

#[test]
fn answering_some_held_closes_leaves_the_others_held() {
    for (first_look, answer, expected) in [
        ("scan", "close", 3),
        ("once", "approve", 3),
        ("once", "keep", 0),
    ] {
        let judge = StandIn::new(&[("Paint", "Pizza on Monday", "superseded")]);
        let workspace = Workspace::new(&list(&[(8, "Paint")]), &judge.config());
        workspace.write("decision-log/lunch.md", "Pizza on Monday\n");
        workspace.run(if first_look == "scan" {
            &["scan"]
        } else {
            &["run", "--once"]
        });
        for id in ["T-1", "T-2", "T-3"] {
            workspace.run(&[answer, id]);
        }
        workspace.once();
        assert_eq!(closed_count(&workspace), expected, "{answer}");
        assert_has(
            workspace.reason("T-8"),
            "`autopilot approve --batch` allows it",
        );
        workspace.run(&["approve", "--batch"]);
        assert_eq!(closed_count(&workspace), expected + 5, "{answer}");
    }
}
