package cli

import (
	"context"
	"io"
	"time"
)

// stopGrace lets work that heeds its context end the programs that it started.
const stopGrace = 100 * time.Millisecond

// await runs work that may not heed ctx, and abandons it if ctx ends. So work
// must leave nothing to clean up, and what it sets is off limits after an error.
func await(ctx context.Context, work func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan struct{})
	go func() {
		work()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(stopGrace):
		}
	}
	return ctx.Err()
}

// interruptible is a reader that gives up when its context ends.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	var (
		n   int
		err error
		buf = make([]byte, min(len(p), 64<<10))
	)
	if err := await(i.ctx, func() { n, err = i.r.Read(buf) }); err != nil {
		return 0, err
	}
	return copy(p, buf[:n]), err
}
