//! Finds the order that a task's prose states, as in "once A-1 lands" or "A-1 끝나고".

use std::sync::Arc;

use foldhash::HashMap;

use super::{
    inheritance::pass_down,
    stages::{self, StageKind},
};
use crate::{
    markdown::syntax::ids,
    model::{Attributes, Task},
};

/// A task waits for this many of a section's tasks at a time. The next reading of the file names
/// those that are left.
const MAX_AWAITED: usize = 16;
/// How many words from an id its word of order may be.
const REACH: usize = 4;

/// English puts its word of order before the id.
const BEFORE_ID: [(Direction, &str); 2] = [
    (
        Direction::After,
        "after|once|when|following|depends|depend|depending|dependent|blocked|requires|require|\
        needs|wait|waits|waiting|awaits|builds|based|top|soon|prerequisite|선행",
    ),
    (Direction::Before, "before|blocks|unblocks|required|needed"),
];
/// These may stand between that word and the id.
const FILLERS: &str = "the|of|on|upon|for|by|as|until|task|tasks|step|pr|merge|merging|landing|\
    finishing|completing|completion";
/// "Do not start before A-1" puts A-1 first.
const NEGATIONS: &str =
    "not|don't|don’t|dont|cannot|can't|can’t|never|hold|말|말것|말기|말고|마|마세요|안|금지|불가";
const CONJUNCTIONS: &str = "and|&|+|및|그리고";
/// Korean puts it after the id, as the start or the end of a word.
const KOREAN_STARTS: &str = "후|뒤|다음|이후|끝나|끝난|끝내|끝낸|마치|마친|먼저|의존|선행|기다";
const KOREAN_ENDS: &str = "되면|되고|나면|나서|가면|오면|후|후에|뒤|뒤에|다음에";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// The task comes after the one that it names.
    After,
    Before,
}

/// Another task or section that a task names in words of order.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    /// An id, a stage such as `phase 2`, or a range of ids such as `T1~T5`.
    pub name: String,
    pub direction: Direction,
}

/// A word of a sentence that names a task or a stage.
struct Name<'a> {
    name: String,
    /// How many words it takes.
    length: usize,
    /// The particle or word that is attached to its end.
    attached: &'a str,
}

/// Returns the tasks and stages that a line names in words of order.
pub fn mentions(line: &str) -> Vec<Mention> {
    let mut found = Vec::new();
    if !line.bytes().any(|byte| byte.is_ascii_digit()) {
        return found;
    }
    let line = line.replace(['~', '–'], " ~ ");
    for clause in line.split([';', '(', ')']).flat_map(|it| it.split(". ")) {
        let words = clause.split([' ', ',', '/']);
        let words = words.map(|word| word.trim_matches(['*', '_', '`', '[', ']', ':', '#']));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let mut at = 0;
        while at < words.len() {
            let (names, length) = names_at(&words[at..]);
            if let Some(last) = names.last()
                && let Some(direction) = direction(&words[..at], last, &words[at + length..])
            {
                let names = names.into_iter().map(|name| name.name);
                found.extend(names.map(|name| Mention { name, direction }));
            }
            at += length.max(1);
        }
    }
    found
}

/// Reads the list of names with which `words` start, and says how many words it takes.
fn names_at<'a>(words: &[&'a str]) -> (Vec<Name<'a>>, usize) {
    let mut names = Vec::new();
    let mut length = 0;
    loop {
        let is_joined = length > 0 && words.get(length).is_some_and(|it| is_in(CONJUNCTIONS, it));
        let start = length + usize::from(is_joined);
        let Some(mut name) = name_at(&words[start.min(words.len())..]) else {
            return (names, length);
        };
        length = start + name.length;
        if words
            .get(length)
            .is_some_and(|word| is_in("~|through", word))
            && let Some(last) = name_at(&words[length + 1..])
        {
            length += 1 + last.length;
            name.name = format!("{}~{}", name.name, last.name);
            name.attached = last.attached;
        }
        let goes_on = matches!(name.attached, "" | "와" | "과" | "랑" | "이랑" | "하고");
        names.push(name);
        if !goes_on {
            return (names, length);
        }
    }
}

