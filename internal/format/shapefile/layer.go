package shapefile

import (
	"context"
	"io"
	"path"
	"strings"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/archive"
	"github.com/georefresh/georefresh/internal/format/crs"
)

// layer has the files of one Shapefile, by their extension in lower case.
type layer map[string]archive.Member

// refuseBare refuses a .shp by itself. Its siblings may well lie beside it, but
// nothing tells whether they are from the same export.
func refuseBare(in format.Input) error {
	file, err := in.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	if string(head) == magic {
		return fault.Permanentf("zip it with its .dbf and .prj", "%s is only one of a Shapefile's files", in.Name)
	}
	return err
}

func chooseLayer(in format.Input, members []archive.Member) (layer, error) {
	var all, names []string
	var shps []archive.Member
	for _, m := range members {
		all = append(all, m.Name)
		if stem, extension := split(m.Name); extension == ".shp" {
			names, shps = append(names, stem), append(shps, m)
		}
	}
	if names == nil {
		return nil, fault.Permanentf("zip a .shp with its .dbf and .prj", "%s has no .shp among its files [%s]", in.Name, format.List(all))
	}
	if stem, extension := split(in.Settings.Layer); extension == ".shp" {
		in.Settings.Layer = stem
	}
	i, err := in.ChooseLayer(names)
	if err != nil {
		return nil, err
	}
	l := layer{".shp": shps[i]}
	for _, m := range members {
		stem, extension := split(m.Name)
		if _, has := l[extension]; stem == names[i] || !has && strings.EqualFold(stem, names[i]) {
			l[extension] = m
		}
	}
	if _, has := l[".dbf"]; !has {
		return nil, fault.Permanentf("zip it with its .dbf and .prj", "%s has no .dbf", l[".shp"])
	}
	return l, nil
}

func split(name string) (stem, extension string) {
	extension = path.Ext(name)
	return strings.TrimSuffix(name, extension), strings.ToLower(extension)
}

// note returns the text of one of the small files, or "" if it is not there.
func (l layer) note(ctx context.Context, extension string) (string, error) {
	m, has := l[extension]
	if !has {
		return "", nil
	} else if m.Size() > crs.MaxBytes {
		return "", fault.Permanentf(resend, "%s has over %d KiB", m, crs.MaxBytes>>10)
	}
	r, err := m.Open(ctx)
	if err != nil {
		return "", err
	}
	defer r.Close()
	text, err := io.ReadAll(r)
	return strings.TrimSpace(string(text)), err
}
