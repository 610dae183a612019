package demo

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/georefresh/georefresh/internal/pg"
)

// feedLength is how many of the week's 1,707 quakes the feed has at a time.
const feedLength = 1500

// quakes replays the week as a feed would publish it, over and over.
type quakes struct {
	reported int // so far, over all replays
}

func (q *quakes) change(ctx context.Context, db pg.DB, round int) (string, error) {
	if round == 0 {
		_, err := q.report(ctx, db, feedLength)
		return "first load of a week of earthquakes", err
	}
	strongest, err := q.report(ctx, db, 1+rand.IntN(5))
	if err != nil {
		return "", err
	}
	switch round % 4 {
	case 2:
		return describe(ctx, db, `
			UPDATE public.quakes SET status = 'reviewed', mag = mag + round(random()::numeric * 0.4 - 0.2, 1),
				geom = ST_Translate(geom, random() * 0.04 - 0.02, random() * 0.04 - 0.02)
			WHERE id = `+recentQuake+` RETURNING format('revised: M %s, %s', round(mag, 1), place)`)
	case 0:
		return describe(ctx, db, `
			UPDATE public.quakes SET status = 'withdrawn' WHERE id = `+recentQuake+`
			RETURNING format('withdrawn: M %s, %s', round(mag, 1), place)`)
	}
	return strongest, nil
}

// recentQuake is the SQL for one of the latest quakes that nobody has reviewed.
const recentQuake = `(
	SELECT id FROM (SELECT id FROM public.quakes WHERE status = 'automatic' ORDER BY time DESC OFFSET 5 LIMIT 20) recent
	ORDER BY random() LIMIT 1)`

// report adds the next quakes, and archives as many of the oldest. Each replay
// is dated a week later and reuses the rows of the one before.
func (q *quakes) report(ctx context.Context, db pg.DB, count int) (string, error) {
	first := q.reported
	q.reported += count
	return describe(ctx, db, fmt.Sprintf(`
		WITH turns AS (
			SELECT turn, (SELECT count(*) FROM sample.week) AS week FROM generate_series($1::bigint, $2::bigint - 1) turn),
		archived AS (
			UPDATE public.quakes SET status = 'archived'
			WHERE id IN (SELECT id FROM turns JOIN sample.week ON n = (turn - %[1]d) %% week WHERE turn >= %[1]d)),
		added AS (
			INSERT INTO public.quakes (id, mag, place, time, status, geom)
			SELECT id, mag, place, time + turn / week * interval '7 days', 'automatic', geom FROM turns JOIN sample.week ON n = turn %% week
			ON CONFLICT (id) DO UPDATE SET (mag, time, status, geom) = (excluded.mag, excluded.time, excluded.status, excluded.geom)
			RETURNING mag, place)
		SELECT format('new: M %%s, %%s', round(mag, 1), place) FROM added ORDER BY mag DESC NULLS LAST LIMIT 1`, feedLength), first, q.reported)
}
