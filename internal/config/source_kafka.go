package config

// Kafka is a topic, and the way to its brokers.
type Kafka struct {
	Brokers []string `yaml:"brokers" json:"-"`
	Topic   string   `yaml:"topic"   json:"topic"`
}

func (k *Kafka) derive(string) {}

func (r *reader) kafka(at string, s Source) {
	r.required(at+".kafka.topic", s.Kafka.Topic)
}
