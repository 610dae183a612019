package source

import "context"

type followingKey struct{}

// Following marks the context of a following run. Such a run looks at its source every
// few seconds whatever Await says, so a source for which a look is dear may skip it.
func Following(ctx context.Context) context.Context {
	return context.WithValue(ctx, followingKey{}, true)
}

// IsFollowing reports whether ctx has that mark.
func IsFollowing(ctx context.Context) bool { return ctx.Value(followingKey{}) != nil }
