//go:build !unix

package files

func identity(string) [2]int64 { return [2]int64{} }
