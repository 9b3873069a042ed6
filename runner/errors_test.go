//go:build unix

package runner_test

import (
	"context"
	"errors"
	"io/fs"
	"testing"

	"tfprov/runner"
)

func TestErrorsKeepTheirCauses(t *testing.T) {
	t.Parallel()
	err := job{config: local("true", `interpreter = ["/no/such/shell"]`)}.run(t).err
	failed, ok := errors.AsType[*runner.InstanceError](err)
	if !ok || failed.Failure.Cause != "command did not start" || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %#v, want an InstanceError that wraps fs.ErrNotExist", err)
	}
	err = job{config: local("echo ready; sleep 600"), on: onLine("ready", func(interrupt func()) { interrupt() })}.run(t).err
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}
