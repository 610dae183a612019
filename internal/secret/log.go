package secret

import (
	"context"
	"fmt"
	"log/slog"
)

// Logger returns a logger that scrubs each message and value on its way to log.
func Logger(log *slog.Logger) *slog.Logger {
	if _, already := log.Handler().(handler); already {
		return log
	}
	return slog.New(handler{log.Handler()})
}

type handler struct{ slog.Handler }

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	scrubbed := slog.NewRecord(r.Time, r.Level, Scrub(r.Message), r.PC)
	for a := range r.Attrs {
		scrubbed.AddAttrs(scrubAttr(a))
	}
	return h.Handler.Handle(ctx, scrubbed)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(scrubAttrs(attrs))}
}

func (h handler) WithGroup(name string) slog.Handler { return handler{h.Handler.WithGroup(name)} }

func scrubAttrs(attrs []slog.Attr) []slog.Attr {
	scrubbed := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		scrubbed[i] = scrubAttr(a)
	}
	return scrubbed
}

// scrubAttr leaves a value its type unless it has a secret.
func scrubAttr(a slog.Attr) slog.Attr {
	switch a.Value = a.Value.Resolve(); a.Value.Kind() {
	case slog.KindGroup:
		a.Value = slog.GroupValue(scrubAttrs(a.Value.Group())...)
	case slog.KindString, slog.KindAny:
		text := fmt.Sprintf("%+v", a.Value.Any())
		if scrubbed := Scrub(text); scrubbed != text {
			a.Value = slog.StringValue(scrubbed)
		}
	}
	return a
}
