package caches

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/georefresh/georefresh/internal/rig"
)

// newMartin is a mock that publishes a table or a view as a source, and keeps its tiles if it is caching.
func newMartin(t *testing.T, r *rig.Rig, source, relation string, caching bool) string {
	var mu sync.Mutex
	tiles := map[string]string{}
	api := http.NewServeMux()
	api.HandleFunc("DELETE /cache/"+source, func(http.ResponseWriter, *http.Request) { clear(tiles) })
	api.HandleFunc("GET /"+source+"/{z}/{x}/{y}", func(w http.ResponseWriter, req *http.Request) {
		body, kept := tiles[req.URL.Path]
		if !kept || !caching {
			number := func(name string) int {
				n, _ := strconv.Atoi(req.PathValue(name))
				return n
			}
			var data []byte
			assert.NoError(t, r.Pool.QueryRow(t.Context(), `
				SELECT ST_AsMVT(q, $4) FROM (
					SELECT name, ST_AsMVTGeom(ST_Transform(geom, 3857), ST_TileEnvelope($1, $2, $3), 4096, 64) AS geom
					FROM `+relation+` ORDER BY id) q
				WHERE geom IS NOT NULL`, number("z"), number("x"), number("y"), source).Scan(&data))
			body, tiles[req.URL.Path] = string(data), string(data)
		}
		sendLikeMartin(w, req, body)
	})
	return listen(t, func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		api.ServeHTTP(w, req)
	})
}

func TestMartinClearsEachSourceOfEachReplica(t *testing.T) {
	t.Parallel()
	requests := make(chan string, 10)
	replica := func(name string) string {
		return listen(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "unknown") {
				w.WriteHeader(http.StatusNotFound)
				return
			}
			requests <- fmt.Sprint(name, " ", r.Method, " ", r.URL.Path)
		})
	}
	a, b := replica("a"), replica("b")
	deliver(t, client(t, "type: martin, urls: ['%s/maps/p,q/{z}/{x}/{y}', '%[1]s/maps/p/{z}/{x}/{y}'], replicas: ['%[1]s', '%s']", a, b), country())
	requireRefusal(t, try(t, client(t, "type: martin, url: '%s/unknown/{z}/{x}/{y}'", a), point()), "404", "purge_cache")

	close(requests)
	var got []string
	for request := range requests {
		got = append(got, request)
	}
	assert.ElementsMatch(t, []string{"a DELETE /maps/cache/p", "a DELETE /maps/cache/q", "b DELETE /maps/cache/p", "b DELETE /maps/cache/q"}, got)
}

func TestTheRecipeForMartinBehindCloudflare(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/caches.md")
	require.NoError(t, err)
	_, recipe, _ := strings.Cut(string(page), "## Martin behind Cloudflare")
	files := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(recipe, -1)
	require.Len(t, files, 2)
	var martinFile struct {
		Postgres struct {
			Tables map[string]struct{ Schema, Table string }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(files[0][1]), &martinFile))
	published := martinFile.Postgres.Tables["parcels"]

	r := rig.New(t)
	r.Exec(strings.ReplaceAll(createPlaces, " t ", " parcels "))
	martin := newMartin(t, r, "parcels", published.Schema+"."+published.Table, true)
	cdn := newCloudflare(t, martin)
	write(t, r.ConfigFile, "task_queue: "+r.TaskQueue+"\n"+replace(t, files[1][1],
		"${DATABASE_URL}", r.URL, "${CLOUDFLARE_ZONE}", "zone1", "${CLOUDFLARE_TOKEN}", "${SECRET}",
		"http://martin:3000", martin, "https://tiles.example.com", cdn.url,
		"- type: cloudflare\n", "- type: cloudflare\n          api: "+cdn.api+"\n          account: "+cdn.account+"\n"))
	r.StartWorker()
	refresh(r, "parcels")

	const path, origin = "/parcels/{z}/{x}/{y}", "Origin: https://maps.example.com"
	assert.Equal(t, []string{"old"}, names(r, get(t, cdn.url+at(path, changed(14)), origin)))
	cdn.hit(t, at(path, unchanged(14)), origin)

	r.Exec("UPDATE parcels SET name = 'new' WHERE id = 1")
	refresh(r, "parcels")
	assert.Equal(t, []string{"new"}, names(r, get(t, cdn.url+at(path, changed(14)), origin)))

	r.Exec("DELETE FROM parcels WHERE id = 1")
	refresh(r, "parcels")
	assert.Empty(t, names(r, get(t, cdn.url+at(path, changed(14)), origin)))
}
