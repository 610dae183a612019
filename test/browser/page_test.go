package browser

import (
	"bytes"
	"context"
	"fmt"
	"image/png"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/rig"
)

// page is a window of its own, since a tab in the background draws nothing.
type page struct {
	t   testing.TB
	ctx context.Context
}

// open fails the test for any exception or breach of the page's policy, but for messages that have one of the allowed texts.
func open(t testing.TB, url string, width, height int64, allowed ...string) page {
	t.Helper()
	ctx, cancel := chromedp.NewContext(browser(t), chromedp.WithNewWindow(true))
	var reading sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		reading.Wait()
	})
	messages := chromedp.Console(ctx)
	reading.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			grave := m.IsException() || m.Source == "security"
			for _, text := range allowed {
				grave = grave && !strings.Contains(m.Text, text)
			}
			if t.Log("the page says:", m); grave {
				t.Fail()
			}
		}
	})
	p := page{t, ctx}
	p.do(chromedp.EmulateViewport(width, height), chromedp.Navigate(url))
	return p
}

func run[T any](p page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, rig.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(p.t, err)
	return result
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, chromedp.Steps(steps...))
}

// eval returns the value of an expression, which may await.
func eval[T any](p page, format string, args ...any) T {
	p.t.Helper()
	return run(p, chromedp.Evaluate[T]("(async () => ("+fmt.Sprintf(format, args...)+"))()", chromedp.EvalAwaitPromise))
}

func (p page) exec(format string, args ...any) {
	p.t.Helper()
	eval[bool](p, "await (async () => {%s})(), true", fmt.Sprintf(format, args...))
}

// await waits for an expression to be true.
func (p page) await(format string, args ...any) {
	p.t.Helper()
	condition := fmt.Sprintf(format, args...)
	p.until(condition, func() bool { return eval[bool](p, "Boolean(%s)", condition) })
}

func (p page) until(what string, condition func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(rig.Patience); !condition(); time.Sleep(25 * time.Millisecond) {
		require.True(p.t, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// place is a longitude and a latitude.
type place [2]float64

func (at place) String() string { return fmt.Sprintf("[%v, %v]", at[0], at[1]) }

// The rest needs the page's map in window.map.

// jump moves the map, and waits until it has its tiles.
func (p page) jump(to place, zoom, pitch float64) {
	p.t.Helper()
	p.exec("await map.jumpTo({center: %v, zoom: %v, pitch: %v}).once('render')", to, zoom, pitch)
	p.await("map.areTilesLoaded()")
}

// pointOf returns where a place is in the window.
func (p page) pointOf(at place) (x, y float64) {
	p.t.Helper()
	point := eval[[2]float64](p, "((point, box) => [point.x + box.x, point.y + box.y])(map.project(%v), map.getCanvas().getBoundingClientRect())", at)
	return point[0], point[1]
}

// pixel returns the colour that a screenshot has at a place.
func (p page) pixel(at place) string {
	p.t.Helper()
	x, y := p.pointOf(at)
	image, err := png.Decode(bytes.NewReader(run(p, chromedp.CaptureScreenshot())))
	require.NoError(p.t, err)
	r, g, b, _ := image.At(int(x), int(y)).RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}

// has waits until the feature that is rendered at a place has a colour among its properties.
func (p page) has(at place, colour string) {
	p.t.Helper()
	p.await("map.queryRenderedFeatures(map.project(%v)).some((f) => f.properties.colour === %q)", at, colour)
}

// shows is has for a map that paints each feature in its colour, and waits for the pixel too.
func (p page) shows(at place, colour string) {
	p.t.Helper()
	p.has(at, colour)
	p.until(fmt.Sprintf("the pixel at %v is %s", at, colour), func() bool { return p.pixel(at) == colour })
}
