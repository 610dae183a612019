// Package crs finds the SRID of the coordinate reference system that a file
// states, in spatial_ref_sys. It never guesses: a CRS is found by its code, or
// by a definition that gives every coordinate the same meaning.
package crs

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/pg"
)

// MaxBytes is far more than any CRS takes to write down.
const MaxBytes = 64 << 10

// Stated is what a file says of its CRS. Its zero value says nothing.
type Stated struct {
	Authority string
	Code      int64
	WKT       string
}

// SRID returns the SRID of a file's CRS. Where the file states none, or one that
// spatial_ref_sys does not have, it is source.srid, and without that an error.
func SRID(ctx context.Context, in format.Input, s Stated) (int, error) {
	root := parse(s.WKT)
	srid, err := find(ctx, in.DB, s, root, in.Settings.SRID)
	if err != nil {
		return 0, fmt.Errorf("looking up the CRS of %s: %w", in.Name, err)
	} else if srid = cmp.Or(srid, in.Settings.SRID); srid != 0 {
		return srid, nil
	}

	const remedy = "set source.srid to the SRID of its coordinates"
	name := root.text(0)
	switch {
	case s.Code > 0:
		name = fmt.Sprintf("%s:%d", s.Authority, s.Code)
	case strings.TrimSpace(s.WKT) == "":
		return 0, fault.Permanentf(remedy, "%s does not say which CRS it is in", in.Name)
	case root == nil:
		return 0, fault.Permanentf(remedy, "%s has a CRS that is not well-known text: %.40q", in.Name, s.WKT)
	}
	return 0, fault.Permanentf(remedy+", after adding the CRS to that table if need be",
		"%s is in the CRS %.100q, which matches none in spatial_ref_sys", in.Name, name)
}

func find(ctx context.Context, db pg.DB, s Stated, root *node, expected int) (int, error) {
	if srid, err := byCode(ctx, db, s.Authority, s.Code, expected); srid != 0 || err != nil {
		return srid, err
	}
	if root.is("COMPD_CS", "COMPOUNDCRS") && root.children != nil {
		root = root.children[0] // heights are kept as they are
	}
	authority, code := root.authority()
	if srid, err := byCode(ctx, db, authority, code, expected); srid != 0 || err != nil {
		return srid, err
	}
	return byDefinition(ctx, db, root, expected)
}

var plainName = regexp.MustCompile(`^[\w.-]+$`)

func byCode(ctx context.Context, db pg.DB, authority string, code int64, expected int) (srid int, err error) {
	if code <= 0 || !plainName.MatchString(authority) {
		return 0, nil
	}
	err = db.QueryRow(ctx, `
		SELECT coalesce((
			SELECT srid FROM spatial_ref_sys WHERE auth_srid = $2::bigint AND lower(auth_name) = lower($1)
			ORDER BY srid = $3 DESC, srid = auth_srid DESC, srid LIMIT 1), 0)`, authority, code, expected).Scan(&srid)
	return srid, err
}

type entry struct {
	SRID      int
	Authority string
	WKT       string
}

func byDefinition(ctx context.Context, db pg.DB, root *node, expected int) (int, error) {
	want, ok := define(root)
	if !ok {
		return 0, nil
	}
	// The leading digits of the ellipsoid's radius, and the datum's code, spare us most of the table.
	radius, datum := fmt.Sprintf("%.6s", fmt.Sprintf("%f", want.radius)), ""
	if want.datum.code != 0 {
		datum = fmt.Sprint(want.datum.code)
	}
	entries, err := pg.Structs[entry](ctx, db, `
		SELECT srid, coalesce(auth_name, ''), srtext FROM spatial_ref_sys
		WHERE starts_with(srtext, $1) AND strpos(srtext, $2) > 0 AND (strpos(srtext, $3) > 0 OR auth_name IS DISTINCT FROM 'EPSG')
		ORDER BY srid`, root.keyword, radius, datum)
	return choose(entries, want, expected), err
}

// choose returns the SRID of an entry with that definition, or 0. Several may mean the same, such as
// two that differ only in the order of their axes, which neither PostGIS nor these formats heed.
func choose(entries []entry, want definition, expected int) (best int) {
	var bestRank []int
	for _, e := range entries {
		have, ok := define(parse(e.WKT))
		if !ok || !have.equals(want) {
			continue
		}
		rank := []int{
			first(e.SRID == expected),
			first(e.Authority == "EPSG"),
			first(!strings.HasSuffix(have.name, "(deprecated)")),
			-sharedWords(have.name, want.name),
			len(have.name), // a variant's name has an addition, such as (N-E)
		}
		if best == 0 || slices.Compare(rank, bestRank) < 0 {
			best, bestRank = e.SRID, rank
		}
	}
	return best
}

func first(preferred bool) int {
	if preferred {
		return 0
	}
	return 1
}

var word = regexp.MustCompile(`[a-z0-9]+`)

// sharedWords measures how alike two names are, such as "Ain el Abd / Bahrain Grid" and "Bahrain_State_Grid".
func sharedWords(listed, stated string) (n int) {
	words := word.FindAllString(strings.ToLower(stated), -1)
	for _, w := range word.FindAllString(strings.ToLower(listed), -1) {
		if slices.Contains(words, w) {
			n++
		}
	}
	return n
}

// fold leaves of a name what all dialects spell alike.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '+' {
			return r
		}
		return -1
	}, strings.ToLower(name))
}
