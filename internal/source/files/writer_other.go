//go:build !linux

package files

import "os"

func hasWriter(*os.File) bool { return false }
