//! Stores proposals, and which messages of conversations have been read for them.

use super::{
    Result, Store, Transaction,
    columns::{Json, Micros, json},
};
use crate::model::{Digest, Proposal, ProposalId, Time};

impl Store {
    /// Oldest first.
    pub fn waiting_proposals(&self) -> Result<Vec<(ProposalId, Proposal)>> {
        let sql = "SELECT number, proposal FROM proposals WHERE settled IS NULL ORDER BY number";
        self.rows(sql, [], |row| Ok((ProposalId(row.get(0)?), json(row, 1)?)))
    }

    pub fn has_read_message(&self, message: Digest) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM read_messages WHERE digest = ?)";
        self.value(sql, [message])
    }
}

impl Transaction<'_> {
    /// Returns `None` if the same has been proposed before.
    pub fn insert_proposal(&self, proposal: &Proposal) -> Result<Option<ProposalId>> {
        // An insert that conflicts would use up a number.
        let sql = "INSERT INTO proposals (digest, proposal)
            SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM proposals WHERE digest = ?1)
            RETURNING number";
        self.row(sql, (proposal.digest(), Json(proposal)), |row| {
            row.get(0).map(ProposalId)
        })
    }

    pub fn settle_proposal(&self, id: ProposalId, now: Time) -> Result<()> {
        let sql = "UPDATE proposals SET settled = ? WHERE number = ?";
        self.execute(sql, (Micros(now), id.0)).map(drop)
    }

    pub fn save_read_message(&self, message: Digest, now: Time) -> Result<()> {
        let sql = "REPLACE INTO read_messages VALUES (?, ?)";
        self.execute(sql, (message, Micros(now))).map(drop)
    }
}
