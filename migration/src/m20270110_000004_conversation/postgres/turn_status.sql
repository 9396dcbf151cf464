ALTER TABLE turns
  DROP CONSTRAINT status_is_known,
  ADD CONSTRAINT status_is_known
    CHECK (status IN ('leased', 'completed', 'failed', 'dead', 'retried', 'discarded', 'cancelled'));
