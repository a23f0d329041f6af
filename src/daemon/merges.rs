//! Has each checkout asked about its unmerged branches: when the question or the records change, and once a minute.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use tokio::task::JoinSet;

use super::Arrival;
use crate::{
    model::{RecordNumber, Time},
    pass::{Checkout, Session, Survey, Surveyed},
};

const INTERVAL: TimeDelta = TimeDelta::minutes(1);

#[derive(Default)]
pub(super) struct Merges(BTreeMap<Checkout, Asked>);

#[derive(Default)]
struct Asked {
    survey: Survey,
    at: Time,
    /// The newest record at the time. A merge on this machine brings a new one.
    records: RecordNumber,
    seen: String,
    is_awaited: bool,
}

impl Merges {
    pub fn ask(&mut self, session: &Session, arrivals: &mut JoinSet<Arrival>) {
        let (surveys, records) = (session.surveys(), session.snapshot.log.last());
        self.0.retain(|checkout, last| last.is_awaited || surveys.contains_key(checkout));
        for (checkout, survey) in surveys {
            let last = self.0.entry(checkout.clone()).or_default();
            let is_same = last.survey == survey;
            if !last.is_awaited && (!is_same || last.records != records || (session.now - last.at).abs() >= INTERVAL) {
                let answer = session.survey(checkout, survey.clone(), &last.survey, &last.seen);
                *last = Asked { survey, at: session.now, records, seen: String::new(), is_awaited: true };
                arrivals.spawn(async { Arrival::Surveyed(answer.await) });
            }
        }
    }

    /// Called once an answer is in the store.
    pub fn answered(&mut self, surveyed: &Surveyed) {
        if let Some(last) = self.0.get_mut(&surveyed.checkout) {
            (last.seen, last.is_awaited) = (surveyed.seen().into(), false);
        }
    }
}
