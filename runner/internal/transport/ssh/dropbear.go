package ssh

import (
	"bytes"
	"context"
	"slices"
	"time"
)

// isDropbear reports whether the server needs its sessions opened with care.
//
// Whenever a command exits, Dropbear 2022.83 closes every session that has no
// command yet. It still runs an exec that crosses that close, but unseen, so
// the command is lost and must not be sent again. Sessions are therefore opened
// at the last moment, when no other command is about to exit.
func (l *link) isDropbear() bool {
	return bytes.HasPrefix(l.conn.ServerVersion(), []byte("SSH-2.0-dropbear"))
}

// expectExit notes a session that was given up. If its command has not exited
// after a second, it is taken to be one that runs on.
func (l *link) expectExit(s *session) {
	over := make(chan struct{})
	l.mu.Lock()
	l.exiting = append(slices.DeleteFunc(l.exiting, func(c chan struct{}) bool { return isClosed(c) }), over)
	l.mu.Unlock()
	l.spawn(func() {
		defer close(over)
		select {
		case <-s.exited:
		case <-s.ended:
		case <-time.After(time.Second):
		}
	})
}

func (l *link) awaitExits(ctx context.Context) {
	l.mu.Lock()
	exiting := slices.Clone(l.exiting)
	l.mu.Unlock()
	for _, over := range exiting {
		select {
		case <-over:
		case <-ctx.Done():
		}
	}
}
