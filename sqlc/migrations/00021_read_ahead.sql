-- +goose Up

-- The stage of the backlog that has last moved the checkpoint, and the version that it left.
ALTER TABLE georefresh.backlog ADD moved_by bigint, ADD moved_to bigint;

-- A change that was detected from the checkpoint which this stage was yet to commit. It moves on from
-- the version that the stage leaves. Its own from_version is -1, so an earlier release never applies it.
ALTER TABLE georefresh.change ADD after_stage bigint;
