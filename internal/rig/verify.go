package rig

import (
	"context"
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/workflows"
)

// TryVerify runs a verification.
func (r *Rig) TryVerify(in workflows.VerifyInput) (result workflows.VerifyResult, err error) {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.waits, Patience)
	defer cancel()
	err = r.Start("", workflows.Verify, in).Get(ctx, &result)
	return result, err
}

// Verify runs a verification, which must name just these keys, each as in "missing 7".
func (r *Rig) Verify(in workflows.VerifyInput, want ...string) workflows.VerifyResult {
	r.T.Helper()
	result, err := r.TryVerify(in)
	require.NoError(r.T, err)
	var found []string
	for _, k := range result.Keys {
		found = append(found, fmt.Sprint(k.Drift, " ", k.Key))
	}
	require.ElementsMatch(r.T, want, found)
	require.EqualValues(r.T, len(want), result.Missing+result.Extra+result.Different)
	return result
}
