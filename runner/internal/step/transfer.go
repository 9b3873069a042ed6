package step

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"tfprov/runner/event"
	"tfprov/runner/internal/failure"
	"tfprov/runner/internal/report"
	"tfprov/runner/internal/session"
	"tfprov/runner/internal/transport"
)

func transfer(ctx context.Context, t try) error {
	move, what, file := transport.Host.Upload, "upload", t.step.File
	if file.Download {
		move, what = transport.Host.Download, "download"
	} else if _, err := os.Stat(file.Source); file.Source != "" && err != nil {
		return &failure.Error{Cause: "source missing", Err: err, Detail: "Cannot read the source: " + err.Error()}
	}
	job := &transport.Transfer{File: file, Progress: progress(t.report), Warn: t.report.Warn, Root: t.entry.DownloadRoot(file), Output: t.out.printed}
	if t.entry.IsWatched() {
		job.BeforeChange = func() { t.entry.MayChange(ctx) }
	}
	if t.step.SuppressOutput {
		job.Warn = func(string) { t.report.Warn("(warning suppressed due to sensitive value in config)") }
	}
	err := t.host.despiteShutdown(ctx, 0, func() error {
		return t.host.session.Do(ctx, "The "+what+" was interrupted", func(host transport.Host) error {
			if err := t.host.pass.Enter(ctx, host.Facts()); err != nil {
				return err
			}
			t.report.Waiting("waiting for the " + what)
			defer t.report.Waiting("")
			if file.Download {
				// Nothing can be stored between the host's last byte and the change here.
				t.entry.MayChange(ctx)
			}
			return move(host, ctx, job)
		})
	})
	*t.changes = append(*t.changes, job.Changes...)
	if len(job.Changes) > 0 {
		t.entry.Changed()
	}
	if rejected, ok := errors.AsType[*transport.RejectedError](err); ok {
		return &failure.Error{Cause: "validate_command failed", Err: err, Detail: fmt.Sprintf(
			"validate_command exited with status %d for the new contents, so %s stays as it was.", rejected.Exit.Code, file.Destination)}
	}
	if err == nil {
		tellRemoved(t, job)
	}
	if err == nil && file.Download {
		t.entry.Fetched(file, job.Fetched)
	}
	if transport.IsFinal(err) && !errors.As(err, new(*session.LoginError)) {
		return &failure.Error{Cause: what + " failed", Err: err, Detail: fmt.Sprintf("The %s to %s failed: %s", what, t.step.File.Destination, err)}
	}
	return err
}

// progress returns a [transport.Transfer.Progress] that reports once a second.
func progress(r *report.Reporter) func(bytes, total int64) {
	var mu sync.Mutex
	at, began, last := r.At(), time.Now(), time.Now()
	return func(bytes, total int64) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(last) >= time.Second {
			last = time.Now()
			r.Send(event.Progress{Step: at, Bytes: bytes, Total: total, Elapsed: time.Since(began)})
		}
	}
}
