//! Collects what the headings, labels and bullets around a box say about it.

use std::sync::Arc;

use super::{
    attributes::AttributeReader,
    headings::{self, Role},
    inheritance::inherit,
    titles,
};
use crate::{
    markdown::{
        Syntax,
        syntax::{
            inline::{has_word, plain, without_code},
            line::{Line, LineKind},
            privacy,
        },
    },
    model::{
        Attributes,
        text::{composed, excerpt},
    },
};

/// Headings are repeated for each section below them, so bounds on them keep memory linear.
const MAX_HEADING_CHARACTERS: usize = 200;
const MAX_HEADINGS: usize = 12;

/// What the headings, labels and plain bullets around a box say about it.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub section: Arc<[String]>,
    /// The role of these lines, with the words that gave it.
    pub role: Option<(Role, String)>,
    pub attributes: Attributes,
    /// The settings name one of its headings in `sections`.
    pub is_chosen: bool,
    /// The entry of `skip_sections` that names one of its headings.
    pub skipped_by: Option<String>,
    /// The box whose criteria stand here without being nested under it.
    pub criteria_of: Option<usize>,
}

impl Scope {
    /// The scope around a whole file, by its front matter and first lines. The status of a file that
    /// `is_one_task` is that task's own.
    pub fn of_file(lines: &[Line], is_one_task: bool) -> Self {
        let mut scope = Self::default();
        scope.attributes.private = privacy::covers(lines);
        if !is_one_task {
            scope.take_role(headings::of_status(lines));
        }
        scope
    }

    /// The scope inside the heading, label or bullet `opener`, which the lines `below` follow.
    pub fn inside(&self, opener: &Line, below: &[Line], syntax: &Syntax) -> Self {
        let text = composed(opener.words());
        let prose = without_code(&text);
        let mut reader = AttributeReader::new(syntax, None);
        reader.read_line(&prose);
        let mut scope = Self {
            attributes: reader.attributes,
            ..self.clone()
        };
        let role = match opener.kind {
            LineKind::Heading(1) if titles::has_blank(&prose) => Some(Role::Template),
            // In a title such as "Tasks: acceptance criteria editor", the words name what is being
            // built.
            LineKind::Heading(1) if prose.contains(": ") => {
                headings::of_heading(&prose).filter(|&role| role == Role::Finished)
            }
            LineKind::Heading(_) => headings::of_heading(&prose),
            _ => headings::of_label(&prose),
        };
        if matches!(opener.kind, LineKind::Heading(_)) && headings::says_unfinished(&prose) {
            scope.end_role(&[Role::Finished]);
        }
        if let Some(role) = role {
            let name = excerpt(text.trim_matches(['*', '_', ':', ' ']), 60);
            scope.take_role(Some((role, name)));
        } else if matches!(opener.kind, LineKind::Heading(_)) {
            scope.take_role(headings::of_status(below));
        }
        scope.attributes.priority = headings::priority(&prose);
        scope.attributes.private |= privacy::covers(below);
        inherit(&mut scope.attributes, &self.attributes);
        scope
    }

    /// Forgets its role, if that is one of these.
    pub fn end_role(&mut self, roles: &[Role]) {
        self.role.take_if(|(role, _)| roles.contains(role));
        if !self.is_criteria() {
            self.criteria_of = None;
        }
    }

    /// Adopts `role` if it outranks the current one, so that an inner heading cannot turn boxes
    /// back into work.
    fn take_role(&mut self, role: Option<(Role, String)>) {
        let rank = |role: &Option<(Role, String)>| match role {
            None => 0,
            Some((Role::Started | Role::Blocked, _)) => 1,
            Some((Role::Deferred | Role::Finished | Role::ForPerson, _)) => 2,
            Some((Role::Criteria | Role::Template | Role::Legend, _)) => 3,
        };
        if let Some((Role::Blocked, name)) = &role {
            self.attributes.hold.get_or_insert_with(|| name.clone());
        }
        if rank(&role) > rank(&self.role) {
            self.role = role;
        }
    }

    /// Adds a heading to the section, and applies the settings that choose sections.
    pub fn enter_section(&mut self, heading: &str, syntax: &Syntax) {
        let heading = composed(heading);
        let words = plain(&heading);
        let names_it = |phrase: &&String| has_word(&words, &plain(phrase)) || **phrase == heading;
        self.section = extended(&self.section, &heading);
        self.is_chosen |= syntax.sections.iter().any(|phrase| names_it(&phrase));
        if self.skipped_by.is_none() {
            self.skipped_by = syntax.skip_sections.iter().find(names_it).cloned();
        }
    }

    pub fn is_criteria(&self) -> bool {
        matches!(self.role, Some((Role::Criteria, _)))
    }

    pub fn is_started(&self) -> bool {
        matches!(self.role, Some((Role::Started, _)))
    }
}

/// Returns `section` with one more heading at its end.
pub fn extended(section: &[String], heading: &str) -> Arc<[String]> {
    section
        .iter()
        .take(MAX_HEADINGS - 1)
        .cloned()
        .chain([excerpt(heading, MAX_HEADING_CHARACTERS)])
        .collect()
}
