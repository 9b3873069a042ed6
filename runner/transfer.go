package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"tfprov/runner/event"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

func (s *step) transfer(ctx context.Context) error {
	move, what := transport.Host.Upload, "upload"
	if s.File.Download {
		move, what = transport.Host.Download, "download"
	} else if _, err := os.Stat(s.File.Source); s.File.Source != "" && err != nil {
		return &stepError{cause: "source missing", detail: "Cannot read the source: " + err.Error()}
	}
	t := &transport.Transfer{File: s.File, Progress: s.progress(), Warn: s.report.Warn}
	if s.SuppressOutput {
		t.Warn = func(string) { s.report.Warn("(warning suppressed due to sensitive value in config)") }
	}
	err := s.despiteShutdown(ctx, 0, func() error {
		return s.link.Do(ctx, "The "+what+" was interrupted", func(host transport.Host) error {
			s.report.Waiting("waiting for the " + what)
			defer s.report.Waiting("")
			return move(host, ctx, t)
		})
	})
	if transport.IsFinal(err) && !errors.As(err, new(*session.LoginError)) {
		return &stepError{cause: what + " failed", detail: fmt.Sprintf("The %s to %s failed: %s", what, s.File.Destination, err)}
	}
	return err
}

// progress returns a [transport.Transfer.Progress] that reports once a second.
func (s *step) progress() func(bytes, total int64) {
	var mu sync.Mutex
	at, began, last := s.report.at(), time.Now(), time.Now()
	return func(bytes, total int64) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(last) >= time.Second {
			last = time.Now()
			s.run.sink(event.Progress{Step: at, Bytes: bytes, Total: total, Elapsed: time.Since(began)})
		}
	}
}
