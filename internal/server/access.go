package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/georefresh/georefresh/internal/config"
)

// public lets the pages of the allowed origins read what next serves.
func (s *Server) public(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit(w, r, s.runtime.Config().Serve) {
			next.ServeHTTP(w, r)
		}
	})
}

// admit sets the headers of a public route, and answers all but a request to read.
func admit(w http.ResponseWriter, r *http.Request, settings config.Serve) (reads bool) {
	h := w.Header()
	// With any origin allowed, the answer does not depend on who asks, so caches keep one copy.
	if settings.AnyOrigin() {
		h.Set("Access-Control-Allow-Origin", "*")
	} else if h.Add("Vary", "Origin"); settings.Allows(r.Header.Get("Origin")) {
		h.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	}
	h.Set("Access-Control-Expose-Headers", "ETag, Georefresh-Batch, Georefresh-Thinned")
	h.Set("X-Content-Type-Options", "nosniff")
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		return true
	case http.MethodOptions:
		h.Set("Access-Control-Allow-Methods", "GET, HEAD")
		h.Set("Access-Control-Allow-Headers", "*, Authorization")
		h.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	default:
		h.Set("Allow", "GET, HEAD, OPTIONS")
		refuse(w, http.StatusMethodNotAllowed, "this can only be read")
	}
	return false
}

// serveLive checks the origin itself, since browsers leave that to the server for a WebSocket.
func (s *Server) serveLive(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	settings := s.runtime.Config().Serve
	if origin := r.Header.Get("Origin"); origin != "" && !settings.Allows(origin) && !sameHost(origin, "//"+r.Host) && !sameHost(origin, settings.PublicURL) {
		refuse(w, http.StatusForbidden, "this page's origin is not in serve.origins")
		return
	}
	s.hub.Serve(w, r, settings.Live)
}

func sameHost(a, b string) bool {
	first, errA := url.Parse(a)
	second, errB := url.Parse(b)
	return errA == nil && errB == nil && first.Host != "" && strings.EqualFold(first.Host, second.Host)
}

// guard admits whoever has the token, or if there is none, whoever is on this machine.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch token := s.runtime.Config().Serve.Token; {
		case token != "" && !hasToken(r, token):
			w.Header().Set("WWW-Authenticate", `Basic realm="georefresh", charset="UTF-8"`)
			refuse(w, http.StatusUnauthorized, "give serve.token as a Bearer token, or as the password with any user name")
		case token == "" && (!s.loopback || !isLocal(r)):
			refuse(w, http.StatusForbidden, "without a token, this is served only on loopback and not through a proxy; "+
				"set one in the configuration, as serve: {token: \"${GEOREFRESH_TOKEN}\"}")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func hasToken(r *http.Request, token string) bool {
	_, given, _ := r.BasicAuth()
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(bearer)
	}
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token)) // so that the length stays hidden too
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

var forwardedBy = []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}

// isLocal is false for a request to loopback that a proxy has passed on, and for
// one from a page whose own host name has been pointed at loopback.
func isLocal(r *http.Request) bool {
	if slices.ContainsFunc(forwardedBy, func(name string) bool { return r.Header[name] != nil }) {
		return false
	}
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
