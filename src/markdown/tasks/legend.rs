//! Reads what a file says about its own markers, in prose or in a run of real boxes.

use std::collections::BTreeSet;

use super::markers::{leading_status, sole_status};
use crate::{
    markdown::syntax::{
        checkbox::{self, Checkbox},
        line::{Line, LineKind},
    },
    model::Status::{self, Done, Open, Unclear},
};

/// The most markers that one legend may define.
const MAX_MEANINGS: usize = 64;

/// The meanings that a file gives to its own markers.
#[derive(Debug, Default)]
pub struct Legend {
    pub meanings: Vec<(char, Status)>,
    /// The lines of the boxes that only demonstrate a marker.
    pub samples: BTreeSet<usize>,
}

impl Legend {
    pub fn read(lines: &[Line], boxes: &[Checkbox]) -> Self {
        let mut legend = Self::default();
        let mut upcoming = boxes.iter().peekable();
        let mut in_task = false;
        for (index, line) in lines.iter().enumerate() {
            if line.kind == LineKind::Blank {
                continue;
            }
            let checkbox = upcoming.next_if(|checkbox| checkbox.line == index);
            in_task = checkbox.is_some() || in_task && line.indent > 0;
            if !in_task && line.kind != LineKind::Fenced {
                legend.define_all(definitions(line.content));
            }
        }
        for run in boxes.chunk_by(|above, below| above.line + 1 == below.line) {
            legend.read_samples(run);
        }
        legend
    }

    pub fn defines(&self, marker: char) -> bool {
        self.meanings.iter().any(|(known, _)| *known == marker)
    }

    /// Reads a legend of real boxes: `[ ] todo, [x] done` on one line, or a line for each at the
    /// start of a list.
    fn read_samples(&mut self, run: &[Checkbox]) {
        let sample = |checkbox: &Checkbox| {
            let head = checkbox
                .text
                .split(['(', '<', '—', ':', ',', '/'])
                .next()
                .filter(|head| head.len() < 24)?;
            Some((checkbox.character()?, sole_status(head)?))
        };
        let samples: Vec<_> = run.iter().map_while(sample).collect();
        let has_usual_sample = samples.contains(&(' ', Open)) || samples.contains(&('x', Done));
        if samples.len() > 1 && has_usual_sample {
            self.samples
                .extend(run[..samples.len()].iter().map(|checkbox| checkbox.line));
            self.define_all(samples);
        } else if let Some(first) = run.first().filter(|first| first.text.contains('['))
            && let Some(marker) = first.character()
        {
            let meanings = definitions(&format!("[{marker}] {}", first.text));
            if meanings.len() > 1 && meanings[0] == (' ', Open) {
                self.samples.insert(first.line);
                self.define_all(meanings);
            }
        }
    }

    /// Adds meanings. The markers for open and done cannot be redefined, because every tool shares
    /// them. A marker that is defined in two ways becomes unclear.
    fn define_all(&mut self, meanings: Vec<(char, Status)>) {
        for (marker, status) in meanings {
            if matches!(marker, ' ' | 'x' | 'X') {
                continue;
            }
            if let Some((_, earlier)) = self.meanings.iter_mut().find(|(known, _)| *known == marker)
            {
                if *earlier != status {
                    *earlier = Unclear;
                }
            } else if self.meanings.len() < MAX_MEANINGS {
                self.meanings.push((marker, status));
            }
        }
    }
}

/// A box anywhere in a line, with its byte offsets.
struct InlineBox {
    marker: char,
    start: usize,
    end: usize,
}

/// The markers that a line explains, as in "`[ ]` todo, `[-]` dropped" or "todo: [ ], dropped:
/// [-]".
fn definitions(line: &str) -> Vec<(char, Status)> {
    let box_at = |(start, _): (usize, &str)| {
        let (marker, after) = checkbox::split(&line[start..])?;
        Some(InlineBox {
            marker,
            start,
            end: line.len() - after.len(),
        })
    };
    let boxes: Vec<_> = line.match_indices('[').filter_map(box_at).collect();
    let words_come_first = boxes
        .last()
        .is_some_and(|last| !line[last.end..].contains(char::is_alphanumeric));

    let mut meanings = Vec::new();
    let mut previous_end = 0;
    for (index, current) in boxes.iter().enumerate() {
        let words = if words_come_first {
            line[previous_end..current.start]
                .rsplit([':', ',', '.'])
                .find(|part| part.contains(char::is_alphanumeric))
        } else {
            let next_start = boxes.get(index + 1).map_or(line.len(), |next| next.start);
            Some(&line[current.end..next_start])
        };
        if let Some(status) = words.and_then(leading_status) {
            meanings.push((current.marker, status));
        }
        previous_end = current.end;
    }
    meanings
}
