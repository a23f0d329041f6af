//! Offers an item's choices, and reads which one the person takes.

use console::style;

use super::{card::Card, keyboard};
use crate::{
    cli::output::Out,
    model::{Choice, InboxCommand},
    ops::InboxItem,
    session::Result,
};

pub const SKIP: (char, &str) = ('s', "skip");
pub const QUIT: (char, &str) = ('q', "quit");
const VIEW: char = 'v';
const ALL: char = 'A';

pub enum Decision {
    /// With the person's words, if the choice asks for them.
    Take(&'static Choice, Option<String>),
    /// The usual choice, for this item and the others like it.
    TakeForAll,
    Skip,
    Quit,
    /// Stop at once, and merge nothing more.
    Abort,
}

/// The items that the usual choice could be taken for at once.
pub struct Batch<'a> {
    pub size: usize,
    /// The ids of the skipped work that merging them would bring in too.
    pub brings_in: Vec<&'a str>,
}

/// `brought_in` has the ids of the skipped work that a merge of this item would bring in too.
pub fn ask(
    item: &InboxItem,
    card: &Card,
    batch: &Batch,
    brought_in: &[&str],
    out: &mut Out,
) -> Result<Decision> {
    let label = |choice: &Choice, count: &str, others: &[&str]| {
        let label = choice.label.to_lowercase() + count;
        if choice.command == InboxCommand::Merge && !others.is_empty() {
            format!("{label}, together with {}", others.join(", "))
        } else {
            label
        }
    };
    let mut keys: Vec<_> = item
        .offered()
        .map(|it| (it.key, label(it, "", brought_in)))
        .collect();
    if let Some(usual) = item.choices.first().filter(|_| batch.size > 1) {
        keys.push((
            ALL,
            label(usual, &format!(" all {}", batch.size), &batch.brings_in),
        ));
    }
    keys.extend(card.body_name().map(|it| (VIEW, format!("view {it}"))));
    keys.extend([SKIP, QUIT].map(|(key, label)| (key, label.into())));

    card.show(out);
    loop {
        let Some(key) = one_of(&keys, out)? else {
            return Ok(Decision::Abort);
        };
        match item.offered().find(|choice| choice.key == key) {
            Some(choice) => match choice.question.map(keyboard::line).transpose()? {
                Some(None) => {}
                words => return Ok(Decision::Take(choice, words.flatten())),
            },
            None if key == VIEW => {
                card.page()?;
                card.show(out);
            }
            None if key == ALL => return Ok(Decision::TakeForAll),
            None if key == SKIP.0 => return Ok(Decision::Skip),
            None => return Ok(Decision::Quit),
        }
    }
}

/// Shows the keys, and waits for one of them. Returns `None` for Ctrl-C.
pub fn one_of(keys: &[(char, impl AsRef<str>)], out: &mut Out) -> Result<Option<char>> {
    let describe = |(key, label): &(char, _)| {
        let label: &str = AsRef::as_ref(label);
        format!("[{}] {label}", style(key).bold())
    };
    keyboard::forget_typed();
    let offer: Vec<_> = keys.iter().map(describe).collect();
    writeln!(out, "{}", offer.join("  "));
    loop {
        out.flush();
        match keyboard::key()? {
            Some(key) if keys.iter().any(|(known, _)| *known == key) => return Ok(Some(key)),
            Some(key) if key.is_ascii() => {}
            Some(_) => writeln!(out, "Switch the keyboard to English for these keys."),
            None => return Ok(None),
        }
    }
}
