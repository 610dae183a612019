package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func init() {
	register(measure{name: "serve", order: 51, about: "cached tiles from serve, beside nginx", run: measureServe})
}

// nginxSettings serve the files as serve does its tiles: gzipped already, on connections that stay open, with no log.
const nginxSettings = `
daemon off; worker_processes auto; pid nginx.pid; error_log stderr;
events {}
http {
	access_log off; keepalive_requests 100000000; open_file_cache max=1000;
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	default_type application/vnd.mapbox-vector-tile;
	server { listen %s; root .; add_header Content-Encoding gzip; }
}`

func measureServe(ctx context.Context, t *trial) error {
	nginx, err := exec.LookPath("nginx")
	if err != nil {
		return leftOut("nginx is not installed")
	}
	db, err := t.newDatabase(ctx, "served")
	if err != nil {
		return err
	}
	if err := db.exec(ctx, createParcels("parcels", max(t.rows/10, 1000))); err != nil {
		return err
	}
	in, err := t.install(db, "pipelines: {parcels: {source: {table: parcels}, target: {table: live.parcels}}}")
	if err != nil {
		return err
	}
	if _, err := in.startWorker(ctx); err != nil {
		return err
	}
	if _, err := in.refresh(ctx, "parcels"); err != nil {
		return err
	}
	serve, err := t.spawn(ctx, "serve", func(address string) *exec.Cmd { return in.command("serve", "--listen", address) })
	if err != nil {
		return err
	}
	static, err := t.spawn(ctx, "nginx", func(address string) *exec.Cmd {
		_ = os.WriteFile(filepath.Join(t.dir, "nginx.conf"), fmt.Appendf(nil, nginxSettings, address), 0o644) // nginx reports a missing file
		return exec.Command(nginx, "-p", t.dir, "-c", "nginx.conf", "-e", "stderr")
	})
	if err != nil {
		return err
	}
	for _, zoom := range []int{10, 8} {
		tiles, err := t.copyTiles(ctx, serve.Address, zoom)
		if err != nil {
			return err
		}
		if err := t.raceServers(ctx, tiles, serve.Address, static.Address); err != nil {
			return err
		}
	}
	return nil
}

// copyTiles has serve render 64 tiles in the middle of the parcels, and saves them for nginx.
func (t *trial) copyTiles(ctx context.Context, address string, zoom int) (tiles []page, err error) {
	c, err := dialClient(ctx, address)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	for i := range 64 {
		path := fmt.Sprintf("/tiles/parcels/%d/%d/%d.mvt", zoom, 131<<(zoom-8)+i%8, 85<<(zoom-8)+i/8)
		body, err := c.get(path)
		if err != nil {
			return nil, err
		}
		tiles = append(tiles, page{path, string(body)})
		file := filepath.Join(t.dir, path)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return nil, err
		}
		if err := os.WriteFile(file, body, 0o644); err != nil {
			return nil, err
		}
	}
	return tiles, nil
}

func (t *trial) raceServers(ctx context.Context, tiles []page, serve, nginx string) error {
	const connections, length = 64, time.Second
	bytes := 0
	for _, tile := range tiles {
		bytes += len(tile.body)
	}
	found := t.record(fmt.Sprintf("cached tiles of %s gzipped bytes, on %d connections", number(bytes/len(tiles)), connections), "tiles/s")
	for round := 0; round <= t.rounds; round++ { // the first warms up
		for _, s := range []struct{ name, address string }{{ours, serve}, {"nginx", nginx}} {
			before := processorTimes()
			answers, err := fetchFor(ctx, length, s.address, connections, tiles)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			t.logf("  round %d, %s: %s answers%s", round, s.name, number(answers), processorTimes().since(before).aside())
			if round > 0 {
				found.add(s.name, float64(answers)/length.Seconds())
			}
		}
	}
	ratio := found.median(ours) / found.median("nginx")
	found.reach("at least 0.5 × nginx", times(ratio), ratio >= 0.5)
	found.notef("The client shares the processors with the servers, and compares every body with the tile.")
	return nil
}
