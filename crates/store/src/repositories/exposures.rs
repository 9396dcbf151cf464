//! Records which sides of the isolation policies an agent has received.

use patchbay_core::error::Result;
use patchbay_core::isolation::policy;
use patchbay_core::routing::topology::Exposure;

use crate::writer::Tx;

impl Tx {
    pub(crate) async fn record_exposures(&mut self, exposures: Vec<Exposure>) -> Result<()> {
        if exposures.is_empty() {
            return Ok(());
        }
        self.edit(|draft| policy::record_exposures(draft, exposures)).await
    }
}
