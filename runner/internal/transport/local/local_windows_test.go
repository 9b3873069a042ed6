package local

import (
	"context"
	"strings"
	"testing"

	"tfprov/runner/internal/transport"
)

func TestQuotesReachCmd(t *testing.T) {
	var out strings.Builder
	got := Run(t.Context(), Command{Argv: Argv(`echo "a  b" \"%NAME%\"& exit 3`, nil), Env: map[string]string{"NAME": "c"}, Stdout: &out})
	if want := `"a  b" \"c\"` + "\r\n"; got != (transport.Exited{Code: 3}) || out.String() != want {
		t.Errorf("got %+v and %q, want %q", got, out.String(), want)
	}
}

type canceller func()

func (c canceller) Write(p []byte) (int, error) {
	c()
	return len(p), nil
}

func TestCancelEndsTheJob(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got := Run(ctx, Command{Argv: Argv("ping -n 600 127.0.0.1", nil), Stdout: canceller(cancel)})
	if got != (transport.Lost{Err: context.Canceled, Started: true}) {
		t.Errorf("got %+v", got)
	}
}
