# Varnish 7 in front of `georefresh serve`, Martin or another tile server.
# Edit the backend and the ACL, and install this as /etc/varnish/default.vcl.
# docs/caches.md has the matching settings for georefresh.yml.
vcl 4.1;

import std;

backend origin {
	.host = "127.0.0.1";
	.port = "8080";
	# Keep the cache's `repurge` above the time that a render may take.
	.connect_timeout = 2s;
	.first_byte_timeout = 10s;
	.between_bytes_timeout = 2s;
}

# The addresses of the georefresh workers.
acl purgers {
	"127.0.0.1";
	"::1";
}

sub vcl_recv {
	if (req.method == "PURGE" || req.method == "BAN") {
		call purge_or_ban;
	}
	if (req.method != "GET" && req.method != "HEAD" && req.method != "OPTIONS") {
		return (synth(405));
	}

	# A tile: /tiles/parcels/12/2048/1361.mvt, or /parcels/12/2048/1361.
	if (req.url ~ "^(/tiles)?/\w[\w.,:@-]*/\d+/\d+/\d+(@\dx)?(\.\w+)?(\?|$)") {
		if (req.method == "OPTIONS") {
			return (pass);
		}
		# All clients share the tile, so it must not depend on who asks.
		set req.url = regsub(req.url, "\?.*", "");
		unset req.http.Authorization;
		unset req.http.Cookie;
		return (hash);
	}
	if (req.url ~ "^/live(\?|$)" && req.http.Upgrade ~ "(?i)^websocket$") {
		return (pipe);
	}
	# TileJSON and the browser module. To publish Martin's TileJSON, add its path, such as ^/parcels$.
	if (req.url ~ "^/(tiles/[\w-]+\.json|live/[\w-]+\.(js|d\.ts))(\?|$)") {
		return (pass);
	}
	# The console, /metrics and Martin's /cache stay private.
	return (synth(404));
}

sub purge_or_ban {
	# Varnish has added the client's address. A second one means that a proxy has passed the request on.
	if (client.ip !~ purgers || req.http.X-Forwarded-For ~ ",") {
		return (synth(403));
	}
	if (req.method == "PURGE") {
		set req.url = regsub(req.url, "\?.*", "");
		return (purge);
	}
	# A ban on obj.* alone is one that the ban lurker can work off.
	if (req.http.Georefresh-Ban && std.ban("obj.http.Georefresh-Path ~ " + req.http.Georefresh-Ban)) {
		return (synth(200));
	}
	return (synth(400));
}

# There is one origin, so the key has no host, and one purge serves all host names.
sub vcl_hash {
	hash_data(req.url);
	return (lookup);
}

sub vcl_pipe {
	set bereq.http.Upgrade = req.http.Upgrade;
	# If the origin declines the upgrade, the pipe must not stay open for other requests.
	set bereq.http.Connection = "Upgrade, close";
}

sub vcl_backend_response {
	if (bereq.uncacheable) {
		return (deliver);
	}
	# Bans match this.
	set beresp.http.Georefresh-Path = bereq.url;
	set beresp.grace = 0s;
	set beresp.keep = 0s;

	if ((beresp.status != 200 && beresp.status != 204) || beresp.http.Set-Cookie || beresp.http.Vary == "*" ||
	    beresp.http.Cache-Control ~ "(?i)no-store|private") {
		set beresp.uncacheable = true;
		set beresp.ttl = 10s;
		return (deliver);
	}
	# The rest of Cache-Control is for browsers, which hear of no purge.
	set beresp.ttl = 1d;
	if (beresp.http.Surrogate-Control ~ "max-age=\d") {
		set beresp.ttl = std.duration(regsub(beresp.http.Surrogate-Control, ".*max-age=(\d+).*", "\1s"), 1d);
	}
	return (deliver);
}

sub vcl_deliver {
	unset resp.http.Georefresh-Path;
	set resp.http.X-Varnish-Cache = "MISS";
	if (obj.hits > 0) {
		set resp.http.X-Varnish-Cache = "HIT";
	}
}

sub vcl_synth {
	# This tells georefresh that a purge or a ban was carried out, and not just answered.
	if (resp.status == 200 && req.method == "PURGE") {
		set resp.http.Georefresh-Purged = "tile";
	} else if (resp.status == 200 && req.method == "BAN") {
		set resp.http.Georefresh-Purged = "ban";
	}
	return (deliver);
}
