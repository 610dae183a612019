package files

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/format/archive"
)

// content is a file as far as it is unpacked.
type content struct {
	format.Input
	extension string
	head      []byte
}

const (
	headBytes = 4096
	// maxLayers of gzip allow for a server that compresses a compressed file.
	maxLayers = 2
)

// unpack takes off gzip, whatever the file is called.
func (f *file) unpack(ctx context.Context, in format.Input) (*content, error) {
	c, layers := &content{Input: in, extension: extensionOf(f.name)}, 0
	c.Open = func() (io.ReadCloser, error) { return f.gunzip(ctx, layers) }
	c.Path = sync.OnceValues(func() (string, error) {
		if f.byPath = layers == 0 && f.path != ""; f.byPath {
			return f.path, nil
		}
		return f.spill(func() (io.ReadCloser, error) { return f.gunzip(ctx, layers) })
	})
	for ; ; layers++ {
		if err := c.peek(); err != nil || layers == maxLayers || !bytes.HasPrefix(c.head, []byte{0x1F, 0x8B}) {
			return c, err
		}
	}
}

func extensionOf(name string) string {
	return path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}

func (c *content) peek() error {
	r, err := c.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	c.head, err = io.ReadAll(io.LimitReader(r, headBytes))
	return err
}

func (f *file) gunzip(ctx context.Context, layers int) (io.ReadCloser, error) {
	packed := new(int64)
	var r io.Reader = counted{f.bytes(), packed}
	for range layers {
		inner, err := gzip.NewReader(bufio.NewReaderSize(r, 32<<10))
		if err != nil {
			return nil, damaged(f.name, err)
		}
		r = &unpacking{name: f.name, from: inner, packed: packed}
	}
	return io.NopCloser(interruptible{ctx, r}), nil
}

func (c *content) isZip() bool {
	return bytes.HasPrefix(c.head, []byte("PK\x03\x04")) || bytes.HasPrefix(c.head, []byte("PK\x05\x06"))
}

// member returns the file in a zip that holds the layer. With a Shapefile, that is the zip itself.
func (c *content) member(ctx context.Context, f *file, zip *archive.Zip) (*content, error) {
	if slices.ContainsFunc(zip.Members, func(m archive.Member) bool { return extensionOf(m.Name) == ".shp" }) {
		return c, nil
	}
	members := slices.DeleteFunc(slices.Clone(zip.Members), func(m archive.Member) bool { return byExtension[extensionOf(m.Name)] == "" })
	if len(members) == 0 {
		return c, nil
	}
	chosen, inner := 0, &content{Input: c.Input}
	if len(members) > 1 {
		var names []string
		for _, m := range members {
			names = append(names, m.Name)
		}
		var err error
		if chosen, err = c.ChooseLayer(names); err != nil {
			return nil, err
		}
		inner.Settings.Layer = "" // it has named the member
	}
	m := members[chosen]
	inner.Name, inner.extension = m.String(), extensionOf(m.Name)
	inner.Open = func() (io.ReadCloser, error) { return m.Open(ctx) }
	inner.Path = sync.OnceValues(func() (string, error) { return f.spill(inner.Open) })
	return inner, inner.peek()
}
