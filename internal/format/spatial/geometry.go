package spatial

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/record"
)

// WGS84 is the SRID of longitudes and latitudes.
const WGS84 = 4326

// The parts of EWKB's header.
const (
	littleEndian = 1
	pointType    = 1
	hasSRID      = 0x20000000
)

// SRID returns that of a source's geometries which state none.
func SRID(s config.Source) int { return cmp.Or(s.SRID, WGS84) }

// Point returns a point as EWKB in hex.
func Point(x, y float64, srid int) string {
	b := append(make([]byte, 0, 25), littleEndian)
	b = binary.LittleEndian.AppendUint32(b, pointType|hasSRID)
	b = binary.LittleEndian.AppendUint32(b, uint32(srid))
	b = binary.LittleEndian.AppendUint64(b, math.Float64bits(x))
	b = binary.LittleEndian.AppendUint64(b, math.Float64bits(y))
	return string(hex.AppendEncode(make([]byte, 0, 50), b))
}

// FromCoordinates returns a record's geometry from two numbers, or "" if both are
// empty. An error is the record's problem.
func FromCoordinates(longitude, latitude string, srid int) (string, error) {
	longitude, latitude = strings.TrimSpace(longitude), strings.TrimSpace(latitude)
	if longitude == "" && latitude == "" {
		return "", nil
	}
	x, err := coordinate("longitude", longitude)
	if err != nil {
		return "", err
	}
	y, err := coordinate("latitude", latitude)
	if err != nil {
		return "", err
	}
	return Point(x, y, srid), nil
}

func coordinate(which, text string) (float64, error) {
	if text == "" {
		return 0, fmt.Errorf("the %s is empty, and the other coordinate is not", which)
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) || strings.ContainsAny(text, "xX_") {
		return 0, fmt.Errorf("the %s %.40q is not a number", which, text)
	}
	return n, nil
}

// FromText returns a record's geometry from WKT, EWKT, or WKB or EWKB in hex, or ""
// if the text is empty. It adds the SRID where the text states none, and leaves
// the parsing to PostGIS. An error is the record's problem.
func FromText(text string, srid int) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", nil
	}
	body := text
	if len(text) > 5 && strings.EqualFold(text[:5], "SRID=") {
		number, rest, _ := strings.Cut(text[5:], ";")
		own, err := strconv.ParseInt(strings.TrimSpace(number), 10, 32)
		if err != nil {
			return "", unreadable(text)
		} else if own > 0 { // 0 and -1 stand for an unknown one
			srid = int(own)
		}
		body = strings.TrimSpace(rest)
	}
	switch {
	case strings.HasPrefix(body, `\x`), strings.HasPrefix(body, "0x"):
		return fromHex(body[2:], srid)
	case strings.HasPrefix(body, "0"):
		return fromHex(body, srid)
	case !startsWKT(body):
		return "", unreadable(text)
	case depth(body) > record.MaxDepth:
		return "", fmt.Errorf("the geometry is nested more than %d deep", record.MaxDepth)
	}
	return "SRID=" + strconv.Itoa(srid) + ";" + body, nil
}

var wktStarts = []string{"POINT", "LINESTRING", "POLY", "MULTI", "GEOMETRYCOLLECTION", "CIRCULARSTRING", "COMPOUNDCURVE", "CURVEPOLYGON", "TRIANGLE", "TIN"}

func startsWKT(text string) bool {
	for _, start := range wktStarts {
		if len(text) > len(start) && strings.EqualFold(text[:len(start)], start) {
			return true
		}
	}
	return false
}

func depth(wkt string) (deepest int) {
	open := 0
	for i := range len(wkt) {
		switch wkt[i] {
		case '(':
			open++
			deepest = max(deepest, open)
		case ')':
			open--
		}
	}
	return deepest
}

// fromHex rewrites the header only. PostGIS has a limit of its own on how WKB nests.
func fromHex(text string, srid int) (string, error) {
	b, err := hex.DecodeString(text)
	if err != nil || len(b) < 9 || b[0] > littleEndian {
		return "", unreadable(text)
	}
	var order binary.ByteOrder = binary.BigEndian
	if b[0] == littleEndian {
		order = binary.LittleEndian
	}
	kind, body := order.Uint32(b[1:]), text[10:]
	if kind&hasSRID != 0 {
		if int32(order.Uint32(b[5:])) > 0 {
			return text, nil
		}
		body = text[18:]
	}
	order.PutUint32(b[1:], kind|hasSRID)
	order.PutUint32(b[5:], uint32(srid))
	return hex.EncodeToString(b[:9]) + body, nil
}

func unreadable(text string) error {
	return fmt.Errorf("the geometry %.40q is neither WKT nor WKB in hex", text)
}
