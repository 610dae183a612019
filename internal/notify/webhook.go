package notify

import (
	"time"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/purge"
)

// webhook sends an event as it is, with the headers that a purge's webhook has.
func webhook(ch config.Channel, e event) request {
	r := newRequest(e)
	for name, value := range ch.Headers {
		r.header.Set(name, value)
	}
	r.header.Set("Idempotency-Key", e.Incident+"-"+e.Event)
	if ch.Secret != "" {
		r.header.Set("Georefresh-Signature", purge.Sign(ch.Secret, time.Now(), r.body))
	}
	return r
}
