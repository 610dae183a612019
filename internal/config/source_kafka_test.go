package config_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/georefresh/georefresh/internal/config"
)

func TestTheWayToTheBrokersIsNotStored(t *testing.T) {
	t.Setenv("BROKERS", "k1:9093, k2:9093")
	t.Setenv("PASSWORD", "sesame")
	p := parse(t, head+`
    source:
      kafka:
        brokers: ["${BROKERS}"]
        topic: buses
        start: earliest
        tls: {ca: ca.pem}
        sasl: {mechanism: scram-sha-512, username: maps, password: "${PASSWORD}"}
    target: {table: t}`)
	assert.Equal(t, config.Kafka{
		Brokers: []string{"k1:9093", "k2:9093"}, Topic: "buses", TLS: &config.KafkaTLS{CA: filepath.FromSlash("/etc/maps/ca.pem")},
		SASL: &config.SASL{Mechanism: config.SASLScram512, Username: "maps", Password: "sesame"},
	}, p.Source.Kafka)
	stored, err := json.Marshal(p.Definition().Source)
	require.NoError(t, err)
	assert.JSONEq(t, `{"capture":"kafka","kafka":{"topic":"buses"}}`, string(stored))
}

func TestMistakesInATopicsSettings(t *testing.T) {
	const sound = "brokers: [k:9092], topic: t"
	for source, want := range map[string]string{
		"format: avro, kafka: {" + sound + "}":                                       "Avro is not supported",
		"format: Protobuf, kafka: {" + sound + "}":                                   "Protobuf is not supported",
		"kafka: {topic: t}":                                                          "brokers: is required",
		"kafka: {brokers: [k], topic: t}":                                            "a host and a port",
		"kafka: {brokers: [k:9092], topic: a b}":                                     "not a topic's name",
		"kafka: {" + sound + ", tls: {cert: a.pem}}":                                 "tls.key: is required",
		"kafka: {" + sound + ", sasl: {mechanism: PLAIN, username: a, password: b}}": "must come from the environment",
		"kafka: {" + sound + ", fields: {id: a..b}}":                                 "not a path",
		"kafka: {" + sound + ", units: {at: ms}}":                                    "needs source.columns",
	} {
		_, err := config.Parse("georefresh.yml", []byte(head+"    source: {"+source+"}\n    target: {table: t}"))
		assert.ErrorContains(t, err, want, source)
	}
}