fn name_at<'a>(words: &[&'a str]) -> Option<Name<'a>> {
    let first = *words.first()?;
    let is_numbered = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    // Nearly every word is ruled out by this, which is quicker than what follows.
    let has_digit = first.bytes().any(|byte| byte.is_ascii_digit());
    if !has_digit && !words.get(1).is_some_and(|second| is_numbered(second)) {
        return None;
    }
    let length = match words.get(1) {
        Some(second)
            if is_numbered(second)
                && stages::kind_of(&first.to_lowercase()) != StageKind::Other =>
        {
            2
        }
        _ => 1,
    };
    let last = words[length - 1];
    if (length == 2 || is_numbered(first))
        && let Some((stage, rest)) = stages::split(&words[..length].join(" "))
        && stage.is_named()
    {
        return Some(Name {
            name: stage.name(),
            length,
            attached: last.get(last.len().checked_sub(rest.len())?..)?,
        });
    }
    // People also type `a-1`. Changing the case of ASCII letters keeps every offset.
    let upper = first.contains('-').then(|| first.to_ascii_uppercase());
    let (id, _) = ids::split(first).or_else(|| ids::split(upper.as_deref()?))?;
    Some(Name {
        name: id.to_owned(),
        length: 1,
        attached: &first[id.len()..],
    })
}

/// Says what the words around a list of names, whose last is `name`, make of it.
fn direction(before: &[&str], name: &Name, after: &[&str]) -> Option<Direction> {
    let mut earlier = before.iter().rev().take(REACH);
    let word = earlier.find(|word| !is_in(FILLERS, word)).unwrap_or(&"");
    // Prose says "needs 2 servers" and "3일 후", so a bare number counts only in set phrases.
    if name.name.parse::<u32>().is_ok() {
        let is_set_phrase = is_in("depends|blocked", word) || name.attached.starts_with('번');
        if !is_set_phrase {
            return None;
        }
    }
    let later: Vec<_> = [name.attached]
        .iter()
        .chain(after.iter().take(REACH))
        .map(|word| word.trim_end_matches(['.', '!']))
        .collect();
    let is_negated = before
        .iter()
        .rev()
        .take(2 * REACH)
        .any(|word| is_in(NEGATIONS, word))
        || later
            .iter()
            .any(|word| !word.is_ascii() && is_in(NEGATIONS, word));
    // "Don't forget to" asks for the thing.
    let is_negated = is_negated && !before.contains(&"forget");
    let in_english = BEFORE_ID.iter().find(|(_, words)| is_in(words, word));
    let is_until = before.last().is_some_and(|word| is_in("until|till", word));
    let direction = match in_english {
        Some((direction, _)) => *direction,
        None if is_until && is_negated => Direction::After,
        None => direction_by_later_words(&later)?,
    };
    Some(if is_negated {
        Direction::After
    } else {
        direction
    })
}

fn direction_by_later_words(words: &[&str]) -> Option<Direction> {
    // In "끝나기 전에", the last word decides.
    if words
        .iter()
        .any(|word| is_in("보다|전|전에|전에는|전엔|전까지|이전에|앞서", word))
    {
        return Some(Direction::Before);
    }
    let says_after = |word: &&str| {
        KOREAN_STARTS.split('|').any(|it| word.starts_with(it))
            || KOREAN_ENDS.split('|').any(|it| word.ends_with(it))
    };
    (words.iter().any(says_after) || words.last() == Some(&"first")).then_some(Direction::After)
}

fn is_in(words: &str, word: &str) -> bool {
    words
        .split('|')
        .any(|known| known.eq_ignore_ascii_case(word))
}

