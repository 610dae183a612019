package config

import (
	"io/fs"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/georefresh/georefresh/internal/tile"
)

// maxAddresses bounds each list in a cache's settings, since they multiply.
const maxAddresses = 100

var (
	// An ID goes into the path of an API's URL.
	apiID       = regexp.MustCompile(`^[A-Za-z0-9]+$`)
	martinPath  = regexp.MustCompile(`^[^{?]*/[^{?/]+/\{z\}/\{x\}/\{y\}`)
	notMercator = regexp.MustCompile(`4326|CRS84`)
)

func (r *reader) cache(at string, c Cache) {
	kind, known := cacheKinds[c.Type]
	if !known {
		r.oneOf(at+".type", c.Type, cacheTypes...)
		return
	}
	keys := strings.Fields(everyCachesKeys + " " + kind.keys)
	for field, value := range reflect.ValueOf(c).Fields() {
		if key := field.Tag.Get("yaml"); !slices.Contains(keys, key) {
			r.absent(at, "is not a setting of "+kind.noun+", which has "+strings.Join(keys, ", "), key)
		} else if value.Kind() == reflect.Slice && value.Len() > maxAddresses {
			r.reportf(at+"."+key, "may have at most %d entries", maxAddresses)
		}
	}
	kind.check(r, at, c)

	for name, value := range c.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			r.reportf(at+".headers."+name, "has a character that HTTP does not allow in a header")
		}
	}
	r.servers(at+".replicas", c.Replicas, "http://10.0.0.5:6081")
	within(r, at+".max_tiles", c.MaxTiles, 1, 1e9)
	if !safeName.MatchString(c.Name) {
		r.reportf(at+".name", nameRule)
	}
}

func (r *reader) list(at string, c Cache) {
	r.required(at+".dir", c.Dir)
	within(r, at+".retention", c.Retention, time.Second, 5200*week)
}

func (r *reader) webhook(at string, c Cache) { r.httpURL(at+".url", c.URL) }

func (r *reader) proxy(at string, c Cache) {
	r.oneOf(at+".setup", c.Setup, SetupShipped, SetupOwn)
	r.templates(at, "url", c.URL, c.URLs, func(at, template string) {
		if r.cacheURL(at, template); c.Setup == SetupShipped && strings.Contains(template, "?") {
			r.reportf(at, "must have no query string, since the shipped configuration ignores it")
		}
	})
	switch {
	case c.Type != CacheNginx:
	case c.Setup == SetupShipped:
		r.absent(at, "is only of use with `setup: own`", "dir")
	case len(c.Replicas) > 1:
		r.absent(at, "is the folder of one server, so list each replica as a cache of its own", "dir")
	}
}

func (r *reader) disk(at string, c Cache) {
	r.required(at+".dir", c.Dir)
	r.templates(at, "path", c.Path, c.Paths, func(at, template string) {
		if err := tile.Template(template).Check(); err != nil {
			r.reportf(at, "%v", err)
		} else if !fs.ValidPath(template) || strings.Contains(template, `\`) {
			r.reportf(at, "must be a path under dir, with / between its parts and no . or .. among them")
		}
	})
}

func (r *reader) geoWebCache(at string, c Cache) {
	r.api(at+".api", c.API)
	r.required(at+".layer", c.Layer)
	if len(c.Gridsets) == 0 {
		r.reportf(at+".gridsets", "is required, such as [WebMercatorQuad]")
	}
	if slices.ContainsFunc(c.Gridsets, notMercator.MatchString) {
		r.reportf(at+".gridsets", "may only name gridsets with the tiles of Web Mercator")
	}
	if len(c.Formats) == 0 {
		r.reportf(at+".formats", "is required, such as [image/png]")
	}
	if (c.User == "") != (c.Password == "") {
		r.reportf(at, "needs both user and password, or neither")
	}
}

func (r *reader) fastly(at string, c Cache) {
	r.cdn(at, c, "service", c.Service)
	if c.Tags {
		r.absent(at, "is of no use with `tags: true`", "layer_key")
	}
	if strings.ContainsAny(c.LayerKey, " \t\r\n") {
		r.reportf(at+".layer_key", "must be one surrogate key, without spaces")
	}
	switch {
	case len(c.Templates()) > 0:
		r.templates(at, "url", c.URL, c.URLs, r.publicURL)
	case !c.Tags:
		r.reportf(at, "needs `tags: true` in front of `georefresh serve`, and a url in front of any other origin")
	}
}

func (r *reader) cloudflare(at string, c Cache) {
	r.cdn(at, c, "zone", c.Zone)
	r.templates(at, "url", c.URL, c.URLs, r.publicURL)
	r.oneOf(at+".plan", c.Plan, "free", "pro", "business", "enterprise")
	r.servers(at+".origins", c.Origins, "https://maps.example.com")
}

func (r *reader) martin(at string, c Cache) {
	r.templates(at, "url", c.URL, c.URLs, func(at, template string) {
		r.cacheURL(at, template)
		if _, _, path := splitURL(template); !martinPath.MatchString(path) {
			r.reportf(at, "must be a source's tile URL, such as http://martin:3000/parcels/{z}/{x}/{y}")
		}
	})
}

func (r *reader) cdn(at string, c Cache, key, id string) {
	r.api(at+".api", c.API)
	if !apiID.MatchString(id) {
		r.reportf(at+"."+key, "must be the %s's ID, which has only letters and digits", key)
	}
	r.required(at+".token", string(c.Token))
	if !httpguts.ValidHeaderFieldValue(string(c.Token)) {
		r.reportf(at+".token", "has a line break or a control character")
	}
}
