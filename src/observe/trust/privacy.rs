//! Remembers which records are private, so that git can't bring one back without its tag.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use foldhash::HashSet;

use super::{
    Loss,
    versions::{Pasts, RepoObservation, Version, title_digest},
};
use crate::{
    model::{Board, Digest, Presence, PrivateTitle, Record},
    observe::{Result, found_record::FoundRecord},
    store::{Transaction, setting},
};

/// Gives the records, with those made private again that have lost their tag through no edit, and
/// those losses.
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
        .map(|title| ((title.file.clone(), title.title), title.clone()))
        .collect();
    let by_title = group_by_title(records, &stored, board);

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
            let presence = earlier.as_ref().and_then(|earlier| {
                let was = last_presence_of_tag(earlier, *words)?;
                let has_tag = |version: &Version| version.private_titles.contains(&earlier.title);
                let lacks_tag = |version: &Version| version.records.contains(words);
                pasts.after_loss(observed, &record.file, was, has_tag, lacks_tag)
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

/// The indexes of the records, by file and title, in the files that have or had a private record.
fn group_by_title(
    records: &[FoundRecord],
    stored: &[PrivateTitle],
    board: &Board,
) -> BTreeMap<(Arc<str>, Digest), Vec<usize>> {
    let private = records.iter().filter(|found| found.record.private);
    let mut files: HashSet<_> = private.map(|found| &found.record.file).collect();
    files.extend(stored.iter().map(|title| &title.file));
    // A task's records are as private as the task, and `restraints` watches that.
    let tasks = board.entries().iter().map(|entry| &entry.task);
    let task_lines: HashSet<_> = tasks
        .filter(|task| files.contains(&task.file))
        .map(|task| (&task.file, task.line))
        .collect();

    let mut by_title = BTreeMap::<_, Vec<usize>>::new();
    for (index, FoundRecord { record, .. }) in records.iter().enumerate() {
        if record.kind.is_human_written()
            && files.contains(&record.file)
            && !task_lines.contains(&(&record.file, record.line))
        {
            let key = (record.file.clone(), title_digest(record));
            by_title.entry(key).or_default().push(index);
        }
    }
    by_title
}

/// What was last known of the tag of the record with these words. Absent if the record is known to
/// be public.
fn last_presence_of_tag(title: &PrivateTitle, words: Digest) -> Option<Presence> {
    if title.public.contains(&words) {
        return None;
    }
    let same_words = title.exposed.iter().find(|(exposed, _)| *exposed == words);
    // An edit to a record that has lost its tag does not say that it may be shown.
    let exposed = same_words.or(title.exposed.first());
    Some(exposed.map_or(Presence::Present, |&(_, presence)| presence))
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
