package geojson

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/pg"
)

// envelope is what a FeatureCollection says beside its features.
type envelope struct {
	kind string
	srid int
}

// collection reads a FeatureCollection, whose features begin after the next n bytes.
func (r *reader) collection(n int) error {
	r.collections++
	r.meant = true
	var e envelope
	if err := r.envelope(&e, slices.Concat(r.rest[:n], []byte("]}"))); err != nil {
		return err
	}
	r.take(n)
	srid, err := r.sridOf(e)
	if err != nil {
		return err
	}
	if err := r.features(cmp.Or(srid, r.in.Settings.SRID)); err != nil {
		return err
	}

	// The members after the features are measured as an object of their own.
	r.unread(`{"features":[]`)
	if n, err = r.measure(0, false); errors.Is(err, errCutOff) {
		return fault.Permanentf(sendWhole, "%s is cut off after line %d, before the end of its FeatureCollection", r.in.Name, r.line)
	} else if err != nil {
		return r.badCollection(err)
	}
	if err := r.envelope(&e, r.rest[:n]); err != nil {
		return err
	}
	switch {
	case e.kind == "":
		return r.badCollection(errors.New(`it has "features" but no "type"; an ArcGIS server gives GeoJSON for f=geojson`))
	case e.srid != srid && r.each == nil:
		r.late[r.collections] = e.srid
	case e.srid != srid:
		return r.badCollection(errors.New("its crs changes after its features"))
	}
	r.take(n)
	return nil
}

func (r *reader) envelope(e *envelope, object []byte) error {
	p := &r.parser
	var member func(name []byte) error
	features, nested := 0, false
	member = func(name []byte) error {
		known := strings.ToLower(string(name))
		if known == "properties" && !nested && p.json.PeekKind() == '{' {
			nested = true
			defer func() { nested = false }()
			return p.members(member)
		}
		value, err := p.value()
		switch {
		case err != nil:
		case known == "exceededtransferlimit" && value[0] == 't':
			err = errors.New("the server has left features out (exceededTransferLimit)")
		case nested:
		case known == "features":
			if features++; features > 1 {
				err = errors.New(`it has the member "features" twice`)
			}
		case known == "type":
			if e.kind = string(value); !strings.EqualFold(strings.Trim(e.kind, `" `), "FeatureCollection") {
				err = fmt.Errorf(`it has "features", but its type is %s`, brief(value))
			}
		case known == "crs":
			e.srid, err = CRS(value)
		}
		return err
	}
	if err := p.parse(object, func() error { features = 0; return p.members(member) }); err != nil {
		return r.badCollection(err)
	}
	return nil
}

func (r *reader) badCollection(cause error) error {
	return fault.Permanentf("export the whole layer again, as GeoJSON in a known coordinate system",
		"the FeatureCollection near line %d of %s cannot be read: %w", r.line, r.in.Name, cause)
}

// sridOf returns what a collection's crs names, wherever that stands, or 0.
func (r *reader) sridOf(e envelope) (int, error) {
	if r.each == nil {
		return e.srid, nil
	}
	if e.srid == 0 && r.late == nil {
		if err := r.findLate(); err != nil {
			return 0, err
		}
	}
	srid := cmp.Or(e.srid, r.late[r.collections])
	if srid == 0 || srid == 4326 || r.in.DB == nil {
		return srid, nil
	}
	known, err := pg.Values[int](r.ctx, r.in.DB, "SELECT srid FROM spatial_ref_sys WHERE srid = $1", srid)
	if err == nil && len(known) == 0 {
		err = r.badCollection(fmt.Errorf("its crs, EPSG:%d, is not in spatial_ref_sys", srid))
	}
	return srid, err
}

// findLate looks ahead for a crs after the features, which is where GeoServer writes
// it. A search for the word is much faster than a scan, and settles most files.
func (r *reader) findLate() error {
	r.late = map[int64]int{}
	if found, err := r.mentions(`"crs"`); err != nil || !found {
		return err
	}
	ahead := reader{ctx: r.ctx, in: r.in, open: r.open, late: r.late}
	return ahead.read()
}

func (r *reader) mentions(word string) (bool, error) {
	text, err := r.open()
	if err != nil {
		return false, err
	}
	defer text.Close()
	s := scanner{in: text}
	for s.has(len(s.rest)) && r.ctx.Err() == nil {
		if bytes.Contains(s.rest, []byte(word)) {
			return true, nil
		}
		s.rest = s.rest[max(0, len(s.rest)-len(word)):]
	}
	if errors.Is(s.err, io.EOF) {
		return false, nil
	}
	return false, cmp.Or(s.err, r.ctx.Err())
}
