package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/event"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

func (s *step) transfer(ctx context.Context) error {
	move, what, file := transport.Host.Upload, "upload", *s.File
	if file.Download {
		move, what = transport.Host.Download, "download"
	} else if info, err := os.Stat(file.Source); file.Source != "" && err != nil {
		return &stepError{cause: "source missing", detail: "Cannot read the source: " + err.Error()}
	} else if err == nil && info.IsDir() && s.Connection.Protocol == plan.WinRM {
		// Over WinRM, Terraform sends a directory's contents with or without the slash.
		file.Source = strings.TrimSuffix(file.Source, "/") + "/"
	}
	t := &transport.Transfer{File: &file, Progress: s.progress(), Warn: s.report.Warn}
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
