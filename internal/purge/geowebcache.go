package purge

import (
	"context"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/georefresh/georefresh/internal/config"
)

const (
	firstPoll = 20 * time.Millisecond
	lastPoll  = time.Second

	taskAborted = -1
	taskDone    = 2
)

// geoWebCache truncates boxes of tiles, and gets coarser through larger boxes.
type geoWebCache struct {
	server
	settings config.Cache
}

func newGeoWebCache(c config.Cache, s server) planner {
	if c.User != "" && s.invalid == nil {
		s.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(c.User+":"+string(c.Password))))
	}
	admin := "set user and password to those of an administrator"
	place := "check the cache's layer, and that its api ends in /rest"
	s.remedies = map[int]string{
		http.StatusUnauthorized: admin, http.StatusForbidden: admin,
		http.StatusBadRequest: place, http.StatusNotFound: place, http.StatusMethodNotAllowed: place,
	}
	return geoWebCache{s, c}
}

func (g geoWebCache) plan(req Request, limit int64) (plan, error) {
	if req.Tiles.All() { // GeoWebCache answers this one once it is done
		return inOrder(g.pace, g.post("/masstruncate", truncateLayer{Layer: g.settings.Layer})), nil
	}
	// A seed that is already running may take days, and is none of ours.
	var others map[int64]int64
	steps := []step{{do: func(ctx context.Context) (err error) {
		others, err = g.tasks(ctx)
		return err
	}}}
	for _, truncate := range truncations(g.settings, req.Tiles, limit) {
		steps = append(steps, g.post(g.seedPath("xml"), truncate))
	}
	return inOrder(g.pace, append(steps, step{do: func(ctx context.Context) error { return g.await(ctx, others) }})...), nil
}

func (g geoWebCache) seedPath(format string) string {
	return "/seed/" + url.PathEscape(g.settings.Layer) + "." + format
}

func (g geoWebCache) call(method, path string) call {
	return call{method: method, path: string(g.routes[0].Path) + path, host: g.routes[0].Host}
}

// post sends XML, since GeoWebCache's reading of JSON depends on the order of the keys.
func (g geoWebCache) post(path string, message any) step {
	c := g.call(http.MethodPost, path)
	c.header = http.Header{"Content-Type": {"text/xml"}}
	c.body, _ = xml.Marshal(message) // plain data
	return g.step(1, c)
}

// tasks returns the status of each of the layer's tasks, by its ID.
func (g geoWebCache) tasks(ctx context.Context) (map[int64]int64, error) {
	var answer struct {
		Tasks [][5]int64 `json:"long-array-array"`
	}
	c := g.call(http.MethodGet, g.seedPath("json"))
	c.judge = func(resp *http.Response) error { return g.decode(resp, &answer) }
	err := g.do(ctx, c)
	tasks := map[int64]int64{}
	for _, task := range answer.Tasks {
		tasks[task[3]] = task[4]
	}
	return tasks, err
}

// await returns once no task is left but the others.
func (g geoWebCache) await(ctx context.Context, others map[int64]int64) error {
	for pause := firstPoll; ; pause = min(2*pause, lastPoll) {
		tasks, err := g.tasks(ctx)
		maps.DeleteFunc(tasks, func(id, status int64) bool {
			_, other := others[id]
			return other || status == taskDone
		})
		if err != nil || len(tasks) == 0 {
			return err
		}
		for id, status := range tasks {
			if status == taskAborted {
				return fmt.Errorf("cache at %s has aborted its task %d, so %w", g.host, id, errStartOver)
			}
		}
		if err := sleep(ctx, pause); err != nil {
			return fmt.Errorf("cache at %s is still truncating: %w", g.host, err)
		}
	}
}
