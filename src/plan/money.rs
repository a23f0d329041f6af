//! How a day's budget in dollars is shared among the runs.

use super::policy::{Metering, NodePolicy};
use crate::model::Spent;

/// A run that is cut short has little to show for its money, so a small budget is shared by fewer
/// runs at a time. It is also the guess for a run on a node that has stated no cost today.
const LEAST_SHARE_USD: f64 = 5.0;

/// How much money a run on one node needs to have set aside.
#[derive(Clone, Copy, Debug)]
pub(super) enum Need {
    /// One slot's share of the budget, at which its agent stops.
    Share,
    /// As much as it is likely to cost.
    Estimate(f64),
}

impl Need {
    /// Gives nothing if the node's runs are free, or if their cost is never known.
    pub fn of(node: &NodePolicy, spent: Option<&Spent>) -> Option<Self> {
        let costliest = spent.and_then(|spent| spent.costliest_run);
        match (node.metering, costliest) {
            (Metering::Limited, _) => Some(Self::Share),
            (Metering::Unknown, _) | (Metering::Estimated, Some(0.0)) => None,
            (Metering::Estimated, _) => Some(Self::Estimate(costliest.unwrap_or(LEAST_SHARE_USD))),
        }
    }
}

/// One `daily_usd`, and what stands against it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    pub most: f64,
    pub spent: f64,
    /// The allowances of the runs in flight.
    pub set_aside: f64,
    /// How many runs that need money could be in flight at once.
    pub slots: usize,
}

impl Budget {
    fn wanted(self, need: Need) -> f64 {
        match need {
            Need::Share => (self.most / self.slots as f64).max(LEAST_SHARE_USD),
            Need::Estimate(dollars) => dollars,
        }
    }

    /// What a run would get now. It is never more than is neither spent nor set aside.
    pub fn allowance(self, need: Need) -> f64 {
        self.wanted(need)
            .min(self.most - self.spent - self.set_aside)
    }

    /// Whether a run would get so little now that it had better wait for what others give back.
    pub fn is_short(self, need: Need) -> bool {
        self.set_aside > 0.0 && self.allowance(need) < self.wanted(need) / 2.0
    }
}
