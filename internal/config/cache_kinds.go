package config

// cacheKind is what sets one type of cache apart in the file.
type cacheKind struct {
	noun     string
	keys     string // besides those of every cache
	api      string
	rate     Rate
	maxTiles int64 // by default, unless a minute of the rate is less
	check    func(r *reader, at string, c Cache)
}

const everyCachesKeys = "type name after repurge"

var cacheTypes = []string{
	CacheList, CacheWebhook, CacheVarnish, CacheNginx, CacheDisk, CacheGeoWebCache, CacheFastly, CacheCloudflare, CacheMartin,
}

var cacheKinds = map[string]cacheKind{
	CacheList: {
		noun: "a list", keys: "dir max_tiles retention",
		maxTiles: 2_000_000, check: (*reader).list,
	},
	CacheWebhook: {
		noun: "a webhook", keys: "url secret headers max_tiles",
		maxTiles: 100_000, check: (*reader).webhook,
	},
	CacheVarnish: {
		noun: "Varnish", keys: "url urls replicas headers setup rate max_tiles",
		rate: 5000, maxTiles: 100_000, check: (*reader).proxy,
	},
	CacheNginx: {
		noun: "nginx", keys: "url urls replicas headers setup dir rate max_tiles",
		rate: 5000, maxTiles: 100_000, check: (*reader).proxy,
	},
	CacheDisk: {
		noun: "a disk cache", keys: "dir path paths rate max_tiles",
		rate: 20_000, maxTiles: 100_000, check: (*reader).disk,
	},
	CacheGeoWebCache: {
		noun: "GeoWebCache", keys: "api replicas user password headers layer gridsets formats styles rate",
		rate: 20, maxTiles: 1200, check: (*reader).geoWebCache,
	},
	CacheFastly: {
		noun: "Fastly", keys: "service token tags url urls layer_key account api rate max_tiles",
		api: "https://api.fastly.com", rate: 100_000.0 / 3600, maxTiles: 100_000, check: (*reader).fastly,
	},
	CacheCloudflare: {
		noun: "Cloudflare", keys: "zone token url urls origins tags plan account api rate max_tiles",
		api: "https://api.cloudflare.com/client/v4", maxTiles: 100_000, check: (*reader).cloudflare,
	},
	CacheMartin: {
		noun: "Martin", keys: "url urls replicas headers rate",
		rate: 2, maxTiles: 1, check: (*reader).martin,
	},
}

// CloudflarePlan is the purge limits of a Cloudflare account.
type CloudflarePlan struct {
	URLs Rate
	// Requests by tag or prefix come from a bucket of this size.
	Requests Rate
	Bucket   int
}

var cloudflarePlans = map[string]CloudflarePlan{
	"free":       {URLs: 800, Requests: 5.0 / 60, Bucket: 25},
	"pro":        {URLs: 1500, Requests: 5, Bucket: 25},
	"business":   {URLs: 1500, Requests: 10, Bucket: 50},
	"enterprise": {URLs: 3000, Requests: 50, Bucket: 500},
}

// CloudflarePlan returns the limits of the cache's plan.
func (c Cache) CloudflarePlan() CloudflarePlan { return cloudflarePlans[c.Plan] }
