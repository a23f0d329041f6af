//! Tests of what the gate asks the judges. Each gives a text [`fixture`] to [`check`] and compares the questions.

mod batching;
pub(crate) mod fixture;
mod render;
mod rounds;
mod timing;
mod what_is_shown;

use rounds::Asker;

/// The questions that are due after each stage of a fixture, then those that follow once they are answered.
///
/// It also checks that the same input gives the same questions, that no task is asked about while it is in a
/// question, and that the questions come to an end.
fn check(text: &str) -> String {
    let mut asker = Asker::default();
    let mut output = Vec::new();
    for stage in fixture::stages(text) {
        asker.read(stage);
        output.push(ask_until_done(&mut asker).join("\n"));
    }
    output.join("\n---\n")
}

fn ask_until_done(asker: &mut Asker) -> Vec<String> {
    let mut output = Vec::new();
    for round in 0..10 {
        let agenda = asker.agenda(&[]);
        let lines = render::agenda(&asker.fixture, &agenda);
        assert_eq!(lines, render::agenda(&asker.fixture, &asker.agenda(&[])), "the same input gave other questions");
        let prefix = if round == 0 { "" } else { "then " };
        output.extend(lines.iter().map(|line| format!("{prefix}{line}")));
        if agenda.questions.is_empty() {
            return if output.is_empty() { vec!["nothing to ask".into()] } else { output };
        }
        let asked: Vec<_> = agenda.questions.iter().flat_map(|(question, _)| question.tasks()).collect();
        for (question, _) in asker.agenda(&asked).questions {
            assert!(question.tasks().iter().all(|task| !asked.contains(task)), "a task is in two questions");
        }
        asker.answer(agenda);
    }
    panic!("the questions never end:\n{}", output.join("\n"));
}
