package main

import (
	"context"
	"fmt"
)

func init() {
	register(measure{name: "idle", order: 10, about: "a refresh that finds nothing", run: measureIdle})
}

func measureIdle(ctx context.Context, t *trial) error {
	db, err := t.newDatabase(ctx, "small")
	if err != nil {
		return err
	}
	if err := db.exec(ctx, createParcels("parcels", 1000)); err != nil {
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
	var batches int64
	found, err := t.race(ctx, race{title: "a refresh that finds nothing", contenders: []contender{{
		name: ours,
		run: func(ctx context.Context) error {
			done, err := in.refresh(ctx, "parcels")
			batches += done.Batches
			return err
		},
		check: func(context.Context) error {
			if batches > 0 {
				return fmt.Errorf("it has made %d batches", batches)
			}
			return nil
		},
	}}})
	if err == nil {
		found.reach("under 150 ms", seconds.format(found.median(ours)), found.median(ours) < 0.150)
	}
	return err
}
