package geopackage

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/record"
)

const (
	magic  = "SQLite format 3\x00"
	resend = "have it exported again, and sent whole"
	// With immutable, SQLite takes no lock, and makes no file beside this one.
	options = "mode=ro&immutable=1"
)

// file is an open GeoPackage.
type file struct {
	name string
	db   *sql.DB
	conn *sql.Conn
}

func open(ctx context.Context, in format.Input) (*file, error) {
	path, err := in.Path()
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err == nil {
		err = checkWhole(in.Name, path)
	}
	if err != nil {
		return nil, err
	}
	f := &file{name: in.Name}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	if f.db, err = sql.Open("sqlite", address.String()); err != nil {
		return nil, err
	}
	if f.conn, err = f.db.Conn(ctx); err != nil {
		return nil, errors.Join(f.explain(ctx, err), f.db.Close())
	}
	if _, err = sqlite.Limit(f.conn, sqlite3.SQLITE_LIMIT_LENGTH, record.MaxBytes); err == nil {
		_, err = f.conn.ExecContext(ctx, "PRAGMA trusted_schema = off; PRAGMA cell_size_check = on; PRAGMA ignore_check_constraints = on")
	}
	if err != nil {
		return nil, errors.Join(f.explain(ctx, err), f.Close())
	}
	return f, nil
}

func (f *file) Close() error { return errors.Join(f.conn.Close(), f.db.Close()) }

// checkWhole finds what SQLite would not: it reads zeros in place of a last page's missing end.
func checkWhole(name, path string) error {
	for _, log := range []string{"-wal", "-journal"} {
		if info, err := os.Stat(path + log); err == nil && info.Size() > 0 {
			return fault.Permanentf("close it in the program that writes it, or deliver a copy",
				"%s has changes in %s that may not be in it yet", name, filepath.Base(path)+log)
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	header, err := io.ReadAll(io.LimitReader(f, 100))
	if err != nil {
		return err
	} else if len(header) < 100 || !strings.HasPrefix(string(header), magic) {
		return fault.Permanentf(resend, "%s does not begin as a GeoPackage does", name)
	}
	pageBytes, pages := int64(binary.BigEndian.Uint16(header[16:])), int64(binary.BigEndian.Uint32(header[28:]))
	if pageBytes == 1 {
		pageBytes = 1 << 16
	}
	if counted := string(header[24:28]) == string(header[92:96]); counted && info.Size() < pages*pageBytes {
		return fault.Permanentf(resend, "%s is cut off after %d of its %d bytes", name, info.Size(), pages*pageBytes)
	}
	return nil
}

// query passes on the errors of each as they are.
func (f *file) query(ctx context.Context, query string, args []any, each func(*sql.Rows) error) error {
	rows, err := f.conn.QueryContext(ctx, query, args...)
	if err != nil {
		return f.explain(ctx, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return f.explain(ctx, rows.Err())
}

// explain blames the file for any error that is not of this machine.
func (f *file) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	if e, is := errors.AsType[*sqlite.Error](err); is {
		switch e.Code() & 0xff {
		case sqlite3.SQLITE_IOERR, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_CANTOPEN:
			return fmt.Errorf("reading %s: %w", f.name, err)
		}
	}
	return fault.Permanentf(resend, "%s is damaged: %.300s", f.name, strings.ToValidUTF8(err.Error(), "?"))
}
