package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/georefresh/georefresh/internal/fault"
)

// explain sorts the error of a request. What it does not know counts as passing.
func (c *cluster) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || fault.IsPermanent(err) {
		return err
	}
	brokers := "Kafka at " + strings.Join(c.settings.Brokers, ", ")
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	network, _ := errors.AsType[*net.OpError](err)
	hungUp := errors.Is(err, io.EOF) && c.hangUps.inARow.Load() >= refusals
	switch {
	case untrusted:
		return fault.Permanentf("renew the broker's certificate, or name its authority in source.kafka.tls.ca", "%s: %w", brokers, err)
	case notTLS:
		return fault.Permanentf("use the brokers' TLS port, or take source.kafka.tls away", "%s does not speak TLS", brokers)
	case network != nil && network.Op == "remote error": // how crypto/tls reports an alert
		return fault.Permanentf("give source.kafka.tls a cert and a key that the brokers trust", "%s refuses the connection: %w", brokers, err)
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return fault.Permanentf("make source.kafka.sasl match the brokers' listener", "%s does not take this kind of SASL: %w", brokers, err)
	case c.settings.SASL != nil && (hungUp || errors.Is(err, kerr.SaslAuthenticationFailed)):
		return fault.Permanentf("correct the mechanism, username and password in source.kafka.sasl",
			"%s refuses the credentials of %q", brokers, c.settings.SASL.Username)
	case hungUp:
		return fault.Permanentf("set source.kafka.sasl", "%s hangs up on a client without credentials", brokers)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fault.Permanentf("grant the account Read on the topic", "%s denies access to the topic %s", brokers, c.settings.Topic)
	case errors.Is(err, kgo.ErrMaxDecompress):
		return fault.Permanentf("have the producer write smaller batches, and delete the records up to this one's end", "%w", err)
	case c.settings.TLS == nil && !c.hangUps.greeted.Load() && c.speaksTLS(ctx):
		return fault.Permanentf("set source.kafka.tls, to {} if the system trusts the brokers' certificates", "%s needs TLS", brokers)
	case c.settings.TLS != nil && !c.hangUps.greeted.Load() && errors.Is(err, io.EOF):
		// A load balancer whose brokers are down does the same.
		return fmt.Errorf("%s hangs up, as it would on a port without TLS: %w", brokers, err)
	}
	return fmt.Errorf("%s: %w", brokers, err)
}

// speaksTLS tells a broker that wants TLS from one that is down: both hang up on plain text.
func (c *cluster) speaksTLS(ctx context.Context) bool {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: time.Second}}
	conn, err := dialer.DialContext(ctx, "tcp", c.settings.Brokers[0])
	if err == nil {
		_ = conn.Close()
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return err == nil || untrusted
}

// refusals is how many hang-ups in a row are no accident.
const refusals = 3

// hangUps notices a broker that greets the client and then drops it, which is
// how it refuses one without credentials, and how some refuse wrong ones.
type hangUps struct {
	inARow          atomic.Int32
	greeted, served atomic.Bool
}

// OnBrokerE2E implements [kgo.HookBrokerE2E].
func (h *hangUps) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, exchange kgo.BrokerE2E) {
	switch key, err := kmsg.Key(key), exchange.Err(); {
	case key == kmsg.ApiVersions && err == nil:
		h.greeted.Store(true)
	case errors.Is(err, io.EOF) && (key == kmsg.SASLAuthenticate || key == kmsg.Metadata && !h.served.Load()):
		h.inARow.Add(1)
	case err != nil:
		h.inARow.Store(0)
	case key != kmsg.SASLHandshake && key != kmsg.SASLAuthenticate:
		h.inARow.Store(0)
		h.served.Store(true)
	}
}
