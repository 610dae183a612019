package crs

import (
	_ "embed" // for the names of datums
	"strconv"
	"strings"
	"sync"
)

// datum is known by EPSG's code, or where that is 0, by its name.
type datum struct {
	name string
	code int64
}

func datumOf(geographic *node) datum {
	// To EPSG, a datum that counts from Paris is another one than from Greenwich.
	// To Esri it is the same, and only the geographic CRS has another name.
	if geographic.child("PRIMEM").number(1) != 0 {
		return datum{name: fold(strings.TrimPrefix(geographic.text(0), "GCS_"))}
	}
	n := geographic.child("DATUM")
	name := foldDatum(n.text(0))
	if authority, code := n.authority(); strings.EqualFold(authority, "EPSG") {
		return datum{name, code}
	}
	return datum{name, esriDatums()[name]}
}

func foldDatum(name string) string { return fold(strings.TrimPrefix(name, "D_")) }

func (d datum) equals(o datum) bool {
	if d.code != 0 && o.code != 0 {
		return d.code == o.code
	}
	return d.name == o.name && d.name != "" && !strings.HasPrefix(d.name, "unknown")
}

//go:embed esri_datums.txt
var esriDatumList string

// esriDatums has EPSG's codes by Esri's names, which often share no word with those in spatial_ref_sys.
var esriDatums = sync.OnceValue(func() map[string]int64 {
	codes := map[string]int64{}
	for line := range strings.Lines(esriDatumList) {
		number, name, _ := strings.Cut(line, " ")
		if code, err := strconv.ParseInt(number, 10, 64); err == nil {
			codes[foldDatum(name)] = code
		}
	}
	return codes
})
