package pipeline

import (
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
	"github.com/georefresh/georefresh/internal/source/kafka"
)

func init() {
	kinds[config.CaptureKafka] = carried(func(env source.Env) inbox.Origin { return kafka.New(env) })
}
