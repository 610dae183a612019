package fault_test

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"

	"github.com/georefresh/georefresh/internal/fault"
)

func sqlstate(code string) error {
	return fmt.Errorf("wrapped: %w", &pgconn.PgError{Severity: "ERROR", Code: code, Message: "no"})
}

func TestSorting(t *testing.T) {
	for name, tc := range map[string]struct {
		err              error
		permanent, ofRow bool
	}{
		"dropped connection": {err: io.ErrUnexpectedEOF},
		"deadline":           {err: context.DeadlineExceeded},
		"deadlock":           {err: sqlstate("40P01")},
		"server shutdown":    {err: sqlstate("57P01")},
		"lock timeout":       {err: sqlstate("55P03")},
		"too many clients":   {err: sqlstate("53300")},
		"wrong password":     {err: sqlstate("28P01"), permanent: true},
		"missing column":     {err: sqlstate("42703"), permanent: true},
		"missing library":    {err: sqlstate("58P01"), permanent: true},
		"check constraint":   {err: sqlstate("23514"), permanent: true, ofRow: true},
		"division by zero":   {err: sqlstate("22012"), permanent: true, ofRow: true},
		"PostGIS refusal":    {err: sqlstate("XX000"), permanent: true, ofRow: true},
		"strict select":      {err: sqlstate("P0002"), permanent: true, ofRow: true},
		"a trigger's code":   {err: sqlstate("ZZ001"), permanent: true, ofRow: true},
		"our own":            {err: fault.Permanentf("add one", "no key"), permanent: true},
	} {
		assert.Equal(t, tc.permanent, fault.IsPermanent(tc.err), name)
		assert.Equal(t, tc.ofRow, fault.OfRow(tc.err), name)
	}
}

func TestAFaultHasOneRemedy(t *testing.T) {
	err := fault.Explain(fault.WithRemedy(sqlstate("42501"), "ask nicely"))
	assert.EqualError(t, err, "wrapped: ERROR: no (SQLSTATE 42501); ask nicely")
	assert.ErrorContains(t, fault.Explain(sqlstate("42501")), "check --sql")
	assert.Equal(t, io.EOF, fault.Explain(io.EOF))
	assert.NoError(t, fault.Explain(nil))
}
