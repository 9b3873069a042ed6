package memory

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"

	"tfprov/runner/internal/transport"
)

func newID() string { return rand.Text() }

// script is a script that has started. The machine's mutex guards what changes.
type script struct {
	host *host
	sent transport.Script
	kill context.CancelFunc
	// ended is closed once exit is set.
	ended chan struct{}

	output [2][]byte
	// news is closed, and replaced, when there is more output or a status.
	news         chan struct{}
	exit         *transport.Exited
	terminalLost bool
	// withdrawn is set once it may no longer store the record that it was offered.
	withdrawn bool
}

func (s *script) running() bool { return s.exit == nil }

func (s *script) announce() {
	close(s.news)
	s.news = make(chan struct{})
}

func (s *script) print(stream int, text string) {
	s.host.machine.mu.Lock()
	defer s.host.machine.mu.Unlock()
	if s.sent.Stderr == nil {
		stream = 0
	}
	s.output[stream] = append(s.output[stream], text...)
	s.announce()
}

func (h *host) Run(ctx context.Context, sent *transport.Script) transport.Outcome {
	if h.Stale() {
		return transport.NeverStarted{Err: context.Cause(h.link)}
	}
	sent.Trail.Boot = h.facts.Status.Boot
	var s *script
	err := h.call(ctx, func() {
		if !h.boot.stopping {
			s = h.start(sent)
		}
	})
	switch {
	case err != nil:
		return transport.Lost{Err: err}
	case s == nil:
		return transport.NeverStarted{Err: transport.ErrShuttingDown}
	}
	sent.Trail.Process = sent.ID
	return h.relay(ctx, s, sent)
}

func (h *host) start(sent *transport.Script) *script {
	life, kill := context.WithCancel(h.boot.life)
	s := &script{host: h, sent: *sent, kill: kill, ended: make(chan struct{}), news: make(chan struct{})}
	h.boot.scripts[sent.ID] = s
	h.machine.workers.Go(func() {
		defer close(s.ended)
		defer kill()
		s.finish(s.interpret(life))
	})
	return s
}

func (s *script) finish(code int) {
	h := s.host
	h.machine.mu.Lock()
	defer h.machine.mu.Unlock()
	s.exit = &transport.Exited{Code: code}
	s.terminalLost = s.sent.Terminal && !s.sent.OutlivesLink && !h.frozen && h.link.Err() != nil
	s.announce()
	succeeded := slices.Contains(s.sent.RecordCodes, code)
	switch {
	case s.sent.Record == nil || s.withdrawn || h.boot.life.Err() != nil:
	case succeeded && !s.terminalLost:
		_ = h.store(s.sent.Record)
	case !succeeded && code < killedBy && s.sent.FailureRecord != nil:
		_ = h.store(s.sent.FailureRecord)
	}
}

// relay copies a script's output from where the last login left off, until it ends.
func (h *host) relay(ctx context.Context, s *script, sent *transport.Script) transport.Outcome {
	for {
		var seen script
		err := h.call(ctx, func() { seen = *s })
		for stream, w := range []io.Writer{sent.Stdout, sent.Stderr} {
			delivered := &sent.Trail.Delivered[stream]
			if err == nil && int64(len(seen.output[stream])) > *delivered {
				var n int
				n, err = w.Write(seen.output[stream][*delivered:])
				*delivered += int64(n)
			}
		}
		if err == nil && !seen.running() {
			return *seen.exit
		}
		if err == nil {
			err = h.await(ctx, seen.news)
		}
		if err != nil {
			return transport.Lost{Started: true, Err: err}
		}
	}
}

// find returns nil for a script that this boot does not know.
func (h *host) find(ctx context.Context, sent *transport.Script) (s *script, err error) {
	err = h.call(ctx, func() { s = h.boot.scripts[sent.ID] })
	return s, err
}

func (h *host) Follow(ctx context.Context, sent *transport.Script) transport.Outcome {
	s, err := h.find(ctx, sent)
	switch {
	case err != nil:
		return transport.Lost{Started: true, Err: err}
	case s == nil:
		return transport.Lost{Started: true, Err: transport.Final(errors.New("the script is no longer running, and left no exit status"))}
	}
	return h.relay(ctx, s, sent)
}

func (h *host) Inspect(ctx context.Context, sent *transport.Script) (fate transport.Fate, err error) {
	err = h.call(ctx, func() {
		s := h.boot.scripts[sent.ID]
		switch {
		case s == nil && sent.Trail.Process == "" && !sent.Trail.Boot.Differs(h.facts.Status.Boot):
			fate = transport.FateNeverRan
		case s == nil:
		case s.running():
			fate = transport.FateRunning
		default:
			sent.Trail.Exit, sent.Trail.TerminalLost = s.exit, s.terminalLost
		}
	})
	return fate, err
}

func (h *host) Kill(ctx context.Context, sent *transport.Script) error {
	s, err := h.find(ctx, sent)
	if s == nil {
		return err
	}
	s.kill()
	return h.await(ctx, s.ended)
}
