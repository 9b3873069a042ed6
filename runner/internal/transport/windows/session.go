package windows

import (
	"context"
	"crypto/rand"
	"strings"
	"time"
)

const heartbeat = 3 * time.Second

// leases are the seconds without a heartbeat after which a keeper gives its
// session up: as a rule, and once another login of its run has closed.
var leases = []string{"30", "8"}

// A session is a login's folder on the host, and the keeper process that shows
// other runs that the login is alive. The keeper also closes the session, which
// saves starting another PowerShell.
type session struct {
	name, folder string
	keeper       *command
	// quiet asks for the heartbeats to end, and cut breaks off one that is on its way.
	quiet, cut context.CancelFunc
	// silent is closed after the last heartbeat.
	silent chan struct{}
}

func (h *host) beginSession(ctx context.Context) (*session, error) {
	keeper, err := h.start(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{name: h.login.Run + "." + rand.Text()[:8], keeper: keeper, silent: make(chan struct{})}
	req := new(request).add("session", s.name).add("leases", leases...)
	opening := keeper.opening(invokeKeeper, req)
	sending, cut := context.WithCancel(context.WithoutCancel(ctx))
	beating, quiet := context.WithCancel(sending)
	s.quiet, s.cut = quiet, cut
	go func() {
		defer close(s.silent)
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		keeper.sendErr = keeper.channel.Send(sending, opening, false)
		for keeper.sendErr == nil {
			select {
			case <-beating.Done():
				return
			case <-ticker.C:
				keeper.sendErr = keeper.channel.Send(sending, strings.NewReader("alive\n"), false)
			}
		}
		h.spoil(sending)
	}()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.session = s
	return s, nil
}

// folder returns the session's folder, beginning a session if the login was read-only.
func (h *host) folder(ctx context.Context) (string, error) {
	h.mu.Lock()
	s := h.session
	h.mu.Unlock()
	if s != nil && s.folder != "" {
		return s.folder, nil
	}
	if s != nil {
		s.abandon()
	}
	if _, err := h.greet(ctx, "", false); err != nil {
		return "", err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.session.folder == "" {
		return "", errDamaged
	}
	return h.session.folder, nil
}

func (s *session) abandon() {
	s.cut()
	<-s.silent
	s.keeper.close()
}

func (h *host) endSession(ctx context.Context, s *session) error {
	ctx, cancel := context.WithTimeoutCause(ctx, askTimeout, errNoAnswer)
	defer cancel()
	defer context.AfterFunc(ctx, s.cut)()
	s.quiet()
	<-s.silent
	if keeper := s.keeper; keeper.sendErr == nil {
		req := h.farewell(s)
		keeper.chores = h.addChores(req)
		keeper.sendErr = keeper.channel.Send(ctx, strings.NewReader("close\n"+req.String()), true)
		if _, err := keeper.until(ctx, "done", nil); err == nil {
			return nil
		}
	}
	// The keeper can be gone while the link is sound.
	_, err := h.ask(ctx, closeSession, h.farewell(s), "done", nil)
	return err
}

func (h *host) farewell(s *session) *request {
	req := new(request).add("session", s.name)
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.unsettled) > 0 {
		req.add("unsettled")
	}
	return req
}
