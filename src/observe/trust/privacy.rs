//! Remembers which records are private, so that git can't bring one back without its tag.

use std::{borrow::Cow, collections::BTreeMap};

use foldhash::HashSet;

use super::{
    Loss,
    versions::{Pasts, RepoObservation, Version},
};
use crate::{
    model::{Board, Digest, Presence, PrivateTitle, Record},
    observe::{Result, found_record::FoundRecord},
    store::{Transaction, setting},
};

/// Gives the records, with those made private again that have lost their tag through no edit, and those losses.
pub(super) fn review<'a>(
    store: &Transaction,
    pasts: &mut Pasts,
    observed: &RepoObservation,
    board: &Board,
    records: &'a [FoundRecord],
) -> Result<(Cow<'a, [FoundRecord]>, Vec<Loss>)> {
    let stored = store.get(setting::PRIVATE_TITLES)?;
    let mut titles: BTreeMap<_, _> = stored
        .iter()
        .map(|it| ((it.file.clone(), it.title), it.clone()))
        .collect();
    let private = records.iter().filter(|found| found.record.private);
    let files: HashSet<_> = private
        .map(|found| &found.record.file)
        .chain(stored.iter().map(|it| &it.file))
        .collect();
    // What a task says is as private as the task, which is watched itself.
    let tasks = board
        .entries()
        .iter()
        .map(|entry| &entry.task)
        .filter(|task| files.contains(&task.file));
    let task_lines: HashSet<_> = tasks.map(|task| (&task.file, task.line)).collect();
    let mut by_title = BTreeMap::<_, Vec<usize>>::new();
    for (index, FoundRecord { record, .. }) in records.iter().enumerate() {
        if record.kind.is_human_written()
            && files.contains(&record.file)
            && !task_lines.contains(&(&record.file, record.line))
        {
            by_title
                .entry((record.file.clone(), title(record)))
                .or_default()
                .push(index);
        }
    }

    let mut reviewed = Cow::Borrowed(records);
    let mut losses = Vec::new();
    for (key, indices) in by_title {
        let earlier = titles.remove(&key);
        let mut title = PrivateTitle {
            file: key.0.clone(),
            title: key.1,
            public: Default::default(),
            exposed: Vec::new(),
        };
        let (private, public): (Vec<_>, Vec<_>) = indices
            .into_iter()
            .partition(|&index| records[index].record.private);
        for index in public {
            let FoundRecord { record, words, .. } = &records[index];
            let presence = earlier
                .as_ref()
                .filter(|earlier| !earlier.public.contains(words))
                .and_then(|earlier| {
                    let was = earlier
                        .exposed
                        .iter()
                        .find(|(it, _)| it == words)
                        .map(|&(_, presence)| presence);
                    // An edit to a record that has lost its tag does not say that it may be shown.
                    let was = was
                        .or(earlier.exposed.first().map(|&(_, presence)| presence))
                        .unwrap_or(Presence::Present);
                    let has_tag = |version: &Version| version.private_titles.contains(&key.1);
                    pasts.after_loss(observed, &record.file, was, has_tag, |version| {
                        version.records.contains(words)
                    })
                });
            let Some(presence) = presence else {
                title.public.insert(*words);
                continue;
            };
            title.exposed.push((*words, presence));
            let place = format!("{}:{}", record.file, record.line);
            losses.push(Loss {
                task: None,
                place,
                what: "its #private".into(),
                subject: *words,
                presence,
            });
            let private = FoundRecord::new(Record {
                private: true,
                ..Record::clone(record)
            });
            reviewed.to_mut()[index] = FoundRecord {
                is_archived: records[index].is_archived,
                ..private
            };
        }
        if !private.is_empty() || !title.exposed.is_empty() {
            titles.insert(key, title);
        }
    }
    let titles: Vec<_> = titles.into_values().collect();
    if titles != stored {
        store.set(setting::PRIVATE_TITLES, &titles)?;
    }
    Ok((reviewed, losses))
}

/// Names the first words of a record, which are the same with its tag and without.
pub(super) fn title(record: &Record) -> Digest {
    let text = record.text.to_lowercase();
    let words_of = |line: &str| {
        let words = line
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !matches!(*word, "" | "private"));
        words.map(String::from).collect::<Vec<_>>()
    };
    Digest::of(
        text.lines()
            .map(words_of)
            .find(|words| !words.is_empty())
            .unwrap_or_default(),
    )
}

/// Lets the records with these words be shown.
pub(super) fn accept(store: &Transaction, is_accepted: impl Fn(Digest) -> bool) -> Result<()> {
    Ok(store.update(setting::PRIVATE_TITLES, |titles| {
        for title in titles {
            let accepted = title
                .exposed
                .extract_if(.., |&mut (words, _)| is_accepted(words));
            title.public.extend(accepted.map(|(words, _)| words));
        }
    })?)
}
