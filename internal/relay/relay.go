// Package relay lets a reader go on while its last piece of work is dealt with on another core.
package relay

import (
	"fmt"
	"runtime/debug"
)

// Relay runs functions beside its one caller: one at a time, in order, and none after one has failed.
// The caller must Wait at its end, and before it touches what they use.
type Relay struct {
	running  chan struct{}
	err      error
	panicked string
}

// Pass waits for the function before, and starts this one unless that has failed.
func (r *Relay) Pass(fn func() error) error {
	if err := r.Wait(); err != nil {
		return err
	}
	running := make(chan struct{})
	r.running = running
	go func() {
		defer close(running)
		defer func() {
			if cause := recover(); cause != nil {
				r.panicked = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			}
		}()
		r.err = fn()
	}()
	return nil
}

// Wait returns the first error, once nothing runs. It raises a function's panic
// again, so that it fails the caller's step and not the whole worker.
func (r *Relay) Wait() error {
	if r.running != nil {
		<-r.running
	}
	if r.panicked != "" {
		panic(r.panicked)
	}
	return r.err
}

// Go runs one function beside the caller, who must call wait, and may do so again.
func Go(fn func()) (wait func()) {
	var r Relay
	_ = r.Pass(func() error { fn(); return nil })
	return func() { _ = r.Wait() }
}
