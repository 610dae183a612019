package kafka_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/georefresh/georefresh/internal/config"
)

// selfSigned returns the files of a certificate for the loopback address, and settings that show it and trust it.
func selfSigned(t *testing.T) (config.KafkaTLS, *tls.Config) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)

	dir, cert := t.TempDir(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	files := config.KafkaTLS{CA: filepath.Join(dir, "cert.pem"), Cert: filepath.Join(dir, "cert.pem"), Key: filepath.Join(dir, "key.pem")}
	require.NoError(t, os.WriteFile(files.Cert, cert, 0o600))
	require.NoError(t, os.WriteFile(files.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(cert)
	return files, &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:      pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert,
	}
}

func TestTLS(t *testing.T) {
	files, secure := selfSigned(t)
	r := newReader(t, 1, kfake.TLS(secure))
	require.NoError(t, r.Client(kgo.DialTLSConfig(secure)).ProduceSync(t.Context(), points(0, 1)...).FirstErr())
	k := &r.pipeline.Source.Kafka

	r.stops("needs TLS")
	k.TLS = &config.KafkaTLS{}
	r.stops("name its authority")
	k.TLS = &config.KafkaTLS{CA: files.Key}
	r.stops("holds no certificate")
	k.TLS = &config.KafkaTLS{CA: files.CA}
	r.stops("a cert and a key that the brokers trust")
	k.TLS = &files
	r.reads("1")
}

func TestSASL(t *testing.T) {
	mechanisms := []string{config.SASLPlain, config.SASLScram256, config.SASLScram512}
	options := []kfake.Opt{kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser(config.SASLPlain, "admin", "root"), kfake.User(config.SASLPlain, "guest", "sesame")}
	for _, mechanism := range mechanisms {
		options = append(options, kfake.User(mechanism, "maps", "sesame", kfake.ACL{
			Resource: kmsg.ACLResourceTypeTopic, Name: "things", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationRead, Allow: true,
		}))
	}
	r := newReader(t, 1, options...)
	admin := r.Client(kgo.SASL(plain.Auth{User: "admin", Pass: "root"}.AsMechanism()))
	require.NoError(t, admin.ProduceSync(t.Context(), points(0, 1)...).FirstErr())
	k := &r.pipeline.Source.Kafka

	r.stops("set source.kafka.sasl")
	for _, mechanism := range mechanisms {
		k.SASL, r.ask.At = &config.SASL{Mechanism: mechanism, Username: "maps", Password: "sesame"}, nil
		r.reads("1")
	}
	k.SASL = &config.SASL{Mechanism: config.SASLPlain, Username: "guest", Password: "sesame"}
	r.stops("grant the account Read on the topic")
	k.SASL = &config.SASL{Mechanism: config.SASLScram256, Username: "maps", Password: "hunter2"}
	r.stops(`refuses the credentials of "maps"`)

	// Kafka itself answers, where kfake hangs up.
	r.ControlKey(kmsg.SASLAuthenticate.Int16(), func(ask kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		answer := ask.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		answer.ErrorCode = kerr.SaslAuthenticationFailed.Code
		return answer, nil, true
	})
	k.SASL.Mechanism = config.SASLPlain
	r.stops(`refuses the credentials of "maps"`)
}
