package ssh

import (
	"context"
	"slices"
	"sync"
	"time"
)

// expected holds things that should soon happen on the server, and may never.
type expected struct {
	mu sync.Mutex
	// waits has a channel for each, which is closed when it has happened or is overdue.
	waits []chan struct{}
}

// expect adds a wait that lasts until s has ended, sooner is closed, or the link's grace is over.
func (l *link) expect(e *expected, s *session, sooner <-chan struct{}) {
	over := make(chan struct{})
	e.mu.Lock()
	e.waits = append(slices.DeleteFunc(e.waits, func(c chan struct{}) bool { return isClosed(c) }), over)
	e.mu.Unlock()
	l.spawn(func() {
		defer close(over)
		select {
		case <-sooner:
		case <-s.ended:
		case <-time.After(l.grace):
		}
	})
}

// await returns when the present waits are over, or ctx has ended.
func (e *expected) await(ctx context.Context) {
	e.mu.Lock()
	waits := slices.Clone(e.waits)
	e.mu.Unlock()
	for _, over := range waits {
		select {
		case <-over:
		case <-ctx.Done():
		}
	}
}
