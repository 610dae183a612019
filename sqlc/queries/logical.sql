-- name: IsFollowed :one
SELECT EXISTS (SELECT FROM georefresh.pipeline WHERE id = $1 AND followed_until > now());

-- name: CommitDurably :exec
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
