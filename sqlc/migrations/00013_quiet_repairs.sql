-- +goose Up

-- Channels are not told of the drift before this time, as a repair is about to mend it.
ALTER TABLE georefresh.verdict ADD COLUMN quiet_until timestamptz;
