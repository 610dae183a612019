-- name: IsFollowed :one
SELECT EXISTS (SELECT FROM georefresh.pipeline WHERE id = $1 AND followed_until > now());
