package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/format"
	"github.com/georefresh/georefresh/internal/secret"
)

// validators let a server answer that its file has not changed.
type validators struct {
	// URL is a hash of the one that they are good for.
	URL      string `json:"url,omitempty"`
	ETag     string `json:"etag,omitempty"`
	Modified string `json:"modified,omitempty"`
}

// maxSilence is how long a server may send nothing. Some make a whole export before their first byte.
const maxSilence = 5 * time.Minute

var errSilent = fmt.Errorf("it sent nothing for %s", maxSilence)

// download returns no file if the server has the one that is known.
func (r remote) download(ctx context.Context, known validators) (*file, validators, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(maxSilence, func() { cancel(errSilent) })
	defer watchdog.Stop()

	resp, err := r.get(ctx, known)
	if err != nil {
		return nil, known, err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotModified {
		// A server also says so of a file that was put back to an older one.
		if modified := resp.Header.Get("Last-Modified"); known.ETag == "" && modified != "" && modified != known.Modified {
			return r.download(ctx, validators{})
		}
		return nil, known, nil
	}

	f := &file{name: r.settings.String()}
	if f.handle, err = f.temporary(); err != nil {
		return nil, known, err
	}
	if os.Remove(f.handle.Name()) == nil { // so that a worker which is killed leaves nothing behind
		f.scratch = nil
	}
	if resp.ContentLength <= format.MaxUnpacked {
		f.size, err = io.Copy(f.handle, io.LimitReader(watched{resp.Body, watchdog}, format.MaxUnpacked+1))
	}
	_, ofDisk := errors.AsType[*fs.PathError](err)
	switch {
	case max(f.size, resp.ContentLength) > format.MaxUnpacked:
		err = fault.Permanentf("download it yourself, and name the file", "%s is larger than the limit of %d GB", f.name, format.MaxUnpacked>>30)
	case err == nil:
		return f, r.validatorsOf(resp.Header), nil
	case !ofDisk:
		err = fmt.Errorf("the download broke off after %d bytes: %w", f.size, r.transportFault(ctx, err))
	}
	f.close()
	return nil, known, err
}

func (r remote) validatorsOf(header http.Header) validators {
	v := validators{URL: digest(r.settings.Files), ETag: header.Get("ETag"), Modified: header.Get("Last-Modified")}
	if len(v.ETag) > 1000 || secret.Scrub(v.ETag) != v.ETag || strings.ContainsFunc(v.ETag, func(c rune) bool { return c > '~' }) {
		v.ETag = ""
	}
	modified, err := http.ParseTime(v.Modified)
	now, undated := http.ParseTime(header.Get("Date"))
	if undated != nil {
		now = time.Now().Truncate(time.Second)
	}
	// The file can change again within the second that it is dated by, which is also in nginx's ETag.
	if err != nil || !now.After(modified) {
		if v.Modified = ""; strings.Contains(v.ETag, strconv.FormatInt(modified.Unix(), 16)) {
			v.ETag = ""
		}
	}
	return v
}

type watched struct {
	io.Reader
	watchdog *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(maxSilence)
	return w.Reader.Read(p)
}
