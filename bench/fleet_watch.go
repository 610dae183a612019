package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// reading is a fleet's counters at one time. Those of a worker that was killed are 0.
type reading struct {
	at                time.Time
	applies, requests [fleetWorkers]float64
	processor         processorTime
}

var (
	applyCount   = regexp.MustCompile(`(?m)^georefresh_step_duration_seconds_count\{.*step="Apply".*\} (\S+)$`)
	requestCount = regexp.MustCompile(`(?m)^temporal_(?:long_)?request_total\{.*\} (\S+)$`)
)

// read waits, and then scrapes every worker as Prometheus would.
func (f *fleet) read(ctx context.Context, wait time.Duration) (reading, error) {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	r := reading{at: time.Now(), processor: processorTimes()}
	var scrapes errgroup.Group
	for i, worker := range f.workers {
		if worker != nil {
			scrapes.Go(func() error {
				metrics, err := scrape(ctx, worker.Address)
				r.applies[i], r.requests[i] = sum(applyCount, metrics), sum(requestCount, metrics)
				return err
			})
		}
	}
	err := scrapes.Wait()
	return r, err
}

func scrape(ctx context.Context, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

func sum(series *regexp.Regexp, metrics string) (total float64) {
	for _, found := range series.FindAllStringSubmatch(metrics, -1) {
		v, _ := strconv.ParseFloat(found[1], 64)
		total += v
	}
	return total
}

// applied lists each worker's batches since an earlier reading.
func (r reading) applied(earlier reading) string {
	return eachWorker(func(i int) int { return int(max(0, r.applies[i]-earlier.applies[i])) })
}

// cost says what the whole fleet has used for each batch since an earlier reading.
func (r reading) cost(earlier reading) string {
	var batches, requests float64
	for i := range fleetWorkers {
		batches += r.applies[i] - earlier.applies[i]
		requests += r.requests[i] - earlier.requests[i]
	}
	text := fmt.Sprintf("At %s batches a second, each took %s requests to Temporal", figure(batches/r.at.Sub(earlier.at).Seconds()), figure(requests/batches))
	if used := r.processor.since(earlier.processor); len(used) > 0 {
		text += ", and this processor time: " + used.each(batches)
	}
	return text + "."
}

func eachWorker(figure func(i int) int) string {
	parts := make([]string, fleetWorkers)
	for i := range parts {
		parts[i] = number(figure(i))
	}
	return strings.Join(parts[:fleetWorkers-1], ", ") + " and " + parts[fleetWorkers-1]
}

// connections has the most that each worker was seen to have at once, by its name.
type connections map[string]int

const allWorkers = "all"

func (c connections) count(ctx context.Context, db *database) error {
	var name string
	var n int
	rows, _ := db.Query(ctx, `SELECT coalesce(application_name, $1), count(*) FROM pg_stat_activity
		WHERE application_name LIKE 'worker-%' AND backend_type = 'client backend' GROUP BY ROLLUP (application_name)`, allWorkers)
	_, err := pgx.ForEachRow(rows, []any{&name, &n}, func() error { c[name] = max(c[name], n); return nil })
	return err
}

func (c connections) byWorker() string {
	return eachWorker(func(i int) int { return c[workerName(i)] })
}

// addLags records how long each commit since start has waited for its batch.
func (f *fleet) addLags(ctx context.Context, found *result, start, lost time.Time) error {
	const before, after = "before the loss", "after the loss"
	found.add(before)
	for _, name := range f.names {
		var applied time.Time
		var lag float64
		rows, _ := f.db.Query(ctx, `SELECT applied_at, round(extract(epoch FROM applied_at - inserted_at), 3)
			FROM live.`+name+` JOIN georefresh.batch ON key = batch_id WHERE inserted_at > $1`, start)
		_, err := pgx.ForEachRow(rows, []any{&applied, &lag}, func() error {
			if applied.Before(lost) {
				found.add(before, lag)
			} else {
				found.add(after, lag)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
