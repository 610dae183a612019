package purge

import "github.com/georefresh/georefresh/internal/config"

// New returns the client for a cache whose settings were checked. Keep it between purges.
func New(c config.Cache) Cache {
	if c.Type == config.CacheList {
		return List{Dir: c.Dir, MaxTiles: c.MaxTiles, Retention: c.Retention}
	}
	return NewWebhook(WebhookOptions{URL: c.URL, Secret: c.Secret, Headers: c.Headers, MaxTiles: c.MaxTiles})
}
