package pipeline

import (
	"github.com/georefresh/georefresh/internal/config"
	"github.com/georefresh/georefresh/internal/source/files"
)

func init() { kinds[config.CaptureFiles] = carried(files.New) }
