package purge

import (
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/tile"
)

const (
	cloudflareItemsPerRequest = 100
	cloudflareWidth           = 4
	// One purge takes at most this share of the requests by tag or prefix that
	// are at hand. On the free plan that is a minute's worth of a full bucket.
	cloudflareShare = 5
)

// cloudflare purges by URL, and gets coarser by tag or by prefix, for which requests are far scarcer.
type cloudflare struct {
	*endpoint
	urls         []string
	origins      []string
	tags         bool
	files, broad *pace
}

// cloudflareFile is a URL as it was cached for requests from one origin.
type cloudflareFile struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
}

func newCloudflare(c config.Cache) planner {
	limits := c.CloudflarePlan()
	address := strings.TrimSuffix(c.API, "/") + "/zones/" + c.Zone + "/purge_cache"
	cf := cloudflare{
		endpoint: newEndpoint(address, map[string]string{"Authorization": "Bearer " + string(c.Token)}),
		urls:     c.Templates(), origins: c.Origins, tags: c.Tags,
		files: sharedPace(c, "files", c.Rate, max(cloudflareItemsPerRequest, int(c.Rate.In(time.Second/2)))),
		broad: sharedPace(c, "broad", limits.Requests, limits.Bucket),
	}
	right := "give token the permission Cache Purge for this zone"
	cf.remedies = map[int]string{
		http.StatusUnauthorized: right, http.StatusForbidden: right,
		http.StatusBadRequest: cloudflareRefusal, http.StatusNotFound: cloudflareRefusal,
	}
	return cf
}

const cloudflareRefusal = "check the cache's zone and token, and that its url is in that zone"

func (c cloudflare) plan(req Request, limit int64) (plan, error) {
	if listable(req.Tiles, len(c.urls)*(1+len(c.origins)), limit) {
		return plan{c.byURL(req.Tiles), c.files, cloudflareWidth}, nil
	}
	room := cloudflareItemsPerRequest * max(1, c.broad.available()/cloudflareShare)
	if c.tags {
		return c.by("tags", tagsOf(req, room)), nil
	}
	return c.by("prefixes", prefixesOf(req.Tiles, c.urls, room)), nil
}

func (c cloudflare) by(field string, items []string) plan {
	var steps []step
	for part := range slices.Chunk(items, cloudflareItemsPerRequest) {
		steps = append(steps, c.post(1, field, part))
	}
	return inOrder(c.broad, steps...)
}

func (c cloudflare) byURL(set *tile.Set) iter.Seq[step] {
	return func(yield func(step) bool) {
		var files []cloudflareFile
		for t := range tilesTo(set, deepestZoom) {
			for _, template := range c.urls {
				url := tile.Template(template).Of(t)
				files = append(files, cloudflareFile{URL: url})
				// The Origin header is part of Cloudflare's cache key.
				for _, origin := range c.origins {
					files = append(files, cloudflareFile{url, map[string]string{"Origin": strings.TrimSuffix(origin, "/")}})
				}
			}
			for ; len(files) >= cloudflareItemsPerRequest; files = files[cloudflareItemsPerRequest:] {
				if !yield(c.post(cloudflareItemsPerRequest, "files", files[:cloudflareItemsPerRequest])) {
					return
				}
			}
		}
		if len(files) > 0 {
			yield(c.post(len(files), "files", files))
		}
	}
}

func (c cloudflare) post(cost int, field string, items any) step {
	return c.step(cost, postJSON("", map[string]any{field: items}, c.judge))
}

func (c cloudflare) judge(resp *http.Response) error {
	var answer struct {
		Success bool
		Errors  []struct{ Code int }
	}
	if err := c.decode(resp, &answer); err != nil || answer.Success {
		return err
	}
	codes := ""
	for _, e := range answer.Errors[:min(len(answer.Errors), 3)] {
		codes += fmt.Sprintf(", error %d", e.Code)
	}
	return fault.Permanentf(cloudflareRefusal, "cache at %s reports no success%s", c.host, codes)
}
