//! Statistics. They cover the rows that the caller could list with the same filter.

use patchbay_core::error::Result;
use patchbay_store::repositories::lists::{
    MessageFilter, Statistics, StatisticsRequest, TurnFilter,
};

use super::Service;

impl Service {
    pub async fn compute_message_statistics(
        &self,
        filter: MessageFilter,
        request: StatisticsRequest,
    ) -> Result<Statistics> {
        self.store.compute_message_statistics(self.authorize_message_filter(filter)?, request).await
    }

    pub async fn compute_turn_statistics(
        &self,
        filter: TurnFilter,
        request: StatisticsRequest,
    ) -> Result<Statistics> {
        self.store.compute_turn_statistics(self.authorize_turn_filter(filter)?, request).await
    }
}
