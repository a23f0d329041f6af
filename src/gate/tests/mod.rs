//! Tests of what the gate asks the judges. Each gives a text [`fixture`] to [`check`] and compares
//! the questions.

mod batching;
mod evidence;
pub(crate) mod fixture;
mod long_history;
mod render;
mod rounds;
mod sweep_replies;
mod timing;
mod what_is_shown;

use rounds::Asker;

/// The questions that are due after each phase of a fixture, then those that follow once they are
/// answered.
///
/// It also checks that the same input gives the same questions, that no task is asked about while
/// it is in a question, and that the questions come to an end.
fn check(text: &str) -> String {
    let mut asker = Asker::default();
    let mut output = Vec::new();
    for phase in fixture::phases(text) {
        asker.read(phase);
        output.push(ask_until_done(&mut asker).join("\n"));
    }
    output.join("\n---\n")
}

fn ask_until_done(asker: &mut Asker) -> Vec<String> {
    let mut output = Vec::new();
    for round in 0..10 {
        let next_questions = asker.next_questions(&[]);
        let lines = render::next_questions(&asker.fixture, &next_questions);
        assert_eq!(
            lines,
            render::next_questions(&asker.fixture, &asker.next_questions(&[])),
            "the same input gave other questions"
        );
        let prefix = if round == 0 { "" } else { "then " };
        output.extend(lines.iter().map(|line| format!("{prefix}{line}")));
        if next_questions.questions.is_empty() {
            return if output.is_empty() {
                vec!["nothing to ask".into()]
            } else {
                output
            };
        }
        let asked: Vec<_> = next_questions
            .questions
            .iter()
            .flat_map(|(question, _)| question.tasks())
            .collect();
        for (question, _) in asker.next_questions(&asked).questions {
            assert!(
                question.tasks().iter().all(|task| !asked.contains(task)),
                "a task is in two questions"
            );
        }
        asker.answer(next_questions);
    }
    panic!("the questions never end:\n{}", output.join("\n"));
}
