// Package fault decides which errors a retry can mend.
//
// It sorts by type and by SQLSTATE, never by an error's text.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
)

// permanent is a fault that stays until somebody acts.
type permanent struct {
	cause  error
	remedy string
}

func (p *permanent) Error() string { return p.cause.Error() + "; " + p.remedy }
func (p *permanent) Unwrap() error { return p.cause }

// Permanentf returns a fault that a retry cannot mend. The format names the
// cause, and remedy says what to do about it.
func Permanentf(remedy, format string, args ...any) error {
	return &permanent{cause: fmt.Errorf(format, args...), remedy: remedy}
}

// IsPermanent reports whether trying again would only fail again. An error of
// an unknown kind counts as passing: a needless retry costs less than a run
// that gives up on a dropped connection.
func IsPermanent(err error) bool {
	if _, ok := errors.AsType[*permanent](err); ok {
		return true
	}
	code := Code(err)
	return code != "" && !passing(code)
}

// WithRemedy adds a remedy to a permanent database error that has none yet.
// It returns any other error as it is.
func WithRemedy(err error, remedy string) error {
	if _, has := errors.AsType[*permanent](err); has || !IsPermanent(err) {
		return err
	}
	return &permanent{cause: err, remedy: remedy}
}

// Explain gives a permanent database error the usual remedy for its SQLSTATE.
func Explain(err error) error {
	code := Code(err)
	switch {
	case code == pgerrcode.InsufficientPrivilege:
		return WithRemedy(err, "grant the role that right; `georefresh check --sql` prints the set-up for a DBA to run")
	case pgerrcode.IsInvalidAuthorizationSpecification(code), code == pgerrcode.InvalidCatalogName:
		return WithRemedy(err, "correct the database's URL in the configuration")
	default:
		return WithRemedy(err, "`georefresh check` shows what is missing")
	}
}

// Code returns the SQLSTATE of a database error, and "" for any other.
func Code(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// WithDetail adds what else the database has said, such as which view is in the
// way. It is left out elsewhere, since it can quote a whole row.
func WithDetail(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Detail != "" {
		return fmt.Errorf("%w: %s", err, strings.ReplaceAll(e.Detail, "\n", ", "))
	}
	return err
}

// OfRow reports whether one row's values can cause err, so that the same
// statement may well succeed for the other rows.
func OfRow(err error) bool {
	code := Code(err)
	switch code {
	case "":
		return false
	case pgerrcode.InternalError, // PostGIS, GEOS and PROJ report all their refusals so
		pgerrcode.CardinalityViolation,
		pgerrcode.TriggeredActionException,
		pgerrcode.TriggeredDataChangeViolation,
		pgerrcode.WithCheckOptionViolation,
		pgerrcode.ProgramLimitExceeded: // such as a value too long for an index
		return true
	}
	// A code that PostgreSQL does not know is a trigger's own.
	return pgerrcode.IsDataException(code) || pgerrcode.IsIntegrityConstraintViolation(code) ||
		pgerrcode.IsPLpgSQLError(code) || pgerrcode.Name(code) == "" && !slices.Contains(serverClasses, code[:2])
}

// serverClasses are those in which a newer PostgreSQL is apt to have codes that we have no name for.
var serverClasses = []string{"08", "0A", "25", "40", "42", "53", "55", "57", "58", "XX"}

func passing(code string) bool {
	switch code {
	case pgerrcode.LockNotAvailable,
		pgerrcode.ObjectInUse,
		pgerrcode.IdleInTransactionSessionTimeout,
		pgerrcode.ReadOnlySQLTransaction: // the old primary, during a failover
		return true
	}
	return pgerrcode.IsConnectionException(code) ||
		pgerrcode.IsTransactionRollback(code) ||
		pgerrcode.IsInsufficientResources(code) ||
		pgerrcode.IsOperatorIntervention(code) ||
		pgerrcode.IsSystemError(code) && code != pgerrcode.UndefinedFile
}
