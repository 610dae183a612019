package config

import (
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Serve holds the settings of `georefresh serve`.
type Serve struct {
	Listen string `yaml:"listen"`
	// PublicURL is where maps reach the server's root.
	PublicURL string   `yaml:"public_url"`
	Token     string   `yaml:"token"`
	Origins   []string `yaml:"origins"` // nil: any

	Cache Bytes `yaml:"cache"`
	// MaxAge is how long a browser may keep a tile, and SharedMaxAge a cache that gets purges.
	MaxAge       time.Duration `yaml:"max_age"`
	SharedMaxAge time.Duration `yaml:"shared_max_age"`

	Renders       int           `yaml:"renders"`
	RenderTimeout time.Duration `yaml:"render_timeout"`
	MaxFeatures   int           `yaml:"max_features"`

	Live Live `yaml:"live"`
}

// Live bounds the clients of /live.
type Live struct {
	Clients      int           `yaml:"clients"`
	Heartbeat    time.Duration `yaml:"heartbeat"`
	WriteTimeout time.Duration `yaml:"write_timeout"`
}

var defaultServe = Serve{
	Listen: "127.0.0.1:8080", Cache: 256e6, SharedMaxAge: 24 * time.Hour,
	Renders: 8, RenderTimeout: 10 * time.Second, MaxFeatures: 50_000,
	Live: Live{Clients: 10_000, Heartbeat: 10 * time.Second, WriteTimeout: 30 * time.Second},
}

// AnyOrigin reports whether the pages of every site may read tiles and /live.
func (s Serve) AnyOrigin() bool { return s.Origins == nil || slices.Contains(s.Origins, "*") }

// Allows reports whether the pages of an origin may read tiles and /live.
func (s Serve) Allows(origin string) bool {
	return s.AnyOrigin() || slices.ContainsFunc(s.Origins, func(o string) bool { return strings.EqualFold(o, origin) })
}

// IsListenAddress reports whether address is a host, which may be empty, and a port's number.
func IsListenAddress(address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}

func (r *reader) serve(at string, s Serve) {
	if !IsListenAddress(s.Listen) {
		r.reportf(at+".listen", "must be a host and a port, such as 127.0.0.1:8080, not %q", s.Listen)
	}
	if s.PublicURL != "" {
		if r.httpURL(at+".public_url", s.PublicURL); strings.ContainsAny(s.PublicURL, "?#{") {
			r.reportf(at+".public_url", "is the URL of the server's root, and may have no ?, # or placeholder")
		}
	}
	if strings.ContainsFunc(s.Token, func(c rune) bool { return c <= ' ' || c > '~' }) {
		r.reportf(at+".token", "may have only ASCII letters, digits and punctuation")
	}
	for _, origin := range s.Origins {
		if u, err := url.Parse(origin); origin != "*" && (err != nil || u.Host == "" || strings.Contains(origin, "*") || !strings.EqualFold(origin, u.Scheme+"://"+u.Host)) {
			r.reportf(at+".origins", "%q is not an origin, such as https://maps.example.com, which has no path and no wildcard", origin)
		}
	}
	if within(r, at+".cache", s.Cache, 0, 1e12); s.Cache > 0 && s.Cache < 10_000 {
		r.reportf(at+".cache", "is only %d bytes; give a unit, as in 256MB", int64(s.Cache))
	}
	within(r, at+".max_age", s.MaxAge, 0, 52*week)
	within(r, at+".shared_max_age", s.SharedMaxAge, 0, 52*week)
	within(r, at+".renders", s.Renders, 1, 1000)
	within(r, at+".render_timeout", s.RenderTimeout, 10*time.Millisecond, time.Minute)
	within(r, at+".max_features", s.MaxFeatures, 1, 10_000_000)
	within(r, at+".live.clients", s.Live.Clients, 0, 1_000_000)
	within(r, at+".live.heartbeat", s.Live.Heartbeat, 10*time.Millisecond, 15*time.Second)
	within(r, at+".live.write_timeout", s.Live.WriteTimeout, 10*time.Millisecond, 10*time.Minute)
}
