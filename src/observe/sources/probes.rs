//! The probes' last answers, as a source of records. It is `inquiry` that runs the probes.

use super::source::{RecordSource, SourceInput, replace_records};
use crate::{
    config,
    gate::{self, probe_record},
    observe::{Result, found_record::FoundRecord},
};

#[derive(Default)]
pub(super) struct ProbeSource {
    records: Vec<FoundRecord>,
}

impl RecordSource for ProbeSource {
    fn refresh(&mut self, input: &SourceInput) -> Result<bool> {
        let mut records = Vec::new();
        for probe in input.config.probes() {
            if let Some(answer) = input.snapshot.probe_answers.get(&probe.name) {
                let (words, record) = probe_record(&probe.into(), answer);
                records.push(FoundRecord::with_words(words, record.into()));
            }
        }
        Ok(replace_records(&mut self.records, records))
    }

    fn records(&self) -> &[FoundRecord] {
        &self.records
    }
}

impl From<&config::Probe> for gate::ProbeSpec {
    fn from(probe: &config::Probe) -> Self {
        Self {
            name: probe.name.clone(),
            description: probe.description.clone(),
        }
    }
}
