//go:build !unix

package check

// access finds no fault here, where only writing would tell.
func access(string) error { return nil }