/// Turns each task's mentions into `after:` where they name other tasks or sections of this file,
/// then lets subtasks inherit what restrains their parents.
pub fn link<'a>(tasks: &mut [Arc<Task>], mentions: impl Iterator<Item = &'a Vec<Mention>>) {
    // Most files name no prerequisite, so the index is built only when it is needed.
    let mut tasks_named = None;
    for (index, mentions) in mentions.enumerate() {
        // A step's words are among its task's notes, and count there.
        if mentions.is_empty() || tasks[index].not_work.is_some() {
            continue;
        }
        let tasks_named = tasks_named.get_or_insert_with(|| tasks_by_name(tasks));
        let own_names = names_of(&tasks[index]);
        // A task that is in a numbered stage has its order from that, and its mention of a stage
        // may be of a step of its own.
        let is_in_stage = own_names.iter().any(|name| name.contains(' '));
        for Mention { name, direction } in mentions {
            if own_names.contains(name) || is_in_stage && name.contains(' ') {
                continue;
            }
            match named_tasks(name, tasks_named, tasks) {
                Some(others) => put_in_order(tasks, index, &others, *direction),
                None if *direction == Direction::After && ids::unmistakable(name) == Some(name) => {
                    attributes_of(&mut tasks[index])
                        .after_if_listed
                        .push(name.clone());
                }
                None => {}
            }
        }
    }
    // This bounds each task's own lists before any subtask copies them.
    pass_down(tasks, &Attributes::default());
    for index in 0..tasks.len() {
        let (above, below) = tasks.split_at_mut(index);
        if let Some(parent) = below[0].parent {
            pass_down(&mut below[..1], &above[parent].attributes);
        }
    }
}

/// The tasks that a mention's name stands for. Of a long range, the last are enough.
fn named_tasks(
    name: &str,
    named: &HashMap<String, Vec<usize>>,
    tasks: &[Arc<Task>],
) -> Option<Vec<usize>> {
    let find = |name: &str| {
        named
            .get(name)
            .or_else(|| named.get(name.strip_prefix("task ")?))
    };
    let Some((first, last)) = name.split_once('~') else {
        return find(name).cloned();
    };
    let range = *find(first)?.first()?..=*find(last)?.last()?;
    let unfinished = range.rev().filter(|&index| tasks[index].is_to_be_done());
    Some(unfinished.take(MAX_AWAITED).collect())
}

fn put_in_order(tasks: &mut [Arc<Task>], index: usize, others: &[usize], direction: Direction) {
    for &other in others {
        let is_above = |one: usize, below: usize| {
            std::iter::successors(Some(below), |&at| tasks[at].parent).any(|at| at == one)
        };
        // A parent runs after its subtasks, whatever either says.
        if is_above(index, other) || is_above(other, index) {
            continue;
        }
        let (first, then) = match direction {
            Direction::After => (other, index),
            Direction::Before => (index, other),
        };
        let id = tasks[first].id.clone();
        attributes_of(&mut tasks[then]).after.push(id);
    }
}

fn attributes_of(task: &mut Arc<Task>) -> &mut Attributes {
    Arc::make_mut(&mut Arc::make_mut(task).attributes)
}

/// Maps each name to the tasks that it stands for. A task's id stands for that task, and a
/// heading's id or stage for the unfinished work under it.
fn tasks_by_name(tasks: &[Arc<Task>]) -> HashMap<String, Vec<usize>> {
    let mut named: HashMap<String, Vec<usize>> = HashMap::default();
    for (index, task) in tasks.iter().enumerate() {
        if !task.is_to_be_done() {
            continue;
        }
        for name in names_of(task) {
            let awaited = named.entry(name).or_default();
            if awaited.len() < MAX_AWAITED {
                awaited.push(index);
            }
        }
    }
    for (index, task) in tasks.iter().enumerate() {
        named.insert(task.id.clone(), vec![index]);
        // People leave out the suffix of an id such as `T-4-BE`.
        if let Some((short, suffix)) = task.id.rsplit_once('-')
            && suffix.bytes().all(|byte| byte.is_ascii_uppercase())
        {
            named.entry(short.to_owned()).or_insert(vec![index]);
        }
    }
    named
}

/// The task's id and stage, and those of its headings. A heading's bare number does not count.
fn names_of(task: &Task) -> Vec<String> {
    let ids = task.section.iter().filter_map(|it| ids::leading(it));
    let ids = ids.map(|it| it.id).filter(|id| id.parse::<u32>().is_err());
    let texts = task.section.iter().chain([&task.title]);
    let stages = texts.filter_map(|text| Some(stages::named(text)?.name()));
    let ids = ids.chain([task.id.as_str()]).map(String::from);
    ids.chain(stages).collect()
}
