//! Has each checkout asked about its unmerged branches: when the question or its branches change, and once a minute.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use tokio::task::JoinSet;

use super::Arrival;
use crate::{
    model::{Digest, Time},
    pass::{Checkout, Session, Survey, Surveyed},
};

const INTERVAL: TimeDelta = TimeDelta::minutes(1);

#[derive(Default)]
pub(super) struct Merges(BTreeMap<Checkout, Asked>);

#[derive(Default)]
struct Asked {
    survey: Survey,
    at: Time,
    /// Names the state of its branches at the time, if it is on this machine.
    stamp: Option<Digest>,
    seen: String,
    is_awaited: bool,
}

impl Merges {
    pub fn ask(&mut self, session: &Session, arrivals: &mut JoinSet<Arrival>) {
        let surveys = session.surveys();
        self.0.retain(|checkout, last| last.is_awaited || surveys.contains_key(checkout));
        for (checkout, survey) in surveys {
            let last = self.0.entry(checkout.clone()).or_default();
            if last.is_awaited {
                continue;
            }
            let stamp = session.stamp_of(&checkout);
            if last.survey != survey || last.stamp != stamp || (session.now - last.at).abs() >= INTERVAL {
                let answer = session.survey(checkout, survey.clone(), &last.survey, &last.seen);
                *last = Asked { survey, at: session.now, stamp, seen: String::new(), is_awaited: true };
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
