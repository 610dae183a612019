package config

import (
	"maps"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The formats of a topic's messages. Without one, it is told from each message.
const (
	EventsDebezium = "debezium"
	EventsFlat     = "flat"
	EventsGeoJSON  = "geojson"
	EventsJSON     = "json"
)

// Where the first read of a topic starts.
const (
	StartEarliest = "earliest"
	StartLatest   = "latest"
)

// What may be done with a message that would otherwise stop the run.
const (
	TruncateApply    = "apply"
	TruncateIgnore   = "ignore"
	BinaryQuarantine = "quarantine"
)

// The mechanisms of SASL.
const (
	SASLPlain    = "PLAIN"
	SASLScram256 = "SCRAM-SHA-256"
	SASLScram512 = "SCRAM-SHA-512"
)

// Kafka is a topic, the way to its brokers, and how to read its messages.
type Kafka struct {
	Brokers []string  `yaml:"brokers" json:"-"`
	TLS     *KafkaTLS `yaml:"tls"     json:"-"`
	SASL    *SASL     `yaml:"sasl"    json:"-"`
	Topic   string    `yaml:"topic"   json:"topic"`
	Start   string    `yaml:"start"   json:"start,omitempty"`

	// Fields gives columns their dotted paths in a message's row.
	Fields map[string]string `yaml:"fields" json:"fields,omitempty"`
	// Units and Scales say of a column what a message without a schema cannot.
	Units  map[string]string `yaml:"units"  json:"units,omitempty"`
	Scales map[string]int    `yaml:"scales" json:"scales,omitempty"`
	// Placeholder is Debezium's unavailable.value.placeholder, where that is not the default.
	Placeholder string `yaml:"placeholder" json:"placeholder,omitempty"`

	OnTruncate string `yaml:"on_truncate" json:"-"`
	OnBinary   string `yaml:"on_binary"   json:"-"`
}

// KafkaTLS names files of PEM. Without a CA, the system's authorities are trusted.
type KafkaTLS struct {
	CA   string `yaml:"ca"`
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// SASL is an account at the brokers.
type SASL struct {
	Mechanism string `yaml:"mechanism"`
	Username  string `yaml:"username"`
	Password  Secret `yaml:"password"`
}

func (k *Kafka) derive(folder string) {
	// One variable often holds the whole list.
	k.Brokers = strings.FieldsFunc(strings.Join(k.Brokers, ","), func(r rune) bool { return r == ',' || r == ' ' })
	if k.Start == StartEarliest { // spelling out the default is no edit
		k.Start = ""
	}
	if k.SASL != nil {
		k.SASL.Mechanism = strings.ToUpper(k.SASL.Mechanism)
	}
	if k.TLS != nil {
		for _, file := range []*string{&k.TLS.CA, &k.TLS.Cert, &k.TLS.Key} {
			if *file != "" && !filepath.IsAbs(*file) {
				*file = filepath.Join(folder, *file)
			}
		}
	}
}

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func (r *reader) kafka(at string, s Source) {
	switch format := strings.ToLower(s.Format); format {
	case "":
	case "avro", "protobuf":
		r.reportf(at+".format", "%s is not supported; write the topic as JSON, as Kafka Connect's JsonConverter does",
			strings.ToUpper(format[:1])+format[1:])
	default:
		r.oneOf(at+".format", s.Format, EventsDebezium, EventsFlat, EventsGeoJSON, EventsJSON)
	}

	at, k := at+".kafka", s.Kafka
	if r.required(at+".topic", k.Topic); k.Topic != "" && !topicName.MatchString(k.Topic) {
		r.reportf(at+".topic", "%q is not a topic's name, which has up to 249 letters, digits, dots, _ and -", k.Topic)
	}
	r.brokers(at, k)
	if k.Start != "" {
		r.oneOf(at+".start", k.Start, StartEarliest, StartLatest)
	}
	if k.OnTruncate != "" {
		r.oneOf(at+".on_truncate", k.OnTruncate, TruncateApply, TruncateIgnore)
	}
	if k.OnBinary != "" {
		r.oneOf(at+".on_binary", k.OnBinary, BinaryQuarantine)
	}

	r.columns(at+".fields", slices.Sorted(maps.Keys(k.Fields)))
	for column, path := range k.Fields {
		if slices.Contains(strings.Split(path, "."), "") {
			r.reportf(at+".fields."+column, "%q is not a path, such as position.lon", path)
		}
	}
	for column, unit := range k.Units {
		r.oneOf(at+".units."+column, unit, "s", "ms", "us", "ns")
		if !slices.Contains([]string{"date", "time", "timestamp", "timestamptz"}, s.Columns[column]) {
			r.reportf(at+".units."+column, "needs source.columns to make %s a date, time, timestamp or timestamptz", column)
		}
	}
	for column, scale := range k.Scales {
		within(r, at+".scales."+column, scale, -1000, 1000)
	}
}

func (r *reader) brokers(at string, k Kafka) {
	r.required(at+".brokers", strings.Join(k.Brokers, ""))
	for _, broker := range k.Brokers {
		host, port, _ := net.SplitHostPort(broker)
		// The address is not quoted, since a URL in its place may have a password.
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" || strings.ContainsAny(host, "/@") {
			r.reportf(at+".brokers", "each must be a host and a port, such as kafka-1:9092")
			break
		}
	}
	if k.TLS != nil && (k.TLS.Cert != "" || k.TLS.Key != "") {
		r.required(at+".tls.cert", k.TLS.Cert)
		r.required(at+".tls.key", k.TLS.Key)
	}
	if k.SASL != nil {
		r.oneOf(at+".sasl.mechanism", k.SASL.Mechanism, SASLPlain, SASLScram256, SASLScram512)
		r.required(at+".sasl.username", k.SASL.Username)
		r.required(at+".sasl.password", string(k.SASL.Password))
	}
}
