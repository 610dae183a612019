package kafka

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/sync/singleflight"

	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/fault"
	"github.com/georefresh/georefresh/internal/source"
)

const (
	dialTimeout = 5 * time.Second
	// requestTimeout bounds a request with its retries. After that, the step's own retries take over.
	requestTimeout = 20 * time.Second
	// maxBatchBytes is the most that one of a producer's batches may have, packed or unpacked.
	maxBatchBytes = 128 << 20
)

// cluster is a pipeline's connections to its brokers.
type cluster struct {
	settings config.Kafka
	client   *kgo.Client
	// waiter has connections of its own, since a broker answers each one's requests in order.
	waiter  *kgo.Client
	waits   singleflight.Group
	hangUps hangUps
}

func keepCluster(clients *source.Clients, p *config.Pipeline) (*cluster, error) {
	k := p.Source.Kafka
	way := sha256.Sum256(fmt.Appendf(nil, "%q %q %#v %#v", k.Brokers, k.Topic, k.TLS, k.SASL))
	return source.Keep(clients, fmt.Sprintf("kafka %s %x", p.Name, way), func() (*cluster, error) { return newCluster(k) })
}

func newCluster(settings config.Kafka) (c *cluster, err error) {
	c = &cluster{settings: settings}
	options := []kgo.Opt{
		kgo.SeedBrokers(settings.Brokers...),
		kgo.ClientID("georefresh"),
		kgo.Dialer(c.dial),
		kgo.WithHooks(&c.hangUps),
		kgo.DisableClientMetrics(),
		kgo.AlwaysRetryEOF(),
		kgo.RequestRetries(refusals + len(settings.Brokers)),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.BrokerMaxReadBytes(maxBatchBytes),
		kgo.MaxDecompressBatchBytes(maxBatchBytes),
	}
	if settings.SASL != nil {
		options = append(options, kgo.SASL(mechanism(*settings.SASL)))
	}
	if c.client, err = kgo.NewClient(options...); err != nil {
		return nil, fault.Permanentf("correct source.kafka", "the Kafka client refuses its settings: %w", err)
	}
	if c.waiter, err = kgo.NewClient(options...); err != nil {
		c.client.Close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) Close() error {
	c.client.Close()
	c.waiter.Close()
	return nil
}

func mechanism(s config.SASL) sasl.Mechanism {
	switch account := (scram.Auth{User: s.Username, Pass: string(s.Password)}); s.Mechanism {
	case config.SASLScram256:
		return account.AsSha256Mechanism()
	case config.SASLScram512:
		return account.AsSha512Mechanism()
	}
	return plain.Auth{User: s.Username, Pass: string(s.Password)}.AsMechanism()
}

// dial reads the certificates each time, so that renewed ones need no restart.
func (c *cluster) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	if c.settings.TLS == nil {
		return dialer.DialContext(ctx, network, address)
	}
	secure, err := loadTLS(*c.settings.TLS)
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{NetDialer: dialer, Config: secure}).DialContext(ctx, network, address)
}

func loadTLS(files config.KafkaTLS) (*tls.Config, error) {
	const remedy = "give source.kafka.tls files of PEM that every worker can read"
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if files.CA != "" {
		text, err := os.ReadFile(files.CA)
		if err != nil {
			return nil, fault.Permanentf(remedy, "the brokers' authority: %v", err)
		}
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(text) {
			return nil, fault.Permanentf(remedy, "%s holds no certificate", files.CA)
		}
	}
	if files.Cert != "" {
		pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
		if err != nil {
			return nil, fault.Permanentf(remedy, "the client certificate %s: %v", files.Cert, err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	return secure, nil
}

// request sends one, within the time limit.
func request[R kmsg.Response](ctx context.Context, send func(context.Context, kmsg.Request) (kmsg.Response, error), r kmsg.Request) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := send(ctx, r)
	answer, _ := response.(R)
	return answer, err
}
