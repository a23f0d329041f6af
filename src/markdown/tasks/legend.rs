//! Reads what a file says about its own markers, in prose or in a run of real boxes.

use std::collections::BTreeSet;

use super::markers::explained;
use crate::{
    markdown::syntax::{
        checkbox::{self, Checkbox},
        document::{Kind, Line},
    },
    model::Status::{self, Done, Open, Unclear},
};

#[derive(Debug, Default)]
pub struct Legend {
    pub meanings: Vec<(char, Status)>,
    /// The lines of boxes that only show a marker.
    pub samples: BTreeSet<usize>,
}

impl Legend {
    pub fn read(lines: &[Line], boxes: &[Checkbox]) -> Self {
        let mut legend = Self::default();
        let (mut upcoming, mut in_task) = (boxes.iter().peekable(), false);
        for (index, line) in lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.kind != Kind::Blank)
        {
            let is_box = upcoming
                .next_if(|checkbox| checkbox.line == index)
                .is_some();
            in_task = is_box || in_task && line.indent > 0;
            if !in_task && line.kind != Kind::Fenced {
                definitions(line.content)
                    .into_iter()
                    .for_each(|meaning| legend.define(meaning));
            }
        }
        for run in boxes.chunk_by(|above, below| above.line + 1 == below.line) {
            legend.read_samples(run);
        }
        legend
    }

    /// Reads a legend of real boxes: `[ ] todo, [x] done` on one line, or a line for each at the start of a list.
    fn read_samples(&mut self, run: &[Checkbox]) {
        let sample = |checkbox: &Checkbox| {
            let head = checkbox
                .text
                .split(['(', '<', '—', ':', ',', '/'])
                .next()
                .filter(|head| head.len() < 24)?;
            explained(head)
                .filter(|(_, is_all)| *is_all)
                .map(|(status, _)| (checkbox.marker, status))
        };
        let samples: Vec<_> = run.iter().map_while(sample).collect();
        if samples.len() > 1
            && samples
                .iter()
                .any(|sample| [(' ', Open), ('x', Done)].contains(sample))
        {
            self.samples
                .extend(run[..samples.len()].iter().map(|checkbox| checkbox.line));
            samples.into_iter().for_each(|meaning| self.define(meaning));
        } else if let Some(first) = run.first().filter(|first| first.text.contains('[')) {
            let meanings = definitions(&format!("[{}] {}", first.marker, first.text));
            if meanings.len() > 1 && meanings[0] == (' ', Open) {
                self.samples.insert(first.line);
                meanings
                    .into_iter()
                    .for_each(|meaning| self.define(meaning));
            }
        }
    }

    /// Nothing redefines the two markers that every tool shares. A marker defined in two ways is unclear.
    fn define(&mut self, (marker, status): (char, Status)) {
        let has_room = self.meanings.len() < 64;
        match self.meanings.iter_mut().find(|(known, _)| *known == marker) {
            _ if matches!(marker, ' ' | 'x' | 'X') => {}
            Some((_, earlier)) if *earlier != status => *earlier = Unclear,
            Some(_) => {}
            None if has_room => self.meanings.push((marker, status)),
            None => {}
        }
    }
}

/// The markers that a line explains, as in "`[ ]` todo, `[-]` dropped" or "todo: [ ], dropped: [-]".
fn definitions(line: &str) -> Vec<(char, Status)> {
    let boxes: Vec<(usize, char, usize)> = line
        .match_indices('[')
        .filter_map(|(at, _)| {
            checkbox::split(&line[at..])
                .map(|(marker, after)| (at, marker, line.len() - after.len()))
        })
        .collect();
    let words_come_first = boxes
        .last()
        .is_some_and(|&(_, _, end)| !line[end..].contains(char::is_alphanumeric));
    let meanings = boxes
        .iter()
        .enumerate()
        .filter_map(|(index, &(start, marker, end))| {
            let words = if words_come_first {
                let before =
                    &line[index.checked_sub(1).map_or(0, |previous| boxes[previous].2)..start];
                before
                    .rsplit([':', ',', '.'])
                    .find(|part| part.contains(char::is_alphanumeric))?
            } else {
                &line[end..boxes.get(index + 1).map_or(line.len(), |next| next.0)]
            };
            explained(words).map(|(status, _)| (marker, status))
        });
    meanings.collect()
}
